"""The Lightning module that every way of filling the weight table extends."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from moodbag.models.data import BagDataModule, Batch
from moodbag.models.layer import BagLayer
from moodbag.models.losses import Loss
from moodbag.models.matrix import Operator, column_sums


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a solver ended, and where the next may start."""

    table: Tensor  # [features + 1, outputs]
    duals: Tensor | None = None  # [rows, outputs], each over its row's cost: W = X' (cost duals)
    steps: int = 0
    converged: bool = True
    stalled: bool = False  # another kind of solver should go on from here


@dataclass(frozen=True)
class Objective:
    """f(W) = |W|^2 / 2 + c sum_i cost_i loss(x_i W, t_i). The bias is a row of W, as in liblinear."""

    loss: Loss
    c: float

    def losses(self, margins: Tensor, batch: Batch) -> Tensor:
        """[problems]: one for each output, or one in all."""
        return self.total(self.c * batch.costs * self.loss(margins + batch.offsets, batch.targets))

    def __call__(self, table: Tensor, margins: Tensor, batch: Batch) -> Tensor:
        return self.total(table * table) / 2 + self.losses(margins, batch)

    def total(self, values: Tensor) -> Tensor:
        return column_sums(values) if self.loss.separable else values.sum().view(1)


class BagModule(LightningModule, ABC):
    """A training step is one outer iteration, on all rows. Training stops when `iterate` says so."""

    max_steps = 1

    def __init__(self, start: Solution | None = None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.start, self.steps, self.converged = start, 0, False
        self.duals: Tensor | None = None
        self.saved: dict[str, Any] | None = None  # a `snapshot` to go on from
        self.readings: dict[str, Tensor] = {}  # of the last step, for curves and the progress bar

    @property
    def data(self) -> BagDataModule:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def table(self) -> Tensor:
        return self.layer.table.data

    def setup(self, stage: str) -> None:
        batch = self.data.train
        table = torch.zeros(batch.matrix.width, batch.targets.shape[1], dtype=torch.float32)
        self.layer = BagLayer(table if self.start is None else table.copy_(self.start.table))

    def forward(self, matrix: Operator) -> Tensor:
        return self.layer(matrix)

    @property
    def stalled(self) -> bool:
        return False

    @property
    def finished(self) -> bool:
        return self.converged or self.stalled or self.steps >= self.max_steps

    def training_step(self, batch: Batch) -> None:
        if self.saved:
            for tensor, array in zip(self.state(), self.saved["state"], strict=True):
                tensor.copy_(torch.from_numpy(array).view_as(tensor))
            self.steps, self.converged, self.saved = self.saved["steps"], self.saved["converged"], None
        if not self.finished:
            self.steps, self.readings = self.steps + 1, {}
            self.converged = self.iterate(batch)
        self.trainer.should_stop = self.finished

    def state(self) -> list[Tensor]:
        """All that the next steps depend on."""
        return [self.table]

    def snapshot(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "converged": self.converged,
            "state": [t.cpu().numpy() for t in self.state()],
        }

    def configure_optimizers(self) -> torch.optim.Optimizer | None:
        return None

    @abstractmethod
    def iterate(self, batch: Batch) -> bool:
        """Improve the table. True when it is good enough."""

    def solution(self) -> Solution:
        duals = None if self.duals is None else self.duals.cpu()
        return Solution(self.table.cpu(), duals, self.steps, self.converged, self.stalled)


class ClosedForm(BagModule):
    """A table that a formula gives in one step."""

    def __init__(self, formula: Callable[[Batch], Tensor]) -> None:
        super().__init__()
        self.formula = formula

    def iterate(self, batch: Batch) -> bool:
        self.table.copy_(self.formula(batch))
        return True


class ConvexModule(BagModule):
    """Stops when the gap, f less a lower bound on min f, is at most `tolerance` times f.

    Under a strong penalty even zero weights are that close, so the gap must also be small beside |W|^2, which
    bounds the weights' relative error. Each output on its own may be ten times further off than their sum.
    """

    def __init__(
        self, objective: Objective, tolerance: float, max_steps: int, start: Solution | None, final: bool
    ) -> None:
        super().__init__(start)
        self.objective, self.tolerance, self.max_steps, self.final = objective, tolerance, max_steps, final

    def certify(self, values: Tensor, gaps: Tensor, batch: Batch) -> bool:
        self.allowed = allowed = self.allowance(values, self.objective.total(self.table[:-1].square()))
        self.read(values.sum(), gaps.sum(), batch)
        return bool((gaps.sum() <= allowed.sum()) & (gaps <= 10 * allowed).all())

    def allowance(self, values: Tensor, squares: Tensor) -> Tensor:
        """The gap at which to stop, from f and |W|^2 without the bias."""
        return self.tolerance * (5 * squares).clamp(values / 50, values)

    def read(self, value: Tensor, gap: Tensor, batch: Batch) -> None:
        value = value.clamp(min=1e-30)
        self.readings = {"loss": value / (self.objective.c * batch.matrix.height), "gap": gap / value}
