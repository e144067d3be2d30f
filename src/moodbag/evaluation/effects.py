"""Intervals for the terms' effects, by the delete-d jackknife (Shao and Wu, 1989).

The model is fitted again on random subsamples, each without d of the n units of its rows. Then

    standard error = sqrt((n - d) / d) * the standard deviation of an effect over the subsamples.

A bootstrap would draw most rows again, and a model with more weights than rows has already fitted those. Its
intervals came out 30% too narrow, and gave one random word in six an effect.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from moodbag.evaluation.significance import student_bound, student_p

LEFT_OUT = 0.2  # d / n


@dataclass(frozen=True, eq=False)
class Jackknife:
    units: np.ndarray  # [rows]: each row's unit, numbered from 0
    samples: int
    seed: int

    @property
    def count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def left_out(self) -> int:
        return max(1, round(LEFT_OUT * self.count))

    @property
    def freedom(self) -> int:
        return min(self.samples, self.count) - 1

    def row_weights(self) -> Iterator[np.ndarray]:
        """[rows], for each subsample. The rows that stay weigh more, so that c means what it did."""
        random, count = np.random.default_rng(self.seed), self.count
        for _ in range(self.samples):
            stays = random.permutation(count) >= self.left_out
            yield stays[self.units] * (count / (count - self.left_out))

    def standard_errors(self, estimates: Iterable[np.ndarray]) -> np.ndarray:
        """From each subsample's estimates in turn, by Welford's running sums: none is kept."""
        mean = squares = np.zeros(())
        for seen, estimate in enumerate(estimates, 1):
            step = estimate - mean
            mean = mean + step / seen
            squares = squares + step * (estimate - mean)
        return np.sqrt(squares / (self.samples - 1) * (self.count - self.left_out) / self.left_out)


def effects_table(
    terms: pl.DataFrame,
    labels: Sequence[str],
    effects: np.ndarray,
    errors: np.ndarray,
    biases: np.ndarray,
    freedom: int,
) -> pl.DataFrame:
    """What effects.csv holds, from arrays [terms, labels].

    `biases` are the effects that the model would give if the labels were random. An interval reaches from the
    effect to the effect without its bias, and t standard errors beyond both.
    """
    least, most = np.minimum(effects, effects - biases), np.maximum(effects, effects - biases)
    low, high = least - (margins := student_bound(freedom) * errors), most + margins
    grid = np.linspace(0, 30, 601)
    t_values = abs(np.clip(0, least, most)) / np.maximum(errors, 1e-12)
    p_values = np.exp(np.interp(t_values, grid, np.log([student_p(t, freedom) + 1e-300 for t in grid])))
    columns = {"effect": effects, "low": low, "high": high, "bound": np.clip(0, low, high)}
    named = terms.select("kind", term="name", texts="documents")
    return pl.concat(
        named.select(pl.lit(label).alias("label"), pl.all())
        .with_columns(pl.Series(name, values[:, column], pl.Float32) for name, values in columns.items())
        .with_columns(q=pl.Series(false_discovery_rates(p_values[:, column]), dtype=pl.Float32))
        .sort(-pl.col("bound").abs(), "q", -pl.col("effect").abs(), "term")
        for column, label in enumerate(labels)
    )


def false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q: the i-th smallest of m p-values times m / i, and no more than those after it."""
    order, q_values = np.argsort(-p_values), np.empty(len(p_values))
    q_values[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return q_values
