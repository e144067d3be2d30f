"""The terms that raise a label's score most, and texts that show them."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from moodbag.scoring.table import Table
from moodbag.scoring.terms import terms_of_model

SAMPLE_BYTES = 250_000
MOST_SAMPLES = 128
_SAMPLE_TYPES = {"search": pl.Int64, "row": pl.Int64}

Search = tuple[list[str], np.ndarray]  # terms, and the rows in which to look for them
# For each term found, a text that has it and the commonest words behind it.
Examples = dict[str, tuple[str, list[str]]]


class TopFeature(NamedTuple):
    name: str
    effect: float  # on the label's score, as `terms.py` defines it
    documents: int  # how many training texts have it
    kind: str  # word, pair, category or feature
    label: str


def top_features(table: Table, labels: dict[int, str], n: int, exclusive: bool) -> list[TopFeature]:
    """For each of these columns, the `n` terms that raise its score most.

    An encoder does not count, since it gives a word no weight outside a text.
    """
    table = table.split_context[0] if table.featurizer.context else table
    terms = terms_of_model(table.featurizer)
    effects, (names, kinds, documents), found = terms.effects(table.weights, exclusive), terms.listing, []
    for column, label in labels.items():
        effect = effects[:, column]
        helping = np.flatnonzero(effect > 0)
        ranked = _varied(helping[np.argsort(-effect[helping], kind="stable")].tolist(), names, kinds)
        found += [
            TopFeature(names[i], float(effect[i]), documents[i], kinds[i], label) for i in islice(ranked, n)
        ]
    return found


def _varied(ranked: list[int], names: pl.Series, kinds: pl.Series) -> Iterator[int]:
    """Without the pairs that repeat a word from above, or "worst app" and "the worst" would fill the list."""
    listed: set[str] = set()
    for index in ranked:
        words = names[index].split() if kinds[index] in ("word", "pair") else []
        if len(words) < 2 or listed.isdisjoint(words):
            listed.update(words)
            yield index


def illustrate(
    table: Table, searches: list[Search], texts: pl.Series, queries: pl.Series | None
) -> list[Examples]:
    """Each search reads a sample of its rows, which grows as needed. All samples are featurised together."""
    shown: list[Examples] = [{} for _ in searches]
    sizes = texts.str.len_bytes().to_numpy()
    steps = [max(1, int(sizes[rows].sum()) // SAMPLE_BYTES) for _, rows in searches]
    for turn in range(MOST_SAMPLES):
        wanted, samples = [], []
        for number, ((names, rows), step) in enumerate(zip(searches, steps, strict=True)):
            if turn < step and (missing := [(number, name) for name in names if name not in shown[number]]):
                wanted += missing
                samples.append(pl.DataFrame({"search": number, "row": rows[turn::step]}, _SAMPLE_TYPES))
        if not wanted:
            break
        terms, sample = pl.DataFrame(wanted, ["search", "name"], orient="row"), pl.concat(samples)
        found = _occurrences(table, terms["name"].to_list(), sample["row"].unique().sort(), texts, queries)
        found = found.join(sample, "row", maintain_order="left")
        found = found.join(terms, ["search", "name"], "semi", maintain_order="left")
        ranked = found.group_by("search", "name", "word", maintain_order=True).agg(
            pl.sum("amount"), pl.first("row")
        )
        groups = ranked.sort("amount", descending=True, maintain_order=True).group_by("search", "name")
        for number, name, words, row in groups.agg(pl.col("word").head(5), pl.first("row")).rows():
            shown[number][name] = texts[row], words
    return shown


def _occurrences(
    table: Table, names: list[str], rows: pl.Series, texts: pl.Series, queries: pl.Series | None
) -> pl.DataFrame:
    """Each token of these rows that gives one of these features, or that is one of these words."""
    texts, queries = texts[rows], None if queries is None else queries[rows]
    tokens, hits = table.featurizer.trace(table.featurizer.text.tokenize(texts, queries), flat=True)
    words, giving = pl.Series(tokens.words, dtype=pl.String), table.names.is_in(names).to_numpy()[hits.ids]
    named = np.flatnonzero(words.is_in(names).to_numpy()[tokens.ids])
    positions = np.append(hits.placed()[0][giving], named)
    return pl.DataFrame(
        {
            "name": table.names.gather(hits.ids[giving]).append(words.gather(tokens.ids[named])),
            "row": rows.gather(tokens.documents[positions]),
            "word": words.gather(tokens.ids[positions]),
            "amount": np.append(np.asarray(hits.amounts)[giving], np.ones(len(named))),
        }
    )
