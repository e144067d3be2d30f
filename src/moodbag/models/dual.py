"""Block dual ascent for the hinge loss, on any operator and device.

The dual of f is D(A) = sum_i y_i a_i - |V|^2 / 2, with V = X' A and each y_i a_i in [0, c cost_i]. All rows of a
block step at once, which fails as it stands: they share the bias and the frequent features, and overshoot
together. So each epoch solves a proximal problem instead, in which feature j follows V only by the share

    e_j = 1 / (1 + DAMPING s c sum_i cost_i x_ij^2),        W = W0 + e (V - W0),

where W0 is the table at the epoch's start, and s is how much of their range the duals use. Rare features follow
fully and frequent ones slowly. A fixed point has W = V, the optimum, and the true gap f(W) - D(A) decides when
to stop.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from moodbag.models.data import Batch
from moodbag.models.matrix import Block, column_sums
from moodbag.models.module import ConvexModule

MAX_BLOCKS = {"cpu": 64, "cuda": 32}  # more take fewer epochs, and a GPU pays more for each call
DAMPING = 0.28  # over the root of the number of blocks
SATURATION = 30  # of c |x|^2, beyond which the duals are at first taken to stay short of their bounds


@dataclass(eq=False)
class _Part:
    block: Block
    goals: Tensor  # [rows, outputs], like the next three: y, less any offset of the margin
    low: Tensor
    high: Tensor
    duals: Tensor

    def damp(self, follow: Tensor) -> None:
        self.follow = follow.index_select(0, self.block.columns)
        self.reach = 1 / self.block.scores(follow, power=2)  # the best step for a row that moves alone


class DualAscent(ConvexModule):
    def on_train_start(self) -> None:
        batch = self.data.train
        count = np.clip(math.isqrt(batch.matrix.height) // 3, 4, MAX_BLOCKS[self.device.type])
        blocks = batch.matrix.blocks(int(count), seed=0)
        self.costs = self.objective.c * batch.costs
        self.mass = self.table.new_zeros(len(self.table), 1)
        for block in blocks:
            block.add(self.mass, block.transposed(self.costs[block.rows].mean(1, keepdim=True), power=2))
        self.usage = 1 / (1 + self.mass[:-1].sum().cpu() / (batch.matrix.height * SATURATION))  # s
        self.damped = 0.0  # the s that `follow` was made for
        self.image = torch.zeros_like(self.table)  # V
        self.next_check = torch.tensor(0)
        self.parts = [self._part(block, batch) for block in blocks]

    def _part(self, block: Block, batch: Batch) -> _Part:
        signs = 2 * batch.targets[block.rows] - 1
        bound = signs * self.costs[block.rows]
        duals = torch.zeros_like(bound)
        if self.start is not None and self.start.duals is not None:
            duals = self.costs[block.rows] * self.start.duals.to(self.device)[block.rows]
            block.add(self.image, block.transposed(duals))
        return _Part(block, signs - batch.part(block).offsets, bound.clamp(max=0), bound.clamp(min=0), duals)

    @torch.no_grad()
    def iterate(self, batch: Batch) -> bool:
        if self.damped != self.usage.item():
            self.damped = self.usage.item()
            self.follow = 1 / (1 + DAMPING / math.sqrt(len(self.parts)) * self.damped * self.mass)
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
        return self.steps >= self.next_check.item() and self._check(batch)

    def _check(self, batch: Batch) -> bool:
        values = self.objective(self.table, batch.matrix.scores(self.table), batch)
        gained = sum(column_sums(part.duals * part.goals) for part in self.parts)
        done = self.certify(values, values - gained + column_sums(self.image * self.image) / 2, batch)
        # A check is a quarter of an epoch, and the gap seldom shrinks more than threefold in one.
        wait = math.log(max(self.readings["gap"].item() / self.tolerance, 1), 3)
        self.next_check.fill_(min(self.steps + int(wait), self.max_steps))
        shares = self._shares().abs()
        usage = 2 * (shares.square().sum() / shares.sum().clamp(min=1e-30)).item()
        if usage and not 0.5 < usage / self.damped < 2:
            self.usage.fill_(min(1, math.sqrt(usage * self.damped)))
        return done

    def _shares(self) -> Tensor:
        """Each dual over its row's cost."""
        duals = torch.zeros_like(self.data.train.targets)
        for part in self.parts:
            duals[part.block.rows] = part.duals
        return duals / self.costs.clamp(min=1e-30)

    def state(self) -> list[Tensor]:
        return [self.table, self.image, self.usage, self.next_check, *(part.duals for part in self.parts)]

    def on_train_end(self) -> None:
        self.duals = self._shares()
