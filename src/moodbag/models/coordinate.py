"""Dual coordinate ascent, a row at a time: for flat bags on one CPU, where it needs the fewest passes.

Row i has the dual a_i = c cost_i share_i, and V = X' A. Each step moves one share to where the dual is highest.
All rows pull on the bias and the frequent features, whose weights would jitter. So, as in `dual.py`, feature j
follows V only by the share e_j = 1 / (1 + damping c sum_i cost_i x_ij^2) in one sweep. The duality gap is

    sum_i c cost_i (loss(m_i) + loss*(-share_i) + share_i m_i) + |W - V|^2 / 2.

Each output is a problem of its own, and a thread takes one at a time. With large costs a single sweep is too rough
a step for the damping, and the gap may stall or grow. The solver then says so, and another goes on from there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.arrays import offsets_of
from moodbag._native.threads import in_threads
from moodbag.features.bags import Bags
from moodbag.models import sweeps
from moodbag.models.data import Batch
from moodbag.models.losses import Hinge, Logistic, SquaredHinge
from moodbag.models.module import ConvexModule, Objective

KINDS = {Hinge: sweeps.HINGE, SquaredHinge: sweeps.SQUARED_HINGE, Logistic: sweeps.LOGISTIC}
DAMPING = {sweeps.HINGE: 0.006, sweeps.SQUARED_HINGE: 0.001, sweeps.LOGISTIC: 0.001}  # times the mean |x|^2
MOST_REACH = {sweeps.HINGE: 1000, sweeps.SQUARED_HINGE: 100_000, sweeps.LOGISTIC: 100}
MOST_DAMPING = 0.1
MASS_ROWS = 40_000  # enough to tell the frequent features
DAMPED_ROWS = 2_000_000  # more damp no further, or a step would be lost in float32
FIRST_STEPS = 8  # are one sweep each, which mostly suffices
LATER_SWEEPS = 5  # in each further step, before all rows are looked at
PATIENCE = 12  # such steps, in which the gap must halve
# A sweep sees each row before it moves, so its gap overstates the final one about so many times.
HOPEFUL = 2.5
REST = 6  # a row rests if the square of its margin's room is so many times the gap per cost

_NO_BASES = np.empty((1, 0), np.float32)
# An output's figures: f, its gap, whether that is proven small, and the gap and the step when it last halved.
_VALUE, _GAP, _PROVEN, _HALVED_GAP, _HALVED_STEP = range(5)


def suits(objective: Objective, batch: Batch) -> bool:
    """The sweeps needed grow with c cost |x|^2, and past a point the other solvers are quicker."""
    kind, flat = KINDS.get(type(objective.loss)), batch.matrix.flat
    if kind is None or flat is None:
        return False
    return objective.c * float(batch.costs.square().mean().sqrt()) * flat.square_norm <= MOST_REACH[kind]


@dataclass(eq=False)
class _Output:
    """One problem. Its rows stand in the order of the runs."""

    targets: np.ndarray
    costs: np.ndarray
    bases: np.ndarray  # the margins of the model that training continues from, if any
    scales: np.ndarray
    theta: np.ndarray
    image: np.ndarray  # V
    follow: np.ndarray
    shares: np.ndarray
    order: np.ndarray  # for each run, its rows that are not resting come first
    awake: np.ndarray  # how many those are
    figures: np.ndarray  # one array, so that a checkpoint can restore it

    @cached_property
    def total_cost(self) -> float:
        return float(self.costs.sum() + 1e-30)


class CoordinateAscent(ConvexModule):
    def on_train_start(self) -> None:
        batch, self.kind = self.data.train, KINDS[type(self.objective.loss)]
        assert batch.matrix.flat is not None
        self.flat = flat = batch.matrix.flat
        self.ends = offsets_of([len(bags) for bags in flat.runs])
        self.layer.table.data = self.table.T.contiguous().T
        costs = self._by_output(self.objective.c * batch.costs)
        mass = self._mass(costs)
        targets = self._by_output(batch.targets)
        bases = self._by_output(batch.offsets) if isinstance(batch.offsets, Tensor) else _NO_BASES
        duals = self.start.duals if self.start else None
        shares = np.zeros_like(targets) if duals is None else self._by_output(duals).copy()
        order = np.concatenate([np.arange(len(bags), dtype=np.int32) for bags in flat.runs])

        def output(index: int) -> _Output:
            cost, base, scales = (each[index % len(each)] for each in (costs, bases, flat.scales))
            image = np.zeros_like(mass) if duals is None else scales * self._transposed(cost * shares[index])
            follow = self._follow(mass * scales * scales, float(targets[index].mean()))
            theta, awake = self.table.numpy()[:, index], np.diff(self.ends)
            figures = np.array([0, np.inf, 0, np.inf, 0])
            given = targets[index], cost, base, scales
            return _Output(*given, theta, image, follow, shares[index], order.copy(), awake, figures)

        self.outputs, self.shares = list(in_threads(output, range(len(targets)))), shares

    def _by_output(self, values: Tensor) -> np.ndarray:
        """[rows, outputs] -> [outputs, rows]"""
        rows = self.flat.rows
        return np.ascontiguousarray((values.numpy() if rows is None else values.numpy().take(rows, 0)).T)

    def _runs(self) -> list[tuple[Bags, slice]]:
        return list(zip(self.flat.runs, map(slice, self.ends[:-1], self.ends[1:]), strict=True))

    def _transposed(self, weights: np.ndarray, squared: bool = False) -> np.ndarray:
        sums = np.zeros(self.flat.runs[0].width + 1)
        for bags, rows in self._runs():
            sweeps.scatter(bags.ids, bags.values, bags.offsets, weights[rows], squared, sums)
        return sums.take(self.flat.columns).astype(np.float32)

    def _mass(self, costs: np.ndarray) -> np.ndarray:
        """Roughly c sum_i cost_i x_ij^2."""
        height = costs.shape[1]
        step, sampled = 1 + height // MASS_ROWS, np.zeros_like(costs[0])
        sampled[::step] = step * min(1, DAMPED_ROWS / height) * costs[:, ::step].mean(0)
        return self._transposed(sampled, squared=True)

    def _follow(self, mass: np.ndarray, frequency: float) -> np.ndarray:
        damping = min(DAMPING[self.kind] * float(mass[:-1].sum() / max(mass[-1], 1e-30)), MOST_DAMPING)
        if self.kind == sweeps.LOGISTIC:
            damping *= 4 * frequency * (1 - frequency)  # a rare label's loss bends little
        return 1 / (1 + damping * mass)

    def iterate(self, batch: Batch) -> bool:
        list(in_threads(self._improve, [output for output in self.outputs if not output.figures[_PROVEN]]))
        figures = np.array([output.figures for output in self.outputs]).T
        self.read(torch.tensor(figures[_VALUE].sum()), torch.tensor(figures[_GAP].sum()), batch)
        return bool(figures[_PROVEN].all())

    def _improve(self, output: _Output) -> None:
        pairs = np.zeros((self.flat.runs[0].width + 1, 2), np.float32)
        is_late = self.steps > FIRST_STEPS
        for turn in range(LATER_SWEEPS if is_late else 1):
            if is_hopeful := self._sweep(output, pairs, np.random.default_rng([self.steps, turn])) < HOPEFUL:
                break
        if is_late:  # by now, rounding may have led V astray
            output.image[:] = output.scales * self._transposed(output.costs * output.shares)
        if is_late or is_hopeful:
            output.figures[_PROVEN] = self._sweep(output, pairs, None) <= 1
        if is_late and output.figures[_GAP] <= output.figures[_HALVED_GAP] / 2:
            output.figures[[_HALVED_GAP, _HALVED_STEP]] = output.figures[_GAP], self.steps

    @property
    def stalled(self) -> bool:
        return self.steps > FIRST_STEPS and any(
            self.steps - figures[_HALVED_STEP] >= PATIENCE or not figures[_GAP] <= 10 * figures[_HALVED_GAP]
            for figures in (output.figures for output in self.outputs)
            if not figures[_PROVEN]
        )

    def _sweep(self, output: _Output, pairs: np.ndarray, random: np.random.Generator | None) -> float:
        """Move the rows that are awake in a random order, or look at all. Returns the gap over the allowed."""
        weights = output.theta, output.image, output.follow, output.scales, self.flat.columns
        sweeps.pair_up(*weights, random is not None, pairs)
        value, gap = output.figures[[_VALUE, _GAP]]
        rest = float(np.sqrt(REST * max(gap, 0) / output.total_cost)) + 1e-6
        sees_all = not random or output.awake.sum() == len(output.order)
        runs = self._runs()

        def visit(run: int) -> tuple[float, float]:
            bags, rows = runs[run]
            if random:
                sweeps.shuffle(order := output.order[rows][: output.awake[run]], int(random.integers(2**63)))
            else:
                order = output.order[rows]
                order[:] = np.arange(len(order), dtype=np.int32)
            each_row = output.targets[rows], output.costs[rows], output.bases[rows], output.shares[rows]
            output.awake[run], losses, gaps = sweeps.sweep(
                bags.ids, bags.values, bags.offsets, order, *each_row, pairs, self.kind, bool(random), rest
            )
            return losses, gaps

        visits = map(visit, random.permutation(len(runs))) if random else in_threads(visit, range(len(runs)))
        losses, gaps = np.sum(list(visits), 0)
        square, distance = sweeps.settle(*weights, pairs)
        value, gap = losses + square / 2 if sees_all else value, gaps + distance / 2
        output.figures[[_VALUE, _GAP]] = value, gap
        allowed = self.allowance(torch.tensor(value), torch.tensor(square - output.theta[-1] ** 2))
        return gap / max(float(allowed), 1e-30)

    def state(self) -> list[Tensor]:
        changing = ((each.theta, each.image, each.order, each.awake, each.figures) for each in self.outputs)
        return [torch.from_numpy(array) for arrays in (*changing, [self.shares]) for array in arrays]

    def on_train_end(self) -> None:
        self.layer.table.data = self.table.contiguous()
        self.duals = torch.from_numpy(self.shares).T
        if self.flat.rows is not None:
            self.duals = torch.empty_like(self.duals).index_copy_(
                0, torch.from_numpy(self.flat.rows), self.duals
            )
