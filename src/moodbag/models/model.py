"""The `model` config group: what a model learns from, and the module that fills its table."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, field
from math import isfinite
from typing import ClassVar, Self

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.models.losses import Hinge, Logistic, Loss, Softmax, SquaredHinge
from moodbag.models.module import BagModule, Objective, Solution
from moodbag.models.solvers import Solver

PATH = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


@dataclass(frozen=True)
class Setting:
    """What one solve is for."""

    task: Task
    labels: tuple[str, ...]
    solver: Solver
    seed: int
    c: float | None = None
    start: Solution | None = None
    final: bool = True


@dataclass(kw_only=True)
class Model(ABC):
    """Every model takes `c`, so that one sweep can cover them all; those without a penalty ignore it."""

    c: float | str | None = None
    class_weight: str | dict[str, float] | None = None

    needs: ClassVar[str | None] = None  # the only task that it can do
    gives_shares: ClassVar[bool] = False  # margins are probabilities already, less their mean
    selects: ClassVar[bool] = True  # the user's feature selection applies

    def at(self, c: float) -> Self:
        fixed = copy(self)
        fixed.c = c
        return fixed

    def path(self) -> tuple[float | None, ...]:
        """The values of c to try, rising."""
        return (None,)

    def features(self, featurizer: Featurizer) -> Featurizer:
        """The features to use, given those that the user chose."""
        return featurizer

    def targets(self, task: Task, corpus: Corpus) -> np.ndarray:
        """[rows, outputs]. One output stands for two exclusive classes: the second against the first."""
        return task.targets(corpus)

    def costs(self, task: Task, corpus: Corpus) -> np.ndarray:
        """[rows, 1 or labels]: row weights times class weights. Balanced classes weigh the same in total."""
        rows = np.ones((len(corpus), 1), np.float32) if corpus.weights is None else corpus.weights[:, None]
        if self.class_weight is None:
            return rows
        truth = task.targets(corpus)
        if self.class_weight == "balanced":
            shares = (rows * truth).sum(0) / rows.sum()
            sides = (shares > 0).sum() if task.exclusive else 2
            inside, outside = 1 / (sides * np.maximum([shares, 1 - shares], 1e-12))
        else:
            inside, outside = self._given_weights(corpus.labels), np.ones(len(corpus.labels))
        return rows * ((truth @ inside)[:, None] if task.exclusive else np.where(truth, inside, outside))

    @abstractmethod
    def module(self, setting: Setting, featurizer: Featurizer) -> BagModule: ...

    def _given_weights(self, labels: tuple[str, ...]) -> np.ndarray:
        given = (
            {str(k): v for k, v in self.class_weight.items()} if isinstance(self.class_weight, dict) else {}
        )
        if not given or not set(given) <= set(labels) or not all(map(is_positive, given.values())):
            raise MoodbagError(
                f"model.class_weight={self.class_weight} is not understood. Use balanced, or a weight above "
                f"zero for some of {', '.join(labels)}, as in 'model.class_weight={{{labels[0]}:2}}'."
            )
        return np.array([given.get(label, 1.0) for label in labels])


def is_positive(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value) and value > 0


@dataclass(kw_only=True)
class Linear(Model):
    """Minimises |W|^2 / 2 + c * loss."""

    loss: Loss
    c: float | str | None = "auto"

    def __post_init__(self) -> None:
        if self.c != "auto" and not is_positive(self.c):
            raise MoodbagError(f"model.c={self.c} must be a number above zero, such as 0.3, or auto.")
        if not isinstance(self.loss, Loss):
            raise MoodbagError(f"model.loss={self.loss} must be a moodbag.models.losses.Loss, by _target_.")

    def path(self) -> tuple[float | None, ...]:
        return (float(self.c),) if isinstance(self.c, int | float) else PATH

    def targets(self, task: Task, corpus: Corpus) -> np.ndarray:
        return task.targets(corpus)[:, int(is_binary(task, corpus.labels)) :]

    def module(self, setting: Setting, featurizer: Featurizer) -> BagModule:
        assert setting.c is not None
        loss = self.loss.binary() if is_binary(setting.task, setting.labels) else self.loss
        return setting.solver.module(Objective(loss, setting.c), setting.start, setting.seed, setting.final)


def is_binary(task: Task, labels: tuple[str, ...]) -> bool:
    return task.exclusive and len(labels) == 2


@dataclass(kw_only=True)
class MaxEnt(Linear):
    """Multinomial logistic regression with a Gaussian prior of variance c = sigma^2."""

    loss: Loss = field(default_factory=Softmax)
    sigma: float | None = None

    needs = "max_label"

    def __post_init__(self) -> None:
        if self.sigma is not None:
            if not is_positive(self.sigma) or self.c != "auto":
                raise MoodbagError(
                    f"model.sigma={self.sigma} must be above zero, and stand in place of model.c."
                )
            self.c = self.sigma**2
        super().__post_init__()


@dataclass(kw_only=True)
class Sigmoid(Linear):
    """One logistic regression a label."""

    loss: Loss = field(default_factory=Logistic)

    needs = "presence"


@dataclass(kw_only=True)
class Svm(Linear):
    """One SVM a label, against the rest. `from_presence` finds the max label by the presence SVMs' margins."""

    loss: Loss = field(default_factory=Hinge)
    squared: bool = False
    from_presence: bool = False

    def __post_init__(self) -> None:
        if self.squared:
            self.loss = SquaredHinge()
        super().__post_init__()

    def targets(self, task: Task, corpus: Corpus) -> np.ndarray:
        return task.present(corpus) if self.from_presence else super().targets(task, corpus)
