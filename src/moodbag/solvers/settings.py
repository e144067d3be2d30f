"""The `solver` config group: which optimiser minimises an objective, and how far."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Integral, Real

from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.models.objective import Objective, Problem
from moodbag.solvers.adagrad import MiniBatchAdagrad
from moodbag.solvers.coordinate import CoordinateAscent, suits
from moodbag.solvers.dual import BlockDualAscent
from moodbag.solvers.newton import Newton
from moodbag.solvers.solver import ConvexSolver, Solution, Solver, Stopping


@dataclass(frozen=True)
class SolveRole:
    """How one solve stands to the others of a fit."""

    start: Solution | None = None
    tuning: bool = False  # it only gives held-out margins
    stalled: bool = False  # it takes over from the row-wise solver
    monitored: bool = False  # a callback of the first process watches its training loss
    logged: bool = True  # false where nothing reads its figures, as logging costs more than a small step
    seed: int = 0


@dataclass(frozen=True)
class SolverSettings(ABC):
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, Integral if field.type is int else Real) or not float(value) > 0:
                kind = "a whole number" if field.type is int else "a number"
                raise MoodbagError(f"solver.{field.name}={value} must be {kind} above zero.")

    @abstractmethod
    def optimizer(
        self, weight: Tensor, objective: Objective, train: Problem, val: Problem | None, role: SolveRole
    ) -> Solver: ...


@dataclass(frozen=True)
class Exact(SolverSettings):
    """Solves to a relative duality gap of `tolerance`, or `held_out_tolerance` where it only tunes."""

    tolerance: float = 1e-3
    held_out_tolerance: float = 1e-2
    max_steps: int = 2000

    def optimizer(
        self, weight: Tensor, objective: Objective, train: Problem, val: Problem | None, role: SolveRole
    ) -> Solver:
        method: type[ConvexSolver] = BlockDualAscent if objective.dual == "hinge" else Newton
        if suits(objective, train) and not role.stalled:
            method = CoordinateAscent
        if role.start:
            weight.data.copy_(role.start.table)
        tolerance = self.held_out_tolerance if role.tuning else self.tolerance
        stopping = Stopping(tolerance, self.max_steps, proven=not role.tuning)
        duals = role.start.duals_for(objective.c) if role.start else None
        return method(weight, train, objective, stopping, duals)


@dataclass(frozen=True)
class Adagrad(SolverSettings):
    """Every solve starts from zero. The refit takes no more epochs than were best on the held-out rows."""

    rate: float = 0.3
    batch_size: int = 1024
    patience: int = 2
    max_steps: int = 50

    def optimizer(
        self, weight: Tensor, objective: Objective, train: Problem, val: Problem | None, role: SolveRole
    ) -> Solver:
        epochs = max(role.start.steps, 1) if role.start and not role.tuning else self.max_steps
        weight.data.zero_()
        return MiniBatchAdagrad(
            weight, train, val, objective, self.rate, self.batch_size, self.patience, epochs, role.seed
        )
