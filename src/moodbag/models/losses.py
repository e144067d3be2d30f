"""Convex losses of the margins. Margins and targets are [rows, outputs]; targets lie in [0, 1]."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor


@dataclass(frozen=True)
class Curvature:
    """The Hessian of the cost-weighted loss in the margins."""

    diagonal: Tensor
    times: Callable[[Tensor], Tensor]


class Loss(ABC):
    """A new smooth loss that treats each output alone needs only `__call__`."""

    separable = True  # each output is a problem of its own
    dual: ClassVar[str | None] = None  # names the formula, for the losses that a dual solver knows

    @abstractmethod
    def __call__(self, margins: Tensor, targets: Tensor) -> Tensor:
        """[rows, outputs] if separable, else [rows, 1]."""

    def curvature(self, margins: Tensor, targets: Tensor, costs: Tensor) -> Curvature:
        with torch.enable_grad():
            margins = margins.detach().requires_grad_()
            (slopes,) = torch.autograd.grad(
                (costs * self(margins, targets)).sum(), margins, create_graph=True
            )
            (diagonal,) = torch.autograd.grad(slopes.sum(), margins)
        return Curvature(diagonal, diagonal.mul)

    def binary(self) -> "Loss":
        """The loss on one output that stands for two exclusive classes."""
        return self


@dataclass(frozen=True)
class Logistic(Loss):
    """-t log sigmoid(m) - (1 - t) log sigmoid(-m)"""

    dual = "logistic"

    def __call__(self, margins: Tensor, targets: Tensor) -> Tensor:
        return torch.nn.functional.binary_cross_entropy_with_logits(margins, targets, reduction="none")


@dataclass(frozen=True)
class Softmax(Loss):
    """-sum_k t_k log softmax(m)_k"""

    separable = False
    dual = "softmax"

    def __call__(self, margins: Tensor, targets: Tensor) -> Tensor:
        return -(targets * margins.log_softmax(1)).sum(1, keepdim=True)

    def curvature(self, margins: Tensor, targets: Tensor, costs: Tensor) -> Curvature:
        p = margins.softmax(1)
        weighted = costs * p
        return Curvature(weighted * (1 - p), lambda v: weighted * (v - (p * v).sum(1, keepdim=True)))

    def binary(self) -> Loss:
        return Logistic()
