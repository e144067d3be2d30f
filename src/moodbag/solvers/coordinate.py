"""Dual coordinate ascent, a row at a time as in liblinear: for bags on one CPU, where it needs fewest passes.

Row i has the dual a_i = c cost_i share_i, and V = X' A. A sweep visits the rows in random order and moves each
share to where the dual objective is highest, while the weights W follow V as `damping.py` explains. The duality gap is

    sum_i c cost_i (loss(m_i) + loss*(-share_i) + share_i m_i) + |W - V|^2 / 2.

Outputs that the loss treats alone are solved in groups, each by one thread. With large costs, one sweep solves the
damped problem too roughly, and the gap may stall or grow. The solver then says so, and another goes on from there.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from moodbag._native.lanes import aligned_zeros
from moodbag._native.threads import in_threads
from moodbag.matrices.rows import LANES, lanes_for, output_groups, padded
from moodbag.models.objective import Objective, Problem
from moodbag.solvers.damping import rebalancing
from moodbag.solvers.duals import HINGE, LOGISTIC, SOFTMAX, SQUARED_HINGE
from moodbag.solvers.groups import OutputGroup
from moodbag.solvers.solver import ConvexSolver

KINDS = {"hinge": HINGE, "squared_hinge": SQUARED_HINGE, "logistic": LOGISTIC, "softmax": SOFTMAX}
DAMPING = {HINGE: 0.006, SQUARED_HINGE: 0.001, LOGISTIC: 0.001, SOFTMAX: 0.001}  # times the typical |x|
MAX_CONDITIONING = 100_000  # c cost |x|^2
MAX_DAMPING = 0.1
DAMPED_ROWS = 2_000_000  # further rows add no damping, or a step would be lost in float32
FIRST_STEPS = 8  # these are one sweep each, which mostly suffices
LATER_SWEEPS = 5  # in each later step, which ends with a check of all rows
PATIENCE = 12  # later steps in which the gap must halve, or the solve has stalled
# A sweep measures each row before moving it, and so overstates the final gap by about this factor.
OVERSTATEMENT = 2.5
SHRUNK_OVERSTATEMENT = 1.2  # the gaps of skipped rows are missing from it
# Shrinking, as in liblinear: skip a row whose margin is too far from 1 to matter at the current gap.
SHRINKING = 6

# A group's progress: its gap, whether the gap is proven small, and the gap and step at its last halving.
_GAP, _PROVEN, _HALVED_GAP, _HALVED_STEP = range(4)


def suits(objective: Objective, problem: Problem) -> bool:
    """The sweeps needed grow with c cost |x|^2, and past a point the other solvers are quicker."""
    if objective.dual not in KINDS or (runs := problem.matrix.runs) is None:
        return False
    square_norm = runs.mass[:-1].sum() / runs.mass[-1, 0]
    conditioning = objective.c * float(problem.costs.square().mean().sqrt()) * square_norm
    return bool(conditioning <= MAX_CONDITIONING)


@dataclass(eq=False)
class _Ascent:
    """How far a group has come. It is held in arrays, so that a checkpoint can restore it."""

    group: OutputGroup
    values: Tensor  # f, for each output or for the whole softmax
    progress: np.ndarray = field(default_factory=lambda: np.array([np.inf, 0, np.inf, 0]))


class CoordinateAscent(ConvexSolver):
    def prepare(self, duals: Tensor | None) -> None:
        outputs = self.table.shape[1]
        groups = output_groups(outputs) if self.objective.loss.separable else [slice(0, outputs)]
        self.ascents = list(in_threads(partial(self._ascent, duals), groups))

    def _ascent(self, duals: Tensor | None, outputs: slice) -> _Ascent:
        problem, runs, kind = self.problem, self.problem.matrix.runs, KINDS[str(self.objective.dual)]
        assert runs is not None

        def part(values: Tensor) -> np.ndarray:
            return runs.in_turn(values.numpy()[:, outputs if values.shape[1] > 1 else slice(1)])

        targets, costs = part(problem.targets), np.float32(self.objective.c) * part(problem.costs)
        bases = part(problem.base_margins) if isinstance(problem.base_margins, Tensor) else targets[:, :0]
        shares = np.zeros_like(targets) if duals is None else part(duals).copy()
        lanes = lanes_for(self.table.shape[1]) if self.objective.loss.separable else LANES
        scales = padded(
            np.broadcast_to(1 if runs.scales is None else runs.scales, self.table.shape)[:, outputs], lanes
        )
        cost = costs.mean() * min(1, DAMPED_ROWS / len(costs))
        damping = self._damping(runs.mass[:, 0], scales, targets) * np.float32(cost)
        group = OutputGroup(runs, outputs, kind, lanes, targets, costs, bases, shares, scales, damping)
        return _Ascent(group, self.objective.total(torch.zeros(1, targets.shape[1], dtype=torch.float64)))

    def _damping(self, mass: np.ndarray, scales: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """To begin with, for each output."""
        kind = KINDS[str(self.objective.dual)]
        norms = np.sqrt(mass[:-1] @ np.square(scales[:-1]) / mass[-1])
        damping = np.minimum(DAMPING[kind] * norms, MAX_DAMPING, dtype=np.float32)
        if kind in (LOGISTIC, SOFTMAX):  # a rare label's loss bends little
            frequencies = np.einsum("ij->j", targets) / len(targets)
            damping[: len(frequencies)] *= 4 * frequencies * (1 - frequencies)
        return damping

    def iterate(self) -> bool:
        list(in_threads(self._improve, [each for each in self.ascents if not each.progress[_PROVEN]]))
        progress = np.array([each.progress for each in self.ascents]).T
        self.measure(
            torch.cat([each.values for each in self.ascents]).sum(), torch.tensor(progress[_GAP].sum())
        )
        return bool(progress[_PROVEN].all())

    def _improve(self, ascent: _Ascent) -> None:
        group, progress = ascent.group, ascent.progress
        table, is_late = self.table[:, group.outputs], self.steps > FIRST_STEPS
        theta = aligned_zeros(*group.image.shape)
        unpadded = torch.from_numpy(theta)[:, : table.shape[1]].copy_(table)  # NumPy is slow on short rows
        for turn in range(LATER_SWEEPS if is_late else 1):
            estimate = self._sweep(ascent, theta, np.random.default_rng([self.steps, turn]))
            if is_close := estimate < (SHRUNK_OVERSTATEMENT if group.shrinks else OVERSTATEMENT):
                break
        if is_late:  # by now, rounding may have led V astray
            group.renew_image()
        if is_late or is_close:
            # The sweep's own estimate will do for tuning, unless it misses the rows that shrinking skips.
            trusted = not (is_late or self.stopping.proven or group.shrinks)
            progress[_PROVEN] = trusted or self._sweep(ascent, theta, None) <= 1
        if is_late and progress[_GAP] <= progress[_HALVED_GAP] / 2:
            progress[[_HALVED_GAP, _HALVED_STEP]] = progress[_GAP], self.steps
        table.copy_(unpadded)

    def _sweep(self, ascent: _Ascent, theta: np.ndarray, random: np.random.Generator | None) -> float:
        """Returns the gap as a multiple of that allowed. Without `random`, it only measures."""
        group = ascent.group
        shrink_at = float(np.sqrt(SHRINKING * max(ascent.progress[_GAP], 0) / group.total_cost)) + 1e-6
        visited = group.active_share if random else 1
        sums = torch.from_numpy(group.sweep(theta, random, shrink_at))
        biases = torch.from_numpy(theta[-1, : sums.shape[1]] ** 2)
        losses, gaps, squares, distances, biases = (
            self.objective.total(each[None]) for each in (*sums, biases)
        )
        if visited == 1:
            ascent.values.copy_(losses + squares / 2)
        if random:
            # Skipped rows add no gaps, though in the first steps they still stray. The damping must not fall for that.
            allowance = 1 if self.steps > FIRST_STEPS else max(visited, 0.1) ** -2
            group.damping[: sums.shape[1]] *= rebalancing(allowance * gaps.numpy(), distances.numpy() / 2)
        gaps = gaps + distances / 2
        ascent.progress[_GAP] = gaps.sum()
        return float(self.excess(gaps, self.allowed_gap(ascent.values, squares - biases)))

    @property
    def stalled(self) -> bool:
        return self.steps > FIRST_STEPS and any(
            self.steps - progress[_HALVED_STEP] >= PATIENCE
            or not progress[_GAP] <= 10 * progress[_HALVED_GAP]
            for progress in (each.progress for each in self.ascents)
            if not progress[_PROVEN]
        )

    def tensors(self) -> list[Tensor]:
        tensors = [self.table]
        for each in self.ascents:
            group = each.group
            arrays = group.shares, group.image, group.damping, group.order, group.active, each.progress
            tensors += [each.values, *map(torch.from_numpy, arrays)]
        return tensors

    def duals(self) -> Tensor:
        rows = self.ascents[0].group.runs.rows
        duals = torch.from_numpy(np.concatenate([each.group.shares for each in self.ascents], 1))
        return (
            duals if rows is None else torch.empty_like(duals).index_copy_(0, torch.from_numpy(rows), duals)
        )
