"""Why a table gives one text its score, word by word."""

import math
import string
from dataclasses import dataclass
from html import escape
from itertools import pairwise

import numpy as np

from moodbag._native.arrays import offsets_of
from moodbag._native.numbering import Numbering, distinct
from moodbag.features.contextual.passages import Passage
from moodbag.scoring import notebook
from moodbag.scoring.table import Table
from moodbag.scoring.terms import contrasted
from moodbag.text.tokens import intern

SHOWN_FEATURES = 3


@dataclass(frozen=True)
class Word:
    text: str  # as written: the text's characters from start to end
    start: int
    end: int
    share: float
    features: list[str]  # strongest first


@dataclass(frozen=True)
class Explanation:
    """score = bias + the sum of the words' shares. A bigram's weight is split between its two words.

    The score is the label's margin; between two exclusive classes, its lead over the other.
    """

    text: str
    label: str
    score: float
    bias: float
    words: list[Word]

    def __str__(self) -> str:
        """A line a word, as in `grieving → grieve.v.01, gi:Negativ: +0.42 sad`."""
        signed = self._format
        lines = [
            f"{quoted(word.text)} → {strongest(word.features)}: {word.share:{signed}} {self.label}"
            for word in self.words
            if word.features
        ]
        return "\n".join(
            [*lines, f"bias: {self.bias:{signed}}", f"score: {self.score:{signed}} {self.label}"]
        )

    def _repr_html_(self) -> str:
        """For a notebook: the text, with each word shaded by its share."""
        signed, largest, pieces, at = self._format, self._largest, [], 0
        for word in self.words:
            hint = f"{strongest(word.features)}: {word.share:{signed}}" if word.features else ""
            shaded = notebook.shaded(self.text[max(at, word.start) : word.end], word.share / largest, hint)
            pieces += [escape(self.text[at : word.start]), shaded]
            at = max(at, word.end)
        key = (
            f"<b>{escape(self.label)}</b>: score {self.score:{signed}}, of which bias {self.bias:{signed}}. Words ",
            f"{notebook.shaded('raise', 0.6)} or {notebook.shaded('lower', -0.6)} it.",
        )
        return notebook.framed(
            notebook.line(*pieces, escape(self.text[at:])), notebook.line(*key, small=True)
        )

    @property
    def _largest(self) -> float:
        return max((abs(word.share) for word in self.words), default=0) or 1

    @property
    def _format(self) -> str:
        """For a signed number, with two digits of the largest share."""
        return f"+z.{min(max(2, 1 - math.floor(math.log10(self._largest))), 6)}f"


def strongest(features: list[str]) -> str:
    hidden = len(features) - SHOWN_FEATURES
    return ", ".join(map(quoted, features[:SHOWN_FEATURES])) + (f" ({hidden} more)" if hidden > 0 else "")


def quoted(name: str) -> str:
    """In quotation marks, where the name's own punctuation would pass for that of the line around it."""
    mark = "'" if '"' in name else '"'
    return f"{mark}{name}{mark}" if "," in name or name.strip(string.punctuation) != name else name


def explain(
    table: Table, column: int, label: str, text: str, query: str | None, exclusive: bool
) -> Explanation:
    if context := table.featurizer.context:
        table, context_weights = table.split_context
    located = table.featurizer.text.locate(text, query)
    bags = table.featurizer.transform(located).flattened()
    tokens, hits = table.featurizer.trace(located)
    assert located.places is not None and tokens.places is not None and hits.amounts is not None
    weights = contrasted(table.weights[np.append(bags.ids, -1)].astype(np.float64), exclusive)
    gains = bags.values * weights[:-1, column]
    # A feature's gain is divided among its hits, so the shares add up whatever the weighting.
    entries = Numbering.of(bags.ids.astype(np.int64)).find(hits.ids)
    present = entries >= 0
    entries, amounts = entries[present], hits.amounts[present]
    totals = np.bincount(entries, amounts, len(gains))
    shares = (gains / np.where(totals == 0, np.inf, totals))[entries] * amounts
    bias = float(weights[-1, column] + gains[totals == 0].sum())  # with what a block traces to no word
    # Tokens that share a place in the text are one word. A place is numbered by its start and its end.
    radix = len(text) + 1
    places = Numbering.of(located.places @ [radix, 1])
    starts, ends = (side.tolist() for side in np.divmod(places.keys, radix))
    holders = places.find(tokens.places @ [radix, 1])[hits.placed()[0][present]]
    names, named = intern(table.names.gather(bags.ids).to_list())
    named = named[entries]
    if context:
        passage = Passage.of(text, query, table.featurizer.text)
        given = context.shares(passage, contrasted(context_weights, exclusive)[:, column], starts)
        bias, shares = bias + float(given[-1]), np.append(shares, given[:-1])
        holders = np.append(holders, np.arange(len(starts)))
        named = np.append(named, np.full(len(starts), len(names)))
        names.append(context.summary)
    sums = np.bincount(holders, shares, len(starts)).astype(float).tolist()
    features = _ranked(holders, named, shares, names, len(starts))
    words = [
        Word(text[start:end], start, end, share, ranked)
        for start, end, share, ranked in zip(starts, ends, sums, features, strict=True)
    ]
    return Explanation(text, label, bias + sum(word.share for word in words), bias, words)


def _ranked(
    holders: np.ndarray, named: np.ndarray, shares: np.ndarray, names: list[str], words: int
) -> list[list[str]]:
    """Each word's features, strongest first. Hit h gives the word `holders[h]` a share of `names[named[h]]`."""
    pairs, among = distinct(holders.astype(np.int64) * len(names) + named)
    holders, named = np.divmod(pairs, max(len(names), 1))
    order = np.lexsort((-np.abs(np.bincount(among, shares)), holders))
    ranked = list(map(names.__getitem__, named[order].tolist()))
    return [
        ranked[start:end]
        for start, end in pairwise(offsets_of(np.bincount(holders, minlength=words)).tolist())
    ]
