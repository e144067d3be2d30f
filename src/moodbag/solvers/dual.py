"""Block dual ascent for the hinge loss, on any operator and device.

The dual of f is D(A) = sum_i y_i a_i - |V|^2 / 2, with V = X' A and each y_i a_i in [0, c cost_i]. All rows of a
block step at once, and the weights W follow V as `damping.py` explains. The damping is scaled by the usage s: how
much of their range the duals take up. The true gap f(W) - D(A) decides when to stop.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from moodbag.matrices.operator import RowBlock, column_sums
from moodbag.solvers.damping import following
from moodbag.solvers.solver import ConvexSolver

MAX_BLOCKS = {"cpu": 64, "cuda": 32}  # more take fewer epochs, and a GPU pays more for each call
DAMPING = 0.28  # over the root of the number of blocks
SATURATION = 30  # of c |x|^2, beyond which the duals are at first taken to stay short of their bounds


@dataclass(eq=False)
class _Part:
    block: RowBlock
    goals: Tensor  # [rows, outputs], like the next three: y, less the base margin
    low: Tensor
    high: Tensor
    duals: Tensor

    def damp(self, follow: Tensor) -> None:
        self.follow = follow.index_select(0, self.block.columns)
        self.reach = 1 / self.block.scores(follow, power=2)  # the best step for a row that moves alone


class BlockDualAscent(ConvexSolver):
    def prepare(self, duals: Tensor | None) -> None:
        problem = self.problem
        count = np.clip(math.isqrt(problem.matrix.height) // 3, 4, MAX_BLOCKS[problem.matrix.device.type])
        blocks = problem.matrix.blocks(int(count), seed=0)
        self.costs = self.objective.c * problem.costs
        self.mass = self.table.new_zeros(len(self.table), 1)
        for block in blocks:
            block.add(self.mass, block.transposed(self.costs[block.rows].mean(1, keepdim=True), power=2))
        self.usage = 1 / (1 + self.mass[:-1].sum().cpu() / (problem.matrix.height * SATURATION))  # s
        self.damped = 0.0  # the s that `follow` was made for
        self.image = torch.zeros_like(self.table)  # V
        self.next_check = torch.tensor(0)
        self.parts = [self._part(block, duals) for block in blocks]

    def _part(self, block: RowBlock, start: Tensor | None) -> _Part:
        rows = self.problem.part(block)
        signs = 2 * rows.targets - 1
        bound = signs * self.costs[block.rows]
        duals = torch.zeros_like(bound)
        if start is not None:
            duals = self.costs[block.rows] * start.to(block.device)[block.rows]
            block.add(self.image, block.transposed(duals))
        return _Part(block, signs - rows.base_margins, bound.clamp(max=0), bound.clamp(min=0), duals)

    @torch.no_grad()
    def iterate(self) -> bool:
        if self.damped != self.usage.item():
            self.damped = self.usage.item()
            self.follow = following(self.mass, DAMPING / math.sqrt(len(self.parts)) * self.damped)
            for part in self.parts:
                part.damp(self.follow)
        table = self.table.lerp_(self.image, self.follow)
        for index in np.random.default_rng(self.steps).permutation(len(self.parts)):
            part = self.parts[index]
            slack = part.goals - part.block.scores(table)
            move = torch.addcmul(part.duals, slack, part.reach).clamp_(part.low, part.high).sub_(part.duals)
            change = part.block.transposed(move)
            followed = change * part.follow
            step = (column_sums(slack * move) / column_sums(change * followed).clamp_(min=1e-30)).clamp_(0, 1)
            part.duals.addcmul_(move, step)
            part.block.add(table, followed.mul_(step))
            part.block.add(self.image, change.mul_(step))
        return self.steps >= self.next_check.item() and self._check()

    def _check(self) -> bool:
        values = self.objective(self.table, self.problem)
        gained = sum(column_sums(part.duals * part.goals) for part in self.parts)
        done = self.certify(values, values - gained + column_sums(self.image * self.image) / 2)
        # A check is a quarter of an epoch, and the gap seldom shrinks more than threefold in one.
        wait = math.log(max(self.measured["gap"].item() / self.stopping.tolerance, 1), 3)
        self.next_check.fill_(min(self.steps + int(wait), self.max_steps))
        shares = self.duals().abs()
        usage = 2 * (shares.square().sum() / shares.sum().clamp(min=1e-30)).item()
        if usage and not 0.5 < usage / self.damped < 2:
            self.usage.fill_(min(1, math.sqrt(usage * self.damped)))
        return done

    def duals(self) -> Tensor:
        duals = torch.zeros_like(self.problem.targets)
        for part in self.parts:
            duals[part.block.rows] = part.duals
        return duals / self.costs.clamp(min=1e-30)

    def tensors(self) -> list[Tensor]:
        return [self.table, self.image, self.usage, self.next_check, *(part.duals for part in self.parts)]
