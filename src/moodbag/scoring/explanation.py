"""Why a table scores as it does: by word for one text, by feature for a label."""

import math
import string
from dataclasses import dataclass

import numpy as np
import polars as pl

from moodbag._native.numbering import Numbering
from moodbag.scoring.table import Table

MIN_DOCUMENTS = 3  # a feature seen in fewer tells of those rows, not of the label
SAMPLE_BYTES = 500_000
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
        largest = max((abs(word.share) for word in self.words), default=0) or 1
        decimals = min(max(2, 1 - math.floor(math.log10(largest))), 6)  # two digits of the largest share
        signed = f"+z.{decimals}f"
        lines = [
            f"{_quoted(word.text)} → {_strongest(word.features)}: {word.share:{signed}} {self.label}"
            for word in self.words
            if word.features
        ]
        return "\n".join(
            [*lines, f"bias: {self.bias:{signed}}", f"score: {self.score:{signed}} {self.label}"]
        )


def _strongest(features: list[str]) -> str:
    hidden = len(features) - SHOWN_FEATURES
    return ", ".join(map(_quoted, features[:SHOWN_FEATURES])) + (f" ({hidden} more)" if hidden > 0 else "")


def _quoted(name: str) -> str:
    """Where its own punctuation would pass for the line's."""
    return f'"{name}"' if "," in name or name.strip(string.punctuation) != name else name


@dataclass(frozen=True)
class TopFeature:
    label: str
    name: str
    weight: float
    documents: int


def explain(
    table: Table, column: int, label: str, text: str, query: str | None, exclusive: bool
) -> Explanation:
    located = table.featurizer.text.locate(text, query)
    bags = table.featurizer.transform(located).flattened()
    tokens, hits = table.featurizer.trace(located)
    assert located.places is not None and tokens.places is not None and hits.amounts is not None
    weights = table.weights[np.append(bags.ids, -1)].astype(np.float64)
    if exclusive and weights.shape[1] == 2:
        weights = weights - weights[:, ::-1]
    gains = bags.values * weights[:-1, column]
    # A feature's gain is divided among its hits, so the shares add up whatever the weighting.
    entries = Numbering.of(bags.ids.astype(np.int64)).find(hits.ids)
    present = entries >= 0
    entries, amounts = entries[present], hits.amounts[present]
    totals = np.bincount(entries, amounts, len(gains))
    shares = (gains / np.where(totals == 0, np.inf, totals))[entries] * amounts
    found: dict[tuple[int, int], dict[str, float]] = {
        (start, end): {} for start, end in located.places.tolist()
    }
    places, names = tokens.places[hits.placed()[0][present]].tolist(), table.names.gather(hits.ids[present])
    for (start, end), name, share in zip(places, names, shares.tolist(), strict=True):
        features = found[start, end]
        features[name] = features.get(name, 0.0) + share
    words = [
        Word(text[start:end], start, end, sum(gave.values(), 0.0), sorted(gave, key=lambda f: -abs(gave[f])))
        for (start, end), gave in found.items()
    ]
    bias = float(weights[-1, column] + gains[totals == 0].sum())  # with what a block traces to no word
    return Explanation(text, label, bias + sum(word.share for word in words), bias, words)


def top_features(table: Table, column: int, label: str, n: int) -> list[TopFeature]:
    """Of the flat features: nested ones, such as character n-grams, say little one by one."""
    documents = table.featurizer.documents_
    weights = table.weights[: len(documents), column]
    ids = ((weights > 0) & (documents >= MIN_DOCUMENTS)).nonzero()[0]
    if len(ids) < n:
        ids = (weights > 0).nonzero()[0]
    if len(ids) > n:
        ids = np.sort(ids[np.argpartition(-weights[ids], n)[:n]])
    ids = ids[np.argsort(-weights[ids], kind="stable")]
    return [TopFeature(label, table.names[i], float(weights[i]), int(documents[i])) for i in ids.tolist()]


def illustrate(
    table: Table, names: list[str], texts: pl.Series, queries: pl.Series | None
) -> dict[str, tuple[str, list[str]]]:
    """For each feature, a text that has it and the commonest words behind it, in a sample that grows as needed."""
    shown: dict[str, tuple[str, list[str]]] = {}
    wanted = table.names.is_in(names).to_numpy(writable=True)
    step = max(1, int(texts.str.len_bytes().sum()) // SAMPLE_BYTES)
    for first in range(min(step, 64)):
        if not wanted.any():
            break
        sample = texts.gather_every(step, first)
        asked = None if queries is None else queries.gather_every(step, first)
        tokens, hits = table.featurizer.trace(table.featurizer.text.tokenize(sample, asked), flat=True)
        mine = wanted[hits.ids]
        positions = hits.placed()[0][mine]
        found = pl.DataFrame(
            {
                "id": hits.ids[mine],
                "row": tokens.documents[positions],
                "word": pl.Series(tokens.words, dtype=pl.String).gather(tokens.ids[positions]),
                "amount": np.asarray(hits.amounts)[mine],
            }
        )
        ranked = found.group_by("id", "word", maintain_order=True).agg(pl.sum("amount"), pl.first("row"))
        ranked = ranked.sort("amount", descending=True, maintain_order=True)
        for feature, words, row in ranked.group_by("id").agg(pl.col("word").head(5), pl.first("row")).rows():
            shown[table.names[feature]], wanted[feature] = (sample[row], words), False
    return shown
