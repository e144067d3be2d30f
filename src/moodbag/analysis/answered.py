"""Texts with a model's answers: what both `moodbag analyze` and the Search page count and quote."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from moodbag.analysis.groups import Periods
from moodbag.evaluation.shares import sums_by
from moodbag.scoring.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Answered:
    texts: pl.Series
    decided: np.ndarray  # bool [rows, labels]
    probabilities: np.ndarray  # [rows, labels]

    @classmethod
    def of(cls, predictor: Predictor, texts: pl.Series, margins: np.ndarray) -> Self:
        return cls(texts, predictor.decide(margins), predictor.probabilities(margins))

    def __len__(self) -> int:
        return len(self.texts)

    def counts(self, sets: np.ndarray | None = None, size: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Each set's rows [size], and its rows with each label [size, labels]. By default all rows are one set."""
        sets = np.zeros(len(self), np.intp) if sets is None else sets
        return np.bincount(sets, minlength=size), sums_by(sets, size, self.decided).astype(int)

    def course(
        self, periods: Periods, rows: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """`counts` for each period, of the dated ones among these rows."""
        codes = np.full(len(self), undated := len(periods.starts))
        codes[rows] = periods.codes[rows]
        sizes, counts = self.counts(codes, undated + 1)
        return sizes[:undated], counts[:undated]

    def quotes(self, rows: np.ndarray, label: int, count: int) -> list[int]:
        """Of these rows, those with different texts in which the label is most probable."""
        ranked, size = rows[np.argsort(-self.probabilities[rows, label], kind="stable")], count
        while len(firsts := self.texts[ranked[:size]].arg_unique()) < count and size < len(ranked):
            size *= 10
        return ranked[firsts.to_numpy()[:count]].tolist()
