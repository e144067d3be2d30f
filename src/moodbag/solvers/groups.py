"""A group of outputs under coordinate ascent: its arrays, and one sweep over the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodbag._native.lanes import aligned_zeros
from moodbag._native.threads import in_threads
from moodbag.features.bags import Bags
from moodbag.features.encoded import Nested
from moodbag.matrices.rows import RowRuns
from moodbag.solvers import kernels

_NO_BAGS = Bags(np.empty(0), np.empty(0), np.zeros(1), 0)


@dataclass(eq=False)
class OutputGroup:
    """Its rows are in the order of the runs."""

    runs: RowRuns
    outputs: slice
    kind: int  # of loss
    lanes: int
    targets: np.ndarray  # [rows, outputs]
    costs: np.ndarray  # [rows, 1 or outputs]
    bases: np.ndarray  # the margins of the model that training continues from; without one, no columns
    shares: np.ndarray
    scales: np.ndarray  # [parameters, outputs padded to whole vectors], like `image`
    damping: np.ndarray  # [padded outputs], times c and the mean cost

    def __post_init__(self) -> None:
        self.image = aligned_zeros(*self.scales.shape)  # V
        # For each run, the active rows come first: those that shrinking does not skip.
        self.order = np.concatenate([np.arange(len(run), dtype=np.int32) for run in self.runs.runs])
        self.active = np.array([len(run) for run in self.runs.runs])
        if self.shares.any():
            self.renew_image()

    @cached_property
    def total_cost(self) -> float:
        return float(self.costs.mean() * self.shares.size + 1e-30)

    @property
    def active_share(self) -> float:
        """Of the rows, which the next sweep visits."""
        return float(self.active.sum() / len(self.order))

    @property
    def shrinks(self) -> bool:
        return self.active_share < 1

    def renew_image(self) -> None:
        sums = self.runs.transposed(self.costs * self.shares)
        np.multiply(self.scales[:, : sums.shape[1]], sums, out=self.image[:, : sums.shape[1]])

    def sweep(self, theta: np.ndarray, random: np.random.Generator | None, shrink_at: float) -> np.ndarray:
        """Update the active rows in random order; without `random`, only measure all rows.

        Returns the sums [4, outputs] that `duals.py` names.
        """
        compiled, spans = kernels.FOR_LANES[self.lanes], self.runs.spans
        pairs = aligned_zeros(spans[0][0].width + 1, 2 * theta.shape[1])
        weights, columns = (theta, self.image, self.scales), self.runs.columns
        compiled.pair_up(*weights, self.runs.mass, self.damping, columns, random is not None, pairs)

        def visit(index: int) -> np.ndarray:
            run, rows = spans[index]
            if random:
                order = self.order[rows][: self.active[index]]
                kernels.shuffle(order, int(random.integers(2**63)))
            else:
                order = self.order[rows]
                order[:] = np.arange(len(order), dtype=np.int32)
            (level,) = run.nested or [Nested(_NO_BAGS, _NO_BAGS)]
            room = 1 + self.runs.most_parts + kernels.COPIED
            sums = np.zeros((4, theta.shape[1]))
            self.active[index] = compiled.sweep(
                *((bags.ids, bags.values, bags.offsets) for bags in (run.flat, level.words, level.parts)),
                run.flat.width,
                np.zeros(room, np.int32),
                np.zeros(room, np.float32),
                np.zeros(level.parts.width, np.int32),
                order,
                *(each[rows] for each in (self.targets, self.costs, self.bases, self.shares)),
                pairs,
                aligned_zeros(3, theta.shape[1]),
                sums,
                self.kind,
                bool(random),
                shrink_at,
            )
            return sums

        indices = range(len(spans))
        sums = sum(map(visit, random.permutation(indices)) if random else in_threads(visit, indices))
        compiled.settle(*weights, columns, pairs, sums)
        return np.asarray(sums)[:, : self.shares.shape[1]]
