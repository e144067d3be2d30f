"""Multinomial Naive Bayes, as a log-linear model."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.models.data import Batch
from moodbag.models.model import Model, Setting, is_positive
from moodbag.models.module import BagModule, ClosedForm


@dataclass(kw_only=True)
class NaiveBayes(Model):
    """W[f, k] = log((n_fk + alpha) / (n_k + alpha F)); the bias is log P(k).

    For presence, each label gets the log odds of such a model of its rows against the rest.
    """

    alpha: float = 1.0

    def __post_init__(self) -> None:
        if not is_positive(self.alpha):
            raise MoodbagError(f"model.alpha={self.alpha} must be a number above zero, such as 1.")

    def module(self, setting: Setting) -> BagModule:
        return ClosedForm(partial(self.table, exclusive=setting.task.exclusive))

    def table(self, batch: Batch, exclusive: bool) -> Tensor:
        inside = self._logs(batch, batch.targets)
        return inside if exclusive else inside - self._logs(batch, 1 - batch.targets)

    def _logs(self, batch: Batch, members: Tensor) -> Tensor:
        counts = batch.matrix.transposed(members * batch.costs)
        features = counts[:-1].clamp(min=0) + self.alpha  # a user's block may have values below zero
        prior = (counts[-1:] / batch.costs.sum(0)).clamp(min=1e-12)
        return torch.cat([features / features.sum(0), prior]).log_()
