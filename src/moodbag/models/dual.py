"""Block dual ascent for the hinge loss.

The dual of f is D(A) = sum_i y_i a_i - |V|^2 / 2, with V = X' A and each y_i a_i in [0, c cost_i]. All rows of a
block step at once, which fails as it stands: they share the bias and the frequent features, and overshoot
together. So each epoch solves a proximal problem instead, in which feature j follows V only by the share

    e_j = 1 / (1 + DAMPING c sum_i cost_i x_ij^2),        W = W0 + e (V - W0),

where W0 is the table at the epoch's start. Rare features follow fully and frequent ones slowly. A fixed point has
W = V, the optimum, and the true gap f(W) - D(A) decides when to stop.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from moodbag.models.data import Batch
from moodbag.models.matrix import BLOCKS, Block, column_sums
from moodbag.models.module import ConvexModule

MIN_BLOCK = 64  # rows; smaller blocks cost more in calls than they save in epochs
DAMPING = 0.05
SATURATION = 30  # of c |x|^2; beyond it most duals are off their bounds, and more damping only slows them


@dataclass(frozen=True, eq=False)
class _Part:
    block: Block
    goals: Tensor  # [rows, outputs], like the next three: y, less any offset of the margin
    low: Tensor
    high: Tensor
    duals: Tensor
    follow: Tensor  # e, for the block's columns
    reach: Tensor  # 1 / sum_j e_j x_ij^2: the best step for a row that moves alone


class DualAscent(ConvexModule):
    def on_train_start(self) -> None:
        batch = self.data.train
        blocks = batch.matrix.blocks(min(BLOCKS, max(4, batch.matrix.height // MIN_BLOCK)), seed=0)
        self.costs = self.objective.c * batch.costs
        mass = self.table.new_zeros(len(self.table), 1)
        for block in blocks:
            block.add(mass, block.transposed(self.costs[block.rows].mean(1, keepdim=True), power=2))
        pull = mass[:-1].sum() / batch.matrix.height  # c times the mean square length of a row
        self.follow = 1 / (1 + DAMPING * mass / (1 + pull / SATURATION))
        self.image = torch.zeros_like(self.table)  # V
        self.parts = [self._part(block, batch) for block in blocks]

    def _part(self, block: Block, batch: Batch) -> _Part:
        signs = 2 * batch.targets[block.rows] - 1
        bound = signs * self.costs[block.rows]
        duals = torch.zeros_like(bound)
        if self.start is not None and self.start.duals is not None:
            duals = bound * self.start.duals.to(self.device)[block.rows]
            block.add(self.image, block.transposed(duals))
        reach = 1 / block.scores(self.follow, power=2)
        follow = self.follow.index_select(0, block.columns)
        return _Part(
            block,
            signs - batch.part(block).offsets,
            bound.clamp(max=0),
            bound.clamp(min=0),
            duals,
            follow,
            reach,
        )

    @torch.no_grad()
    def iterate(self, batch: Batch) -> bool:
        table = self.table.lerp_(self.image, self.follow)
        gained = table.new_zeros(table.shape[1])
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
            gained += column_sums(part.duals * part.goals)
        values = self.objective(table, batch.matrix.scores(table), batch)
        return self.certify(values, values - gained + column_sums(self.image * self.image) / 2, batch)

    def state(self) -> list[Tensor]:
        return [self.table, self.image, *(part.duals for part in self.parts)]

    def on_train_end(self) -> None:
        duals = torch.zeros_like(self.data.train.targets)
        for part in self.parts:
            duals[part.block.rows] = part.duals.abs()
        self.duals = duals / self.costs.clamp(min=1e-30)
