"""Each label's and each group's phrases, with their counts in the whole file and a quote."""

from typing import NamedTuple

import numpy as np

from moodbag.analysis.answered import Answered
from moodbag.analysis.phrases import Candidates, Words, rows_with
from moodbag.corpus.groups import Groups
from moodbag.text.markup import blank_tags, decode_entities
from moodbag.text.tokenizer import locate

PHRASES = 12  # for each label and group
LARGEST = 50  # the labels, and the groups of each column, that get phrases
# The answers follow from the words, so a label always has phrases. A group may have none, and among thousands of
# candidates some would pass a low bar by chance.
LABEL_Z, GROUP_Z = 1.64, 3.0
READABLE = (40, 200)  # the bytes of a text that makes a good quote
AROUND, LONGEST_SIDE = 24, 160  # the most tokens and characters on each side of a quoted phrase


class Quote(NamedTuple):
    before: str
    phrase: str
    after: str


class Phrase(NamedTuple):
    """Of a label or of a group."""

    by: str | None
    group: str | None
    label: str | None
    phrase: str
    rows: int  # of the label or group, which have the phrase
    share: float  # of its rows
    share_elsewhere: float
    z: float
    quote: Quote


def phrases_of(answered: Answered, labels: list[str], groupings: list[Groups]) -> list[Phrase]:
    commonest = np.sort(np.argsort(-answered.decided.sum(0), kind="stable")[:LARGEST]).tolist()
    subjects: list[tuple[Groups | None, int]] = [(None, label) for label in commonest]
    subjects += [(groups, at) for groups in groupings for at in range(min(len(groups.names), LARGEST))]

    def members(groups: Groups | None, at: int) -> np.ndarray:
        return groups.codes == at if groups else answered.decided[:, at]

    candidates = Candidates.of(answered.texts)
    chosen = [
        candidates.distinctive(members(groups, at), PHRASES, GROUP_Z if groups else LABEL_Z)
        for groups, at in subjects
    ]
    wanted = list(dict.fromkeys(words for listed in chosen for words, _ in listed))
    holders = dict(zip(wanted, rows_with(wanted, answered.texts), strict=True))
    lengths = answered.texts.str.len_bytes().to_numpy()
    readable, found = (READABLE[0] <= lengths) & (lengths <= READABLE[1]), []
    for (groups, at), listed in zip(subjects, chosen, strict=True):
        member, quoted = members(groups, at), set[str]()
        size = np.count_nonzero(member)
        by, group, own_label = (groups.by, groups.names[at], None) if groups else (None, None, labels[at])
        for words, z in listed:
            rows = holders[words][member[holders[words]]]
            fitting = rows[readable[rows]] if readable[rows].any() else rows
            label = answered.decided[rows].sum(0).argmax() if groups else at  # the quote should be typical
            texts = [answered.texts[row] for row in answered.quotes(fitting, label, 3)]
            quoted.add(text := next((text for text in texts if text not in quoted), texts[0]))
            name, excerpt = quote(text, words)
            elsewhere = (len(holders[words]) - len(rows)) / (len(member) - size)
            found.append(
                Phrase(by, group, own_label, name, len(rows), len(rows) / size, elsewhere, z, excerpt)
            )
    return found


def quote(text: str, words: Words) -> tuple[str, Quote]:
    """The phrase in lower case, spaced as it is in this text (Chinese has no spaces); and its surroundings."""
    tokens = locate(text)
    assert tokens.places is not None
    found, (starts, ends) = tuple(tokens.lists()[0]), tokens.places.T.tolist()
    first = next(at for at in range(len(found)) if found[at : at + len(words)] == words)
    last = first + len(words) - 1
    name = "".join(
        " " * (at > first and starts[at] > ends[at - 1]) + found[at] for at in range(first, last + 1)
    )
    begin = max(starts[max(first - AROUND, 0)], starts[first] - LONGEST_SIDE)
    end = min(ends[min(last + AROUND, len(found) - 1)], ends[last] + LONGEST_SIDE)
    text = blank_tags(text)
    before, after = text[begin : starts[first]], text[ends[last] : end]
    before = f"… {before.lstrip(' .,;:!?')}" if begin > starts[0] else before
    parts = before, text[starts[first] : ends[last]], after + " …" * (end < ends[-1])
    return name, Quote(*map(decode_entities, parts))
