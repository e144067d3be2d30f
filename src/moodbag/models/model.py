"""The `model` config group: what a model learns from, and the module that fills its table."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from math import isfinite
from typing import ClassVar, Self

import numpy as np
from torch import Tensor

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.models.data import Batch
from moodbag.models.module import BagModule, Solution
from moodbag.models.prior import Prior
from moodbag.models.solvers import Solver


@dataclass(frozen=True)
class Setting:
    """What one solve is for."""

    task: Task
    labels: tuple[str, ...]
    solver: Solver
    seed: int
    base: np.ndarray | None = None  # the weights to continue from, [features + 1, labels]
    c: float | None = None
    start: Solution | None = None
    final: bool = True
    batch: Batch | None = None  # the rows to solve on


@dataclass(kw_only=True)
class Choice:
    """What every option of the group takes, so that one sweep can cover them all. Some ignore `c`."""

    c: float | str | None = None
    class_weight: str | dict[str, float] | None = None
    offsets: bool | str = False  # tune class offsets or per-label thresholds for the metric

    needs: ClassVar[str | None] = None  # the only task that it can do
    gives_shares: ClassVar[bool] = False  # margins are probabilities already, less their mean
    selects: ClassVar[bool] = True  # the user's feature selection applies

    @property
    def tunes(self) -> bool:
        """Whether it needs held-out rows."""
        return bool(self.offsets)

    def features(self, featurizer: Featurizer) -> Featurizer:
        """The features to use, given those that the user chose."""
        return featurizer

    def gives_vote_shares(self, task: Task, corpus: Corpus) -> bool:
        """Whether its probabilities are to be each label's expected share of the votes."""
        return False


@dataclass(kw_only=True)
class Model(Choice, ABC):
    """A choice that one solve fills."""

    @property
    def tunes(self) -> bool:
        return bool(self.offsets) or len(self.path()) > 1

    def at(self, c: float) -> Self:
        fixed = copy(self)
        fixed.c = c
        return fixed

    def path(self) -> tuple[float | None, ...]:
        """The values of c to try, rising."""
        return (None,)

    def prior(self, setting: Setting, featurizer: Featurizer, batch: Batch) -> Prior | None:
        return None

    def finish(self, theta: Tensor, prior: Prior | None) -> Tensor:
        """A last change to what the solver found."""
        return theta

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
    def module(self, setting: Setting) -> BagModule: ...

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
