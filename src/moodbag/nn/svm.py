"""Support vector machines, and their hinge loss."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError
from moodbag.models.losses import Loss
from moodbag.models.model import is_positive
from moodbag.nn.linear import LinearModule


class Hinge(Loss):
    dual = "hinge"

    def __call__(self, margins: Tensor, targets: Tensor) -> Tensor:
        signs = 2 * targets - 1
        return torch.relu(1 - signs * margins)


class SquaredHinge(Hinge):
    dual = "squared_hinge"

    def __call__(self, margins: Tensor, targets: Tensor) -> Tensor:
        return super().__call__(margins, targets).square()


@dataclass(kw_only=True, eq=False)
class SVM(LinearModule):
    """|W|^2 / 2 + c sum_i max(0, 1 - y_i x_i W), with y = +1 or -1: the hinge loss, for each label against the rest."""

    squared: bool = False
    from_presence: bool = False  # find the max label by the largest margin of the presence SVMs

    usual_c = 0.3

    def own_loss(self) -> Loss:
        return SquaredHinge() if self.squared else Hinge()

    def targets(self, corpus: Corpus) -> np.ndarray:
        return self.task.present(corpus) if self.from_presence else super().targets(corpus)


@dataclass(kw_only=True, eq=False)
class NBSVM(LinearModule):
    """Wang and Manning (2012): a squared-hinge SVM on r * x, then w = (1 - beta) mean |w| + beta w."""

    log_ratios: bool = True
    beta: float = 0.25

    usual_c = 0.3

    def __post_init__(self) -> None:
        if not is_positive(self.beta) or self.beta > 1:
            raise MoodbagError(f"model.beta={self.beta} must be above 0 and at most 1.")
        super().__post_init__()

    def own_loss(self) -> Loss:
        return SquaredHinge()

    def finish(self, theta: Tensor) -> Tensor:
        pairs = zip(self.prior.blocks, theta.split(self.prior.parameters), strict=True)
        return torch.cat(
            [
                self.beta * w + (0 if block.scale is None else (1 - self.beta) * w.abs().mean(0))
                for block, w in pairs
            ]
        )
