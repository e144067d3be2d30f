"""The phrases that set some rows apart from the rest, by weighted log odds (Monroe, Colaresi and Quinn, 2008).

A phrase starts with a content word or a negation, ends with a content word, and has no punctuation but hyphens.
Phrases are chosen on a random sample of a large file, and then counted in all of it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from moodbag._native.arrays import mapped, run_starts
from moodbag._native.numbering import Numbering, distinct
from moodbag._native.threads import in_threads, pieces
from moodbag.text.lines import fingerprints
from moodbag.text.tokenizer import byte_offsets, tokenize
from moodbag.text.wordlists import negations, stop_words

SAMPLE_BYTES = 5_000_000
PIECE_BYTES = (100_000, 4_000_000)
LEAST_ROWS = 3
LEAST_RATIO = 1.5  # of a phrase's share of the rows to its share of the other rows
PRIOR = 0.1  # the Dirichlet prior's counts, as a part of the counts in all rows
PAIR_BONUS = 1.5  # on z, for the order of choice: "easy to use" says more than "easy", though it is rarer
TRIED, LONGEST = 100, 6  # the candidates for one set of rows, and the words in a phrase

_BREAK, _HYPHEN, _FUNCTION, _LETTER_OR_NUMBER, _NEGATION, _CONTENT = range(6)
_WORD = re.compile(r"#?\w[^\s/@:]{0,39}")  # no link, mention, emoticon or mark
# Content words that say nothing alone, unlike "keeps crashing".
_LIGHT = re.compile(
    "gets?|getting|got|go(es|ing|nna)?|went|makes?|made|keeps?|kept|takes?|took|c[oa]me|know|think|says?|said|see|"
    "wants?|like|use|really|always|please|pls|well|way|things?|lot|back|rt"
)

Words = tuple[str, ...]


class Distinctive(NamedTuple):
    words: Words
    z: float  # the log odds ratio over its standard error


@dataclass(frozen=True, eq=False)
class Candidates:
    """The phrases of one to three words in a sample of texts, with each one's first place in each text."""

    sample: np.ndarray  # the rows
    words: list[str]
    kinds: np.ndarray  # [words]
    ids: np.ndarray  # [places]: the texts' words end to end, with the empty word, a break, around each text
    texts: np.ndarray  # [places]: the position in `sample`
    lengths: np.ndarray  # [phrases]
    phrases: np.ndarray  # [uses], rising
    starts: np.ndarray  # [uses]: the place

    @classmethod
    def of(cls, texts: pl.Series) -> "Candidates":
        chance = SAMPLE_BYTES / max(byte_offsets(texts)[-1], 1)
        sample = np.flatnonzero(np.random.default_rng(0).random(len(texts)) < chance)
        tokens = tokenize(texts[sample])
        words = [*tokens.words, ""]
        kinds = np.array(list(map(_kind, words)), np.int8)
        ids = np.insert(tokens.ids, tokens.offsets, len(words) - 1).astype(np.int64)
        owners = (ids == len(words) - 1).cumsum() - 1
        kind = kinds[ids]
        starts = np.flatnonzero(kind >= _NEGATION)
        numbers, uses, lengths = ids[starts], [], list[int]()
        for length in (1, 2, 3):
            # A phrase is as rare as its start, so only common starts are continued.
            common = np.bincount(numbers)[numbers] >= LEAST_ROWS
            starts, numbers = starts[common], numbers[common]
            whole = kind[starts + length - 1] == _CONTENT
            known, phrases = distinct(numbers[whole])
            uses.append((phrases + np.int64(len(lengths))) << 32 | starts[whole])
            lengths += [length] * len(known)
            goes_on = kind[starts + length] != _BREAK
            starts = starts[goes_on]
            numbers = distinct(numbers[goes_on] * len(words) + ids[starts + length])[1].astype(np.int64)
        phrases, starts = np.divmod(np.sort(np.concatenate(uses)), 1 << 32)
        first = run_starts(phrases << 32 | owners[starts])[:-1]
        return cls(sample, words, kinds, ids, owners, np.array(lengths, int), phrases[first], starts[first])

    def distinctive(self, member: np.ndarray, count: int, least_z: float) -> list[Distinctive]:
        """The phrases that most set apart the rows where `member` is true."""
        found = islice(self._distinctive(member[self.sample], least_z), count)
        return sorted(found, key=lambda phrase: -phrase.z)

    def _distinctive(self, member: np.ndarray, least_z: float) -> Iterator[Distinctive]:
        own = member[self.texts[self.starts]]
        everywhere = np.bincount(self.phrases, minlength=len(self.lengths))
        here = np.bincount(self.phrases[own], minlength=len(self.lengths))
        z = log_odds_z(here, everywhere - here)
        is_commoner = here * (~member).sum() > LEAST_RATIO * (everywhere - here) * member.sum()
        passed = np.flatnonzero((z >= least_z) & (here >= LEAST_ROWS) & is_commoner)
        order = z * np.where(self.lengths > 1, PAIR_BONUS, 1)
        taken: dict[Words, np.ndarray] = {}  # for each phrase given, which texts have it
        for phrase in passed[np.argsort(-order[passed], kind="stable")][:TRIED]:
            uses = slice(*self.phrases.searchsorted([phrase, phrase + 1]))
            ids, starts = self._completed(self.starts[uses][own[uses]], self.lengths[phrase])
            words, texts = tuple(self.words[i] for i in ids), self.texts[starts]
            if _LIGHT.fullmatch(" ".join(words)) or _singular(words) in map(_singular, taken):
                continue
            # A phrase adds nothing if most of its texts already have a chosen phrase that shares a word with it. Nor
            # does it if most have the same chosen phrase, as the copies of one text do.
            variants = [has[texts] for other, has in taken.items() if {*other} & {*words}]
            covered = [np.any(variants, axis=0), *(has[texts] for has in taken.values())]
            if 2 * max(map(np.sum, covered)) <= len(texts):
                taken[words] = np.bincount(texts, minlength=len(member)) > 0
                yield Distinctive(words, float(z[phrase]))

    def _completed(self, starts: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """A fragment grows by each word that is beside it in two thirds of its uses, past one function word at most.

        So "waste" may become "waste of time", and "mail" "e-mail". Gives the whole phrase's word ids, and a
        place in each use of it.
        """
        left, right, whole = 0, length, (self.ids[starts[0] : starts[0] + length], starts)
        least = max(2 / 3 * len(starts), LEAST_ROWS)
        for step in (-1, 1):
            # `reach` is the offset from the fragment's start to the word that is tried next.
            reach, kept = (left if step < 0 else right - 1), whole[1]
            while left - 2 <= (reach := reach + step) <= right + 1:
                if max(reach + 1, right) - min(reach, left) > LONGEST:
                    break
                beside = self.ids[kept + reach]
                word = np.partition(beside, len(beside) // 2)[len(beside) // 2]  # a majority has the median
                kept = kept[beside == word]
                if len(kept) < least or self.kinds[word] == _BREAK:
                    break
                is_hyphenated = self.kinds[self.ids[kept[0] + reach - step]] == _HYPHEN
                may_end = self.kinds[word] >= (_NEGATION if step < 0 else _CONTENT)
                if may_end or (is_hyphenated and self.kinds[word] == _LETTER_OR_NUMBER):
                    left, right = min(reach, left), max(reach + 1, right)
                    whole = self.ids[kept[0] + left : kept[0] + right], kept
        return whole


def log_odds_z(here: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    """With a = here + prior and b = elsewhere + prior: (logit(a / Σa) - logit(b / Σb)) / sqrt(1/a + 1/b)."""
    prior = PRIOR * (here + elsewhere) + 0.5
    a, b = here + prior, elsewhere + prior
    return (np.log(a / (a.sum() - a + 0.5)) - np.log(b / (b.sum() - b + 0.5))) / np.sqrt(1 / a + 1 / b)


def rows_with(phrases: Sequence[Words], texts: pl.Series) -> list[np.ndarray]:
    """For each phrase, the rows that have it. All are found in one pass, through a trie of their words."""
    if not phrases:
        return []
    words = {word: number for number, word in enumerate(dict.fromkeys(w for p in phrases for w in p))}
    prefixes = dict.fromkeys(phrase[:length] for phrase in phrases for length in range(len(phrase) + 1))
    nodes = {prefix: number for number, prefix in enumerate(prefixes)}
    # [nodes, words]: the next node, or 0 for none. The last column stands for any other word.
    trie = np.zeros((len(nodes), len(words) + 1), np.int32)
    for prefix in islice(nodes, 1, None):
        trie[nodes[prefix[:-1]], words[prefix[-1]]] = nodes[prefix]
    known, wanted = Numbering.of(fingerprints(list(words))), np.array([nodes[phrase] for phrase in phrases])

    def search(rows: slice) -> list[np.ndarray]:
        tokens = tokenize(texts[rows])
        numbers = known.find(tokens.keys)
        places = np.flatnonzero(reached := mapped(trie[0, numbers], tokens.ids))
        reached, owners, found = reached[places], tokens.documents[places], [np.empty(0, np.int64)]
        while len(places):
            found.append(reached.astype(np.int64) << 32 | owners)
            places += 1
            reached = trie[reached, numbers[tokens.ids.take(places, mode="clip")]]
            kept = np.flatnonzero(reached)
            kept = kept[places[kept] < tokens.offsets[owners[kept] + 1]]
            places, reached, owners = places[kept], reached[kept], owners[kept]
        pairs = np.sort(np.concatenate(found))
        pairs = pairs[run_starts(pairs)[:-1]]
        holders = (pairs & 0xFFFFFFFF).astype(np.int32) + rows.start
        return [holders[start:end] for start, end in pairs.searchsorted(np.c_[wanted, wanted + 1] << 32)]

    found = in_threads(search, pieces(byte_offsets(texts), *PIECE_BYTES))
    return list(map(np.concatenate, zip(*found, strict=True)))


def _singular(words: Words) -> Words:
    return tuple(word.removesuffix("s") for word in words)


def _kind(word: str) -> int:
    if word in negations():
        return _NEGATION
    if not _WORD.fullmatch(word):
        return _HYPHEN if word == "-" else _BREAK
    if word in stop_words():
        return _FUNCTION
    return _LETTER_OR_NUMBER if word[0].isdigit() or (len(word) == 1 and word.isascii()) else _CONTENT
