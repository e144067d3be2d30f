"""Dual coordinate ascent, a row at a time as in liblinear: for flat bags on one CPU, where it needs fewest passes.

Row i has the dual a_i = c cost_i share_i, and V = X' A. A sweep visits the rows in random order and moves each
share to where the dual objective is highest, while the weights W follow V as `damping.py` explains. The duality gap is

    sum_i c cost_i (loss(m_i) + loss*(-share_i) + share_i m_i) + |W - V|^2 / 2.

Each output is a problem of its own, and a thread takes one at a time. With large costs, one sweep solves the damped
problem too roughly, and the gap may stall or grow. The solver then says so, and another goes on from there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.arrays import offsets_of
from moodbag._native.threads import in_threads
from moodbag.features.bags import Bags
from moodbag.models.objective import Objective, Problem
from moodbag.solvers import kernels
from moodbag.solvers.damping import following
from moodbag.solvers.solver import ConvexSolver

KINDS = {"hinge": kernels.HINGE, "squared_hinge": kernels.SQUARED_HINGE, "logistic": kernels.LOGISTIC}
DAMPING = {"hinge": 0.006, "squared_hinge": 0.001, "logistic": 0.001}  # times the mean |x|^2
MAX_CONDITIONING = {"hinge": 1000, "squared_hinge": 100_000, "logistic": 100}  # c cost |x|^2
MAX_DAMPING = 0.1
MASS_ROWS = 40_000  # a sample of this size is enough to find the frequent features
DAMPED_ROWS = 2_000_000  # further rows add no damping, or a step would be lost in float32
FIRST_STEPS = 8  # these are one sweep each, which mostly suffices
LATER_SWEEPS = 5  # in each later step, which ends with a check of all rows
PATIENCE = 12  # later steps in which the gap must halve, or the solve has stalled
# A sweep measures each row before moving it, and so overstates the final gap by about this factor.
OVERSTATEMENT = 2.5
# Shrinking, as in liblinear: skip a row whose margin is too far from 1 to matter at the current gap.
SHRINKING = 6

_NO_BASES = np.empty((1, 0), np.float32)
# An output's progress: f, its gap, whether the gap is proven small, and the gap and step at its last halving.
_VALUE, _GAP, _PROVEN, _HALVED_GAP, _HALVED_STEP = range(5)


def suits(objective: Objective, problem: Problem) -> bool:
    """The sweeps needed grow with c cost |x|^2, and past a point the other solvers are quicker."""
    if objective.dual not in KINDS or (flat := problem.matrix.flat) is None:
        return False
    conditioning = objective.c * float(problem.costs.square().mean().sqrt()) * flat.square_norm
    return conditioning <= MAX_CONDITIONING[objective.dual]


@dataclass(eq=False)
class _Output:
    """The problem of one output. Its rows are in the order of `FlatRows.runs`."""

    targets: np.ndarray
    costs: np.ndarray
    bases: np.ndarray  # the margins of the model that training continues from, if any
    scales: np.ndarray
    theta: np.ndarray
    image: np.ndarray  # V
    follow: np.ndarray
    shares: np.ndarray
    order: np.ndarray  # for each run, the active rows come first
    active: np.ndarray  # how many rows of each run are active, that is, not skipped by shrinking
    progress: np.ndarray  # one array, so that a checkpoint can restore it

    @cached_property
    def total_cost(self) -> float:
        return float(self.costs.sum() + 1e-30)


class CoordinateAscent(ConvexSolver):
    def prepare(self, duals: Tensor | None) -> None:
        problem, self.loss = self.problem, str(self.objective.dual)
        assert problem.matrix.flat is not None
        self.flat = flat = problem.matrix.flat
        self.ends = offsets_of([len(bags) for bags in flat.runs])
        self.weight.data = self.table.T.contiguous().T  # each output's weights side by side
        costs = self._by_output(self.objective.c * problem.costs)
        mass = self._mass(costs)
        targets = self._by_output(problem.targets)
        bases = (
            self._by_output(problem.base_margins) if isinstance(problem.base_margins, Tensor) else _NO_BASES
        )
        shares = np.zeros_like(targets) if duals is None else self._by_output(duals).copy()
        order = np.concatenate([np.arange(len(bags), dtype=np.int32) for bags in flat.runs])

        def output(index: int) -> _Output:
            cost, base, scales = (each[index % len(each)] for each in (costs, bases, flat.scales))
            image = np.zeros_like(mass) if duals is None else scales * self._transposed(cost * shares[index])
            follow = self._follow(mass * scales * scales, float(targets[index].mean()))
            theta, active = self.table.numpy()[:, index], np.diff(self.ends)
            progress = np.array([0, np.inf, 0, np.inf, 0])
            given = targets[index], cost, base, scales
            return _Output(*given, theta, image, follow, shares[index], order.copy(), active, progress)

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
            kernels.scatter(bags.ids, bags.values, bags.offsets, weights[rows], squared, sums)
        return sums.take(self.flat.columns).astype(np.float32)

    def _mass(self, costs: np.ndarray) -> np.ndarray:
        """Roughly c sum_i cost_i x_ij^2."""
        height = costs.shape[1]
        step, sampled = 1 + height // MASS_ROWS, np.zeros_like(costs[0])
        sampled[::step] = step * min(1, DAMPED_ROWS / height) * costs[:, ::step].mean(0)
        return self._transposed(sampled, squared=True)

    def _follow(self, mass: np.ndarray, frequency: float) -> np.ndarray:
        damping = min(DAMPING[self.loss] * float(mass[:-1].sum() / max(mass[-1], 1e-30)), MAX_DAMPING)
        if self.loss == "logistic":
            damping *= 4 * frequency * (1 - frequency)  # a rare label's loss bends little
        return following(mass, damping)

    def iterate(self) -> bool:
        list(in_threads(self._improve, [output for output in self.outputs if not output.progress[_PROVEN]]))
        progress = np.array([output.progress for output in self.outputs]).T
        self.measure(torch.tensor(progress[_VALUE].sum()), torch.tensor(progress[_GAP].sum()))
        return bool(progress[_PROVEN].all())

    def _improve(self, output: _Output) -> None:
        pairs = np.zeros((self.flat.runs[0].width + 1, 2), np.float32)
        is_late = self.steps > FIRST_STEPS
        for turn in range(LATER_SWEEPS if is_late else 1):
            if (
                is_close := self._sweep(output, pairs, np.random.default_rng([self.steps, turn]))
                < OVERSTATEMENT
            ):
                break
        if is_late:  # by now, rounding may have led V astray
            output.image[:] = output.scales * self._transposed(output.costs * output.shares)
        if is_late or is_close:
            output.progress[_PROVEN] = self._sweep(output, pairs, None) <= 1
        if is_late and output.progress[_GAP] <= output.progress[_HALVED_GAP] / 2:
            output.progress[[_HALVED_GAP, _HALVED_STEP]] = output.progress[_GAP], self.steps

    @property
    def stalled(self) -> bool:
        return self.steps > FIRST_STEPS and any(
            self.steps - progress[_HALVED_STEP] >= PATIENCE
            or not progress[_GAP] <= 10 * progress[_HALVED_GAP]
            for progress in (output.progress for output in self.outputs)
            if not progress[_PROVEN]
        )

    def _sweep(self, output: _Output, pairs: np.ndarray, random: np.random.Generator | None) -> float:
        """Update the active rows in random order; without `random`, only measure all rows. Returns gap / allowed."""
        weights = output.theta, output.image, output.follow, output.scales, self.flat.columns
        kernels.pair_up(*weights, random is not None, pairs)
        value, gap = output.progress[[_VALUE, _GAP]]
        shrink_at = float(np.sqrt(SHRINKING * max(gap, 0) / output.total_cost)) + 1e-6
        sees_all = not random or output.active.sum() == len(output.order)
        runs = self._runs()

        def visit(run: int) -> tuple[float, float]:
            bags, rows = runs[run]
            if random:
                kernels.shuffle(
                    order := output.order[rows][: output.active[run]], int(random.integers(2**63))
                )
            else:
                order = output.order[rows]
                order[:] = np.arange(len(order), dtype=np.int32)
            each_row = output.targets[rows], output.costs[rows], output.bases[rows], output.shares[rows]
            output.active[run], losses, gaps = kernels.sweep(
                bags.ids,
                bags.values,
                bags.offsets,
                order,
                *each_row,
                pairs,
                KINDS[self.loss],
                bool(random),
                shrink_at,
            )
            return losses, gaps

        visits = map(visit, random.permutation(len(runs))) if random else in_threads(visit, range(len(runs)))
        losses, gaps = np.sum(list(visits), 0)
        square, distance = kernels.settle(*weights, pairs)
        value, gap = losses + square / 2 if sees_all else value, gaps + distance / 2
        output.progress[[_VALUE, _GAP]] = value, gap
        allowed = self.allowed_gap(torch.tensor(value), torch.tensor(square - output.theta[-1] ** 2))
        return gap / max(float(allowed), 1e-30)

    def tensors(self) -> list[Tensor]:
        arrays = [
            array for each in self.outputs for array in (each.image, each.order, each.active, each.progress)
        ]
        return [self.table, *map(torch.from_numpy, [self.shares, *arrays])]

    def duals(self) -> Tensor:
        duals = torch.from_numpy(self.shares).T
        if self.flat.rows is None:
            return duals
        return torch.empty_like(duals).index_copy_(0, torch.from_numpy(self.flat.rows), duals)
