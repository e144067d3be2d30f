"""Adagrad over mini-batches, with sparse gradients and early stopping."""

import numpy as np
import torch
from torch import Tensor

from moodbag.models.objective import Objective, Problem
from moodbag.solvers.solver import Solution, Solver

MIN_BATCHES = 32  # an epoch on small data still takes this many steps
MIN_GAIN = 1e-3


class MiniBatchAdagrad(Solver):
    """A step is an epoch. The table is that of the best epoch so far, by the held-out loss or else the objective.

    A feature's penalty is spread over the batches that have it, so that other features' rows stay untouched.
    """

    def __init__(
        self,
        weight: Tensor,
        train: Problem,
        val: Problem | None,
        objective: Objective,
        rate: float,
        batch_size: int,
        patience: int,
        max_steps: int,
        seed: int,
    ) -> None:
        super().__init__(weight, train, max_steps)
        self.val, self.objective, self.patience, self.seed = val, objective, patience, seed
        blocks = train.matrix.blocks(max(MIN_BATCHES, train.matrix.height // batch_size), seed)
        self.batches = [(block, train.part(block)) for block in blocks]
        self.appearances = torch.cat([block.columns for block in blocks]).bincount()[:, None]
        self.latest = self.table.clone().requires_grad_()
        self.lowest, self.best_step = torch.tensor(torch.inf), torch.tensor(0)
        # Adagrad's first step has the length of its rate, which must suit the scale of the features.
        norm = train.matrix.scores(torch.ones_like(self.table[:, :1]), power=2).mean().sqrt()
        self.param_groups[0]["lr"] = rate = rate / float(norm)
        self.adagrad = torch.optim.Adagrad([self.latest], lr=rate)

    def iterate(self) -> bool:
        with torch.sparse.check_sparse_tensor_invariants(False):
            for index in np.random.default_rng([self.seed, self.steps]).permutation(len(self.batches)):
                block, part = self.batches[index]
                penalty = block.used_weights(self.latest).square() / self.appearances[block.columns]
                self.adagrad.zero_grad()
                (self.objective.losses(block @ self.latest, part).sum() + penalty.sum() / 2).backward()
                self.adagrad.step()
        latest = self.latest.detach()
        watched = self.objective(latest, self.problem).sum()
        self.measured = {"loss": self.objective.per_row(watched, self.problem)}
        if self.val:
            watched = self.objective.losses(self.val.matrix.scores(latest), self.val).sum()
        if float(watched) < self.lowest * (1 - MIN_GAIN):
            self.table.copy_(latest)
            self.lowest, self.best_step = watched.cpu(), torch.tensor(self.steps)
        return self.steps - int(self.best_step) >= self.patience

    def tensors(self) -> list[Tensor]:
        squares = self.adagrad.state[self.latest]["sum"]
        return [self.table, self.latest.data, squares, self.lowest, self.best_step]

    def solution(self) -> Solution:
        return Solution(super().solution().table, steps=int(self.best_step))
