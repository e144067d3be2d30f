"""One system's answers for a set of rows, which are known by what they are and not by their place."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from moodbag.evaluation import uncertainty
from moodbag.evaluation.metrics import averages
from moodbag.evaluation.scored import Scored


def row_hashes(texts: pl.Series, queries: pl.Series | None, truth: np.ndarray | None) -> np.ndarray:
    """uint64 [rows]. They depend on Polars' version, so never store them."""
    queries = pl.repeat("", len(texts), eager=True) if queries is None else queries.fill_null("")
    marks = {} if truth is None else {str(at): byte for at, byte in enumerate(np.packbits(truth, axis=1).T)}
    return pl.DataFrame({"text": texts, "query": queries, **marks}).hash_rows().to_numpy()


def copy_numbers(values: np.ndarray) -> np.ndarray:
    """For each value, how many equal ones precede it."""
    order = np.argsort(values, kind="stable")
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order)) - values[order].searchsorted(values[order])
    return numbers


def identities(texts: pl.Series, queries: pl.Series | None, truth: np.ndarray) -> np.ndarray:
    """uint64 [rows], all different: from the text, the query, the true labels and the number of the copy."""
    hashes = row_hashes(texts, queries, truth)
    return hashes + copy_numbers(hashes).astype(np.uint64)


@dataclass(frozen=True, eq=False)
class Answers:
    rows: np.ndarray  # identities, ascending
    truth: np.ndarray  # bool [rows, labels]
    predicted: np.ndarray  # the same; all false where the answer is none of the labels
    exclusive: bool
    folds: np.ndarray | None = None  # [rows]: after cross-validation, the fold that held each row out

    @classmethod
    def of(cls, scored: Scored) -> "Answers":
        rows = identities(scored.corpus.texts, scored.corpus.queries, scored.truth)
        return cls(rows, scored.truth, scored.predicted, scored.exclusive, scored.folds).take(rows.argsort())

    def take(self, at: np.ndarray) -> "Answers":
        folds = None if self.folds is None else self.folds[at]
        return replace(
            self, rows=self.rows[at], truth=self.truth[at], predicted=self.predicted[at], folds=folds
        )

    def on(self, rows: np.ndarray) -> "Answers":
        """For those of its rows that are among these."""
        return self if np.array_equal(self.rows, rows) else self.take(np.isin(self.rows, rows))

    @cached_property
    def counts(self) -> np.ndarray:
        """As `metrics.count`, which needs torch, and has no way to count an answer that is none of the labels."""
        hits, said, true = (
            marks.sum(0) for marks in (self.truth & self.predicted, self.predicted, self.truth)
        )
        return np.stack([hits, said - hits, len(self.rows) - said - true + hits, true - hits], axis=-1)

    @cached_property
    def figures(self) -> dict[str, float]:
        return {name: float(value) for name, value in averages(self.counts, self.exclusive).items()}

    def contributions(self, figure: str) -> np.ndarray:
        """[rows]: what each adds to the figure."""
        by_kind, kinds = self._jackknife
        return by_kind[figure][kinds]

    @cached_property
    def _jackknife(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        return uncertainty.jackknife(self.truth, self.predicted, self.exclusive)
