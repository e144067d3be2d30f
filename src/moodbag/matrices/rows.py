"""Bags on the CPU as the kernels read them: a row at a time, for a few outputs at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodbag._native.arrays import offsets_of
from moodbag._native.compiled import FloatRows, FloatRowsOut, Floats, Ints, Longs, at, kernel
from moodbag._native.lanes import aligned_zeros, load, store, zeros
from moodbag._native.threads import in_threads
from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded

LANES = 8  # outputs in a SIMD vector
FEW_OUTPUTS = 2  # up to this many are quicker one at a time
MASS_ROWS = 40_000  # a sample of this size is enough to find the frequent features


def lanes_for(outputs: int) -> int:
    return 1 if outputs <= FEW_OUTPUTS else LANES


def output_groups(outputs: int) -> list[slice]:
    size = lanes_for(outputs)
    return [slice(first, min(first + size, outputs)) for first in range(0, outputs, size)]


def padded(values: np.ndarray, lanes: int) -> np.ndarray:
    """A float32 copy, with columns of zeros up to a multiple of `lanes`."""
    result = aligned_zeros(len(values), -(-values.shape[1] // lanes) * lanes)
    result[:, : values.shape[1]] = values
    return result


@dataclass(frozen=True, eq=False)
class RowRuns:
    """A matrix whose rows a kernel can read one by one: some columns of these bags and the bias, each scaled."""

    runs: list[Encoded]  # each holds a run of the rows, and has one nested level at most
    rows: np.ndarray | None  # which rows the runs hold, in turn; None if they are in order
    columns: np.ndarray  # int32
    scales: np.ndarray | None = None  # float32 [columns, 1 or outputs]

    @classmethod
    def of(cls, runs: list[Encoded], rows: np.ndarray | None) -> "RowRuns | None":
        if runs[0].context is not None or any(len(run.nested) > 1 for run in runs):
            return None
        return cls(runs, rows, np.arange(runs[0].width + 1, dtype=np.int32))

    @cached_property
    def spans(self) -> list[tuple[Encoded, slice]]:
        """Each run, with its place among the rows of all."""
        ends = offsets_of([len(run) for run in self.runs])
        return list(zip(self.runs, map(slice, ends[:-1], ends[1:]), strict=True))

    @cached_property
    def mass(self) -> np.ndarray:
        """[columns, 1]: roughly sum_i x_ij^2, without the scales."""
        height = self.spans[-1][1].stop
        step, sampled = 1 + height // MASS_ROWS, np.zeros((height, 1), np.float32)
        sampled[::step] = step
        return self.transposed(sampled, power=2)

    @cached_property
    def most_parts(self) -> int:
        """No row's words have more parts between them."""
        levels = [level for run in self.runs for level in run.nested]
        return max(
            (
                int(level.words.lengths.max(initial=0) * level.parts.lengths.max(initial=0))
                for level in levels
            ),
            default=0,
        )

    def in_turn(self, values: np.ndarray) -> np.ndarray:
        """Values of the rows, in the order of the runs."""
        return np.ascontiguousarray(values if self.rows is None else values.take(self.rows, 0))

    def transposed(self, weights: np.ndarray, power: int = 1) -> np.ndarray:
        """X' weights without the scales, for weights [rows in turn, outputs]. It needs no transposed bags."""
        lanes, flat_width = lanes_for(weights.shape[1]), self.runs[0].flat.width
        result = np.empty((len(self.columns), weights.shape[1]), np.float32)

        def scatter(bags: Bags, given: np.ndarray, sums: np.ndarray) -> np.ndarray:
            _SCATTER[lanes](bags.ids, bags.values, bags.offsets, given, power, sums)
            return sums

        def product(group: slice) -> None:
            sums, given = aligned_zeros(self.runs[0].width + 1, lanes), padded(weights[:, group], lanes)
            for run, rows in self.spans:
                scatter(run.flat, given[rows], sums)
                for level in run.nested:
                    by_word = scatter(level.words, given[rows], aligned_zeros(level.words.width, lanes))
                    scatter(level.parts, by_word, sums[flat_width:])
            sums[-1] = np.einsum("ij->j", given, dtype=np.float64)
            kept = sums if len(sums) == len(self.columns) else sums.take(self.columns, 0)
            result[:, group] = kept[:, : group.stop - group.start]

        list(in_threads(product, output_groups(weights.shape[1])))
        return result


def _scatter(lanes: int) -> Callable[..., None]:
    @kernel
    def scatter(
        ids: Ints, values: Floats, offsets: Longs, weights: FloatRows, power: int, sums: FloatRowsOut
    ) -> None:
        """sums += X' weights"""
        zero = zeros(lanes)
        for row in range(len(weights)):
            counts = False
            for lane in range(lanes):
                counts |= weights[row, lane] != 0
            weight = load(weights, row * lanes, zero)
            for entry in range(offsets[row], offsets[row + 1] * counts):
                value, place = values[at(entry)], ids[at(entry)] * lanes
                value = value if power == 1 else value * value if power else np.float32(1)
                store(sums, place, load(sums, place, zero) + weight * value)

    return scatter


_SCATTER = {lanes: _scatter(lanes) for lanes in (1, LANES)}
