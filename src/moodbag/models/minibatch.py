"""Adagrad over mini-batches, with sparse gradients and early stopping."""

import numpy as np
import torch

from moodbag.models.data import Batch
from moodbag.models.module import BagModule, Objective, Solution

MIN_BATCHES = 32  # an epoch on small data still takes this many steps
MIN_GAIN = 1e-3


class MiniBatch(BagModule):
    """A step is an epoch. It watches the held-out loss, or else the objective, and keeps the best epoch.

    A feature's penalty is spread over the batches that have it, so that other features' rows stay untouched.
    """

    def __init__(
        self, objective: Objective, rate: float, batch_size: int, patience: int, max_steps: int, seed: int
    ) -> None:
        super().__init__()
        self.objective, self.rate, self.batch_size = objective, rate, batch_size
        self.patience, self.max_steps, self.seed = patience, max_steps, seed

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adagrad(self.parameters(), lr=self.rate)

    def on_train_start(self) -> None:
        batch = self.data.train
        blocks = batch.matrix.blocks(max(MIN_BATCHES, batch.matrix.height // self.batch_size), self.seed)
        self.batches = [(block, batch.part(block)) for block in blocks]
        self.appearances = torch.cat([block.columns for block in blocks]).bincount()[:, None]
        self.best, self.lowest, self.best_step = self.table.clone(), torch.tensor(torch.inf), torch.tensor(0)
        # Adagrad's first step has the length of its rate, which must suit the scale of the features.
        norm = batch.matrix.scores(torch.ones_like(self.table[:, :1]), power=2).mean().sqrt()
        self.trainer.optimizers[0].param_groups[0]["lr"] = self.rate / float(norm)

    def iterate(self, batch: Batch) -> bool:
        optimizer = self.trainer.optimizers[0]
        with torch.sparse.check_sparse_tensor_invariants(False):
            for index in np.random.default_rng([self.seed, self.steps]).permutation(len(self.batches)):
                block, part = self.batches[index]
                penalty = self.layer.used(block).square() / self.appearances[block.columns]
                optimizer.zero_grad()
                (self.objective.losses(self(block), part).sum() + penalty.sum() / 2).backward()
                optimizer.step()
        watched = self.objective(self.table, batch.matrix.scores(self.table), batch).sum()
        self.readings = {"loss": watched / (self.objective.c * batch.matrix.height)}
        if held := self.data.held_out:
            watched = self.objective.losses(held.matrix.scores(self.table), held).sum()
        if float(watched) < self.lowest * (1 - MIN_GAIN):
            self.best, self.lowest, self.best_step = (
                self.table.clone(),
                watched.cpu(),
                torch.tensor(self.steps),
            )
        return self.steps - int(self.best_step) >= self.patience

    def state(self) -> list[torch.Tensor]:
        squares = self.trainer.optimizers[0].state[self.layer.table]["sum"]
        return [self.table, squares, self.best, self.lowest, self.best_step]

    def solution(self) -> Solution:
        return Solution(self.best.cpu(), steps=int(self.best_step))
