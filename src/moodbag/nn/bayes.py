"""Multinomial Naive Bayes, as a log-linear model."""

from dataclasses import dataclass

from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.matrices.operator import column_sums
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
            table = problem.matrix.transposed_once(members * problem.costs)  # n_fk, then the texts
            counts = table[:-1].clamp_(min=0).add_(self.alpha)  # a user's block may have values below zero
            counts[context] = 0
            counts /= column_sums(counts)
            table[-1] = (table[-1] / problem.costs.sum(0)).clamp(min=1e-12)
            return table.log_()

        weights = log_probabilities(problem.targets)
        if not self.task.exclusive:
            weights -= log_probabilities(1 - problem.targets)
        weights[context] = 0  # in place of log 0
        return weights
