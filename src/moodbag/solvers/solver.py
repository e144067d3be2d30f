"""Solvers as torch optimisers. One `step` is one outer iteration on all rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from moodbag.models.objective import Objective, Problem


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a solver ended, and where the next may start."""

    table: Tensor  # [parameters, outputs]
    duals: Tensor | None = None  # [rows, outputs], each divided by its row's cost: W = X' (cost duals)
    steps: int = 0
    converged: bool = True
    exhausted: bool = False  # it took all the steps that its own settings allow
    c: float = math.inf  # of the objective, if there is one

    def duals_for(self, c: float) -> Tensor | None:
        """Where to start at this c. As c grows, the weights grow about as its root, and the shares shrink."""
        return self.duals if self.duals is None or c <= self.c else self.duals * math.sqrt(self.c / c)


class Solver(torch.optim.Optimizer, ABC):
    """It holds its problem and works out its own gradients, so a step needs no backward pass before it."""

    def __init__(self, weight: Tensor, problem: Problem, max_steps: int) -> None:
        super().__init__([weight], {"lr": 1.0})  # a full step, as LBFGS has it: callbacks read this key
        self.weight, self.problem, self.max_steps = weight, problem, max_steps
        self.steps, self.converged = 0, False
        self.measured: dict[str, Tensor] = {}  # in the last step: "loss", the objective per row, and "gap"

    @property
    def table(self) -> Tensor:
        return self.weight.data

    @property
    def stalled(self) -> bool:
        """Whether another kind of solver should go on from here."""
        return False

    @property
    def finished(self) -> bool:
        return self.converged or self.steps >= self.max_steps

    def step(self, closure: Callable[[], Any] | None = None) -> None:  # type: ignore[override]
        if closure:
            closure()
        if not self.finished:  # `min_steps` may ask for more
            self.steps, self.measured = self.steps + 1, {}
            self.converged = self.iterate()

    @abstractmethod
    def iterate(self) -> bool:
        """Improve the table. True when it is good enough."""

    def current_loss(self) -> Tensor | None:
        """The objective per row as it is now, if there is an objective. It may cost a pass over the rows."""
        return self.measured.get("loss")

    def solution(self) -> Solution:
        duals = self.duals()
        table = self.table.to("cpu", copy=True, memory_format=torch.contiguous_format)
        duals = None if duals is None else duals.cpu()
        return Solution(table, duals, self.steps, self.converged, self.steps >= self.max_steps)

    def duals(self) -> Tensor | None:
        return None

    def tensors(self) -> list[Tensor]:
        """All that the next steps depend on, beginning with the table."""
        return [self.table]

    def state_dict(self) -> dict[str, Any]:
        tensors = [tensor.to("cpu", copy=True) for tensor in self.tensors()]
        return {"kind": self._kind, "steps": self.steps, "converged": self.converged, "tensors": tensors}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The state of another solver, device or objective gives only a table to start from."""
        same = state_dict["kind"] == self._kind
        for tensor, saved in zip(
            self.tensors() if same else [self.table], state_dict["tensors"], strict=same
        ):
            tensor.copy_(saved)
        if same:
            self.steps, self.converged = state_dict["steps"], state_dict["converged"]

    @property
    def _kind(self) -> str:
        return f"{type(self).__name__} on {self.problem.matrix.device.type}"


class ClosedForm(Solver):
    """A formula gives the table in one step."""

    def __init__(self, weight: Tensor, problem: Problem, formula: Callable[[Problem], Tensor]) -> None:
        super().__init__(weight, problem, max_steps=1)
        self.formula = formula

    def iterate(self) -> bool:
        self.table.copy_(self.formula(self.problem))
        return True


@dataclass(frozen=True)
class Stopping:
    tolerance: float
    max_steps: int
    proven: bool = True  # false lets a solver stop on its own estimate of the gap


class ConvexSolver(Solver):
    """Stops when the duality gap, f less a lower bound on min f, is at most `tolerance` times f.

    Under a strong penalty even zero weights are that close, so the gap must also be small beside |W|^2, which
    bounds the weights' relative error. Each output on its own may be ten times further off than their sum.
    """

    def __init__(
        self, weight: Tensor, problem: Problem, objective: Objective, stopping: Stopping, duals: Tensor | None
    ) -> None:
        """It starts from the values in `weight`, and from the `duals` of a `Solution`."""
        super().__init__(weight, problem, stopping.max_steps)
        self.objective, self.stopping = objective, stopping
        self.prepare(duals)

    @abstractmethod
    def prepare(self, duals: Tensor | None) -> None:
        """Make the solver's own arrays."""

    def solution(self) -> Solution:
        return replace(super().solution(), c=self.objective.c)

    def certify(self, values: Tensor, gaps: Tensor) -> bool:
        """Whether these gaps are small enough, where f has these values."""
        self.allowed = allowed = self.allowed_gap(values, self.objective.total(self.table[:-1].square()))
        self.measure(values.sum(), gaps.sum())
        return bool(self.excess(gaps, allowed) <= 1)

    @staticmethod
    def excess(gaps: Tensor, allowed: Tensor) -> Tensor:
        """The gaps as a multiple of what is allowed."""
        allowed = allowed.clamp(min=1e-30)
        return torch.maximum(gaps.sum() / allowed.sum(), (gaps / allowed).max() / 10)

    def allowed_gap(self, values: Tensor, squares: Tensor) -> Tensor:
        """From f, and from |W|^2 without the bias."""
        return self.stopping.tolerance * (5 * squares).clamp(values / 50, values)

    def current_loss(self) -> Tensor:
        return self.objective.per_row(self.objective(self.table, self.problem).sum(), self.problem)

    def measure(self, value: Tensor, gap: Tensor) -> None:
        value = value.clamp(min=1e-30)
        self.measured = {"loss": self.objective.per_row(value, self.problem), "gap": gap / value}

    @property
    def _kind(self) -> str:
        loss = type(self.objective.loss).__name__
        return f"{super()._kind}, {loss} at c={self.objective.c} to {self.stopping.tolerance}"
