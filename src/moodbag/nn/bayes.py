"""Multinomial Naive Bayes, as a log-linear model."""

from dataclasses import dataclass

import torch
from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.models.model import is_positive
from moodbag.models.objective import Problem
from moodbag.nn.module import ClosedFormModule


@dataclass(kw_only=True, eq=False)
class NaiveBayes(ClosedFormModule):
    """W[f, k] = log((n_fk + alpha) / (n_k + alpha F)); the bias is log P(k).

    For presence, each label gets the log odds of such a model of its rows against the rest.
    In a blend, the features may include an encoder's. They are not counts, so they are left out, with zero weights.
    """

    alpha: float = 1.0

    def __post_init__(self) -> None:
        if not is_positive(self.alpha):
            raise MoodbagError(f"model.alpha={self.alpha} must be a number above zero, such as 1.")
        super().__post_init__()

    def formula(self, problem: Problem) -> Tensor:
        context = self.featurizer.context_columns

        def log_probabilities(members: Tensor) -> Tensor:
            counts = problem.matrix.transposed_once(members * problem.costs)  # n_fk, then the texts
            smoothed = counts[:-1].clamp(min=0) + self.alpha  # a user's block may have values below zero
            smoothed[context] = 0
            prior = (counts[-1:] / problem.costs.sum(0)).clamp(min=1e-12)
            return torch.cat([smoothed / smoothed.sum(0), prior]).log_()

        inside = log_probabilities(problem.targets)
        weights = inside if self.task.exclusive else inside - log_probabilities(1 - problem.targets)
        weights[context] = 0  # in place of log 0
        return weights
