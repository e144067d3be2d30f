"""The `solver` config group: which Lightning module minimises an objective."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

from moodbag.errors import MoodbagError
from moodbag.models.coordinate import CoordinateAscent, suits
from moodbag.models.data import Batch
from moodbag.models.dual import DualAscent
from moodbag.models.losses import Hinge
from moodbag.models.minibatch import MiniBatch
from moodbag.models.module import BagModule, ConvexModule, Objective, Solution
from moodbag.models.newton import Newton


@dataclass(frozen=True)
class Solver(ABC):
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int if field.type is int else int | float) or not value > 0:
                kind = "a whole number" if field.type is int else "a number"
                raise MoodbagError(f"solver.{field.name}={value} must be {kind} above zero.")

    @abstractmethod
    def module(
        self, objective: Objective, start: Solution | None, seed: int, final: bool, batch: Batch
    ) -> BagModule:
        """`final` is false for a solve that only gives held-out margins."""


@dataclass(frozen=True)
class Exact(Solver):
    """Solves to a relative duality gap of `tolerance`, or `held_out_tolerance` where it only tunes."""

    tolerance: float = 1e-3
    held_out_tolerance: float = 1e-2
    max_steps: int = 2000

    def module(
        self, objective: Objective, start: Solution | None, seed: int, final: bool, batch: Batch
    ) -> BagModule:
        method: type[ConvexModule] = DualAscent if isinstance(objective.loss, Hinge) else Newton
        if suits(objective, batch) and not (start and start.stalled):
            method = CoordinateAscent
        return method(
            objective, self.tolerance if final else self.held_out_tolerance, self.max_steps, start, final
        )


@dataclass(frozen=True)
class Adagrad(Solver):
    """Every solve starts from zero, and the final one runs no longer than the held-out rows asked for."""

    rate: float = 0.3
    batch_size: int = 1024
    patience: int = 2
    max_steps: int = 50

    def module(
        self, objective: Objective, start: Solution | None, seed: int, final: bool, batch: Batch
    ) -> BagModule:
        epochs = max(start.steps, 1) if final and start else self.max_steps
        return MiniBatch(objective, self.rate, self.batch_size, self.patience, epochs, seed)
