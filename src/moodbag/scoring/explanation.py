"""Why a table scores as it does: by word for one text, by feature for a label."""

import math
import string
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from moodbag._native.arrays import owners
from moodbag._native.numbering import Numbering
from moodbag.features.blocks import CountedBlock
from moodbag.features.contextual.passages import Passage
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
            f"{quoted(word.text)} → {strongest(word.features)}: {word.share:{signed}} {self.label}"
            for word in self.words
            if word.features
        ]
        return "\n".join(
            [*lines, f"bias: {self.bias:{signed}}", f"score: {self.score:{signed}} {self.label}"]
        )


def strongest(features: list[str]) -> str:
    hidden = len(features) - SHOWN_FEATURES
    return ", ".join(map(quoted, features[:SHOWN_FEATURES])) + (f" ({hidden} more)" if hidden > 0 else "")


def quoted(name: str) -> str:
    """In quotation marks, where the name's own punctuation would pass for that of the line around it."""
    mark = "'" if '"' in name else '"'
    return f"{mark}{name}{mark}" if "," in name or name.strip(string.punctuation) != name else name


@dataclass(frozen=True)
class TopFeature:
    label: str
    name: str
    weight: float  # its whole effect on the label's score
    documents: int


def explain(
    table: Table, column: int, label: str, text: str, query: str | None, exclusive: bool
) -> Explanation:
    if context := table.featurizer.context:
        table, context_weights = table.split_context
    located = table.featurizer.text.locate(text, query)
    bags = table.featurizer.transform(located).flattened()
    tokens, hits = table.featurizer.trace(located)
    assert located.places is not None and tokens.places is not None and hits.amounts is not None
    weights = _contrasted(table.weights[np.append(bags.ids, -1)].astype(np.float64), exclusive)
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
    bias = float(weights[-1, column] + gains[totals == 0].sum())  # with what a block traces to no word
    if context:
        passage = Passage.of(text, query, table.featurizer.text)
        direction = _contrasted(context_weights, exclusive)[:, column]
        *shares, rest = context.shares(passage, direction, [start for start, _ in found]).tolist()
        bias += rest
        for features, share in zip(found.values(), shares, strict=True):
            features[context.summary] = share
    words = [
        Word(text[start:end], start, end, sum(gave.values(), 0.0), sorted(gave, key=lambda f: -abs(gave[f])))
        for (start, end), gave in found.items()
    ]
    return Explanation(text, label, bias + sum(word.share for word in words), bias, words)


def top_features(table: Table, labels: dict[int, str], n: int, exclusive: bool) -> list[TopFeature]:
    """For each of these columns, the `n` flat features that raise its score most.

    Nested features, such as character n-grams, count through the words that have them. An encoder does not
    count, since it gives a word no weight outside a text.
    """
    table = table.split_context[0] if table.featurizer.context else table
    documents = table.featurizer.documents_
    ids = np.flatnonzero(documents >= MIN_DOCUMENTS)
    if len(ids) < n * len(labels):
        ids = np.arange(len(documents))
    names = table.names.gather(ids)
    effects, literal = _effects(table, ids, names)
    effects, found = _contrasted(effects, exclusive), []
    for column, label in labels.items():
        effect = effects[:, column]
        helping = np.flatnonzero(effect > 0)
        ranked = _varied(helping[np.argsort(-effect[helping], kind="stable")].tolist(), names, literal)
        found += [
            TopFeature(label, names[i], float(effect[i]), int(documents[ids[i]])) for i in islice(ranked, n)
        ]
    return found


def _varied(ranked: list[int], names: pl.Series, literal: np.ndarray) -> Iterator[int]:
    """Without the pairs that repeat a word from above, or "worst app" and "the worst" would fill the list."""
    listed: set[str] = set()
    for index in ranked:
        words = names[index].split() if literal[index] else []
        if len(words) < 2 or listed.isdisjoint(words):
            listed.update(words)
            yield index


def _effects(table: Table, ids: np.ndarray, names: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """What each feature alone adds to the margins, [ids, labels]; and which are literal, bool [ids].

    A feature is literal if its name, read as a text, has it: a word or a pair. That text is scored, so that
    its letters and lexicon entries count, as in `explain`. A synset or `NOT_good` has only its own weight.
    """
    featurizer, effects = table.featurizer, table.weights[ids]
    counted = sum(block.width for block in featurizer.columns if isinstance(block, CountedBlock))
    if featurizer.weighting.idf_ is not None and not featurizer.weighting.unit_length:
        effects[ids < counted] *= featurizer.weighting.idf_[ids[ids < counted], None]
    encoded = featurizer.encode(names)
    texts = owners(encoded.flat.offsets)
    literal = (np.bincount(texts, encoded.flat.ids == ids[texts], len(ids)) > 0) & (ids < counted)
    effects[literal] = encoded.scores(table.weights)[literal] - table.weights[-1]
    return effects, literal


def _contrasted(weights: np.ndarray, exclusive: bool) -> np.ndarray:
    """Between two exclusive classes, a score is the lead of one over the other."""
    return weights - weights[:, ::-1] if exclusive and weights.shape[1] == 2 else weights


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
