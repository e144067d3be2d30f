"""What every option of the `model` config group has, be it one Lightning module or an ensemble of them."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import ClassVar

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer

MIN_HELD_ROWS = 30  # fewer can neither choose c nor calibrate

ClassWeight = str | dict[str, float] | None


@dataclass(kw_only=True, eq=False)
class Model:
    """All models take these keys, so that one sweep can cover them all. Those without a penalty ignore `c`."""

    c: float | str | None = None
    class_weight: ClassWeight = None
    offsets: bool | str = False  # tune class offsets or per-label thresholds for the metric

    needs: ClassVar[str | None] = None  # the only task that it can do
    gives_shares: ClassVar[bool] = False  # its margins are probabilities already, less their mean
    selects: ClassVar[bool] = True  # the user's features and feature selection apply

    @property
    def tunes(self) -> bool:
        """Whether it needs held-out rows."""
        return bool(self.offsets)

    def features(self, featurizer: Featurizer) -> Featurizer:
        """The features to use, given those that the user chose."""
        for name, block in featurizer.blocks.items():
            if block is featurizer.context and not self.reads_context(name):
                raise MoodbagError(
                    f"This model cannot use the encoder's dense features ({name}). Use model=best, maxent, "
                    "sigmoid or svm, or features=rich."
                )
        return featurizer

    def reads_context(self, block: str) -> bool:
        """Whether it learns from the encoder's block, which has this name."""
        return False

    def gives_vote_shares(self, task: Task, corpus: Corpus) -> bool:
        """Whether its probabilities are to be each label's expected share of the votes."""
        return False


def row_costs(class_weight: ClassWeight, task: Task, corpus: Corpus) -> np.ndarray:
    """[rows, 1 or labels]: row weights times class weights. Balanced classes weigh the same in total."""
    rows = np.ones((len(corpus), 1), np.float32) if corpus.weights is None else corpus.weights[:, None]
    if class_weight is None:
        return rows
    truth = task.targets(corpus)
    if class_weight == "balanced":
        shares = (rows * truth).sum(0) / max(rows.sum(), 1e-30)
        sides = max((shares > 0).sum(), 1) if task.exclusive else 2
        inside, outside = 1 / (sides * np.maximum([shares, 1 - shares], 1e-12))
    else:
        inside, outside = _given_weights(class_weight, corpus.labels), np.ones(len(corpus.labels))
    return rows * ((truth @ inside)[:, None] if task.exclusive else np.where(truth, inside, outside))


def _given_weights(class_weight: ClassWeight, labels: tuple[str, ...]) -> np.ndarray:
    given = {str(k): v for k, v in class_weight.items()} if isinstance(class_weight, dict) else {}
    if not given or not set(given) <= set(labels) or not all(map(is_positive, given.values())):
        raise MoodbagError(
            f"model.class_weight={class_weight} is not understood. Use balanced, or a weight above "
            f"zero for some of {', '.join(labels)}, as in 'model.class_weight={{{labels[0]}:2}}'."
        )
    return np.array([given.get(label, 1.0) for label in labels])


def check_c(c: object) -> None:
    if c != "auto" and not is_positive(c):
        raise MoodbagError(f"model.c={c} must be a number above zero, such as 0.3, or auto.")


def is_positive(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value) and float(value) > 0
