"""The words that a ready-made model may know: no rare word, name, handle, hashtag or word for a group of people."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.features.bags import Bags
from moodbag.features.blocks import CountedBlock
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import Categories
from moodbag.features.selection import Selection
from moodbag.text.negation import CLEAR_RATING, FLIPPED, Flipper
from moodbag.text.wordlists import opinion_words, rated_words

MID_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z]+")  # elsewhere, a capital says nothing
OPINION_ODDS = 10  # an opinion word needs so many more capitals: "grateful" is no name, despite the band
# A word with any mark of negation and any ending, as in NOT_we'll; or else a placeholder, a small number or signs.
WORD = rf"(?:NOT_|{FLIPPED})*([a-z]+)(?:'[a-z]+)?"
NO_WORD = r"(?:NOT_)?(?:URL|PERSON|SMILE|FROWN|\d\d?|[^\w@#]+|[:;=]\S\S?)"
TOKEN = re.compile(f"{WORD}|{NO_WORD}")


@dataclass(frozen=True)
class Vocabulary:
    words: frozenset[str]
    names: frozenset[str]  # lexicons list some, such as "trump"

    @classmethod
    def of(cls, texts: Iterable[str], ignored: list[str]) -> "Vocabulary":
        """A name has a capital in most of its uses in mid-sentence.

        Only texts with capitals can tell, so a word must be in lower case in two of them, or be an opinion word.
        """
        uses = Counter(w for text in texts if not text.islower() for w in MID_SENTENCE.findall(text))
        opinions = frozenset().union(*opinion_words(), *rated_words(CLEAR_RATING))
        capitals: Counter[str] = Counter()
        for word, count in uses.items():
            is_shouted = word.isupper() and word.lower() in opinions
            capitals[word.lower()] += count * (word[0].isupper() and not is_shouted and word != "I")
        names = {
            word
            for word, count in capitals.items()
            if count > (OPINION_ODDS * (uses[word] + 1) if word in opinions else uses[word])
        }
        names |= {word + ending for word in ignored for ending in ("", "s")}
        words = opinions | {word for word, count in uses.items() if word.islower() and count > 1}
        return cls(frozenset(words - names | {"i"}), frozenset(names))

    def allows(self, feature: str) -> bool:
        matches = map(TOKEN.fullmatch, feature.split(" "))
        return all(match and (not match[1] or match[1] in self.words) for match in matches)


@dataclass
class _Allowed(Selection):
    featurizer: Featurizer
    vocabulary: Vocabulary
    least_rows: int

    def choose(self, counts: Bags, targets: np.ndarray) -> np.ndarray:
        names = pl.concat(block.names() for block in self.featurizer.of_kind(CountedBlock))
        chosen = counts.frequencies() >= self.least_rows
        chosen[chosen] = list(map(self.vocabulary.allows, names.filter(chosen)))
        return chosen


def fit_within(featurizer: Featurizer, corpus: Corpus, vocabulary: Vocabulary, least_rows: int) -> None:
    """Fit the features that the vocabulary allows and that `least_rows` rows have. Take names out of the lexicons."""
    featurizer.min_df = 1  # so that the selection sees every feature
    allowed = _Allowed(featurizer, vocabulary, least_rows)
    featurizer.fit(featurizer.tokenize(corpus.texts), corpus.votes > 0, allowed)
    parts = [
        featurizer.text.flipper_,
        *(r for b in featurizer.of_kind(Categories) for r in b.resources.values()),
    ]
    for part in parts:
        lists = [part.positive_, part.negative_] if isinstance(part, Flipper) else getattr(part, "lists_", [])
        for words in lists:
            words[:] = [word for word in words if word not in vocabulary.names]
        for cached in vars(part).keys() - {field.name for field in fields(part)}:
            delattr(part, cached)
