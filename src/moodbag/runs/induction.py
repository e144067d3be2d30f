"""A lexicon induced from labelled rows, in the format of LIWC, for another run to read as features."""

import re

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.text.pipeline import TextPipeline
from moodbag.text.wordlists import as_token

MIN_ROWS = 5  # of a class that have the word
MIN_Z = 2.0
ODDS = (1.0, 2.0, 4.0)  # from which a word has the strength 1, 2 and 3


def induce(corpus: Corpus, task: Task, html: bool) -> dict[str, list[str]]:
    """The words of each category, LABEL_STRENGTH. A strong word is in its label's weaker categories too.

    Of a label's rows, a have the word and b do not; of the others, c and d. With 1/2 added to each, the
    odds ratio is ad / bc, and z is its logarithm over sqrt(1/a + 1/b + 1/c + 1/d).
    """
    # No step respells a word, since the run that reads the lexicon may not take that step.
    tokens = TextPipeline(html=html, links=True, mentions=True).tokenize(corpus.texts)
    bags = Bags.counted(tokens.ids, tokens.offsets, len(tokens.words))
    having, words = bags.frequencies(), np.array(tokens.words, object)
    listable = np.array([_is_listable(word) for word in tokens.words], bool)
    categories: dict[str, list[str]] = {}
    for label, members in zip(corpus.labels, task.targets(corpus).T, strict=True):
        inside, size = bags.take(np.flatnonzero(members)).frequencies(), members.sum()
        cells = np.array([inside, size - inside, having - inside, len(corpus) - size - having + inside]) + 0.5
        ratio = cells[0] * cells[3] / (cells[1] * cells[2])
        telling = listable & (inside >= MIN_ROWS) & (np.log(ratio) >= MIN_Z * np.sqrt((1 / cells).sum(0)))
        name = re.sub(r"[\s(]+", "_", label)  # a tab or a bracket would end the name
        while f"{name}_1" in categories:
            name += "_"
        for strength, least in enumerate(ODDS, 1):
            if found := sorted(words[telling & (ratio >= least)]):
                categories[f"{name}_{strength}"] = found
    if not categories:
        raise MoodbagError(
            f"No word of the {len(corpus):,} training rows tells of a label clearly enough for a lexicon. "
            "Train on more rows, or leave out lexicon=true."
        )
    return categories


def as_dic(categories: dict[str, list[str]]) -> str:
    numbers: dict[str, list[str]] = {}
    for number, words in enumerate(categories.values(), 1):
        for word in words:
            numbers.setdefault(word, []).append(str(number))
    header = [f"{number}\t{name}" for number, name in enumerate(categories, 1)]
    entries = ["\t".join([word, *numbers[word]]) for word in sorted(numbers)]
    return "\n".join(["%", *header, "%", *entries, ""])


def _is_listable(word: str) -> bool:
    """The format has no escapes: * is a wildcard and % ends the header. Placeholders are in upper case."""
    return "*" not in word and not word.startswith("%") and word.split() == [word] and word == as_token(word)
