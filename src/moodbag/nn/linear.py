"""What MaxEnt, the sigmoid head and the SVMs share: each minimises |W|^2 / 2 + c * loss."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.models.losses import Loss
from moodbag.models.model import check_c
from moodbag.models.objective import Objective, Problem
from moodbag.models.priors import Prior
from moodbag.models.votes import confidence, soft_targets
from moodbag.nn.datasets import BagDataset
from moodbag.nn.module import BagModule
from moodbag.solvers.settings import Exact, SolverSettings
from moodbag.solvers.solver import Solver

DEFAULT_C = 1.0  # what c="auto" is where there is no search


@dataclass(kw_only=True, eq=False)
class LinearModule(BagModule):
    """Without a loss of its own it is logistic: multinomial for max_label, one a label for presence.

    The solver finds the parameters theta of a `Prior`. Mostly they are the layer's weights themselves.
    """

    c: float | str | None = "auto"
    loss: Loss | None = None  # in place of the model's own
    solver: SolverSettings | None = None  # by default `Exact`
    blocks: list[str] | None = None  # of the features; by default all
    log_ratios: bool = False  # scale each feature by Naive Bayes' log-count ratio, as Wang and Manning do
    ratio_floor: float = 0.0  # the scale is then sqrt(r^2 + floor), so that no feature is silenced
    vote_shares: bool = False  # learn from all votes, not only from the task's answer
    sharpness: float = 1.0  # shares are raised to this power: 1 learns them, more leans to the task's answer

    usual_c: ClassVar[float] = 1.0  # where the search for c starts

    def __post_init__(self) -> None:
        check_c(self.c)
        if not isinstance(self.loss, Loss | None):
            raise MoodbagError(f"model.loss={self.loss} must be a moodbag.models.losses.Loss, by _target_.")
        super().__post_init__()
        self.base_weights: np.ndarray | None = None  # [features + 1, labels] of a model to continue from
        self._prior: Prior | None = None

    @property
    def tunes(self) -> bool:
        return bool(self.offsets) or self.c == "auto"

    def reads_context(self, block: str) -> bool:
        return not self.blocks or block in self.blocks

    def set_c(self, c: float) -> None:
        self.c = self.hparams["c"] = c

    def own_loss(self) -> Loss:
        return super().criterion()

    def criterion(self) -> Loss:
        loss = self.loss or self.own_loss()
        return loss.binary() if self._is_binary else loss

    def gives_vote_shares(self, task: Task, corpus: Corpus) -> bool:
        return self.vote_shares and task.exclusive and corpus.kind == "votes"

    def targets(self, corpus: Corpus) -> np.ndarray:
        soft = self.vote_shares and corpus.kind == "votes"
        targets = soft_targets(self.task, corpus, self.sharpness) if soft else super().targets(corpus)
        return targets[:, int(self._is_binary) :]

    def costs(self, corpus: Corpus) -> np.ndarray:
        soft = self.vote_shares and corpus.kind == "votes"
        return super().costs(corpus) * confidence(corpus) if soft else super().costs(corpus)

    def configure_optimizers(self) -> Solver:
        if self.c == "auto":
            self.set_c(DEFAULT_C)
        train, val = (
            self.solver_problem(self._train_set),
            self._val_set and self.solver_problem(self._val_set),
        )
        theta = self.bag.weight
        if not self._solves_for_weights:
            theta = torch.nn.Parameter(theta.new_zeros(train.matrix.width, theta.shape[1]))
        objective = Objective(self.criterion(), float(self.c))  # type: ignore[arg-type]
        return (self.solver or Exact()).optimizer(theta, objective, train, val or None, self.role)

    def after_step(self, solver: Solver) -> None:
        if not self._solves_for_weights:
            self.bag.weight.data = self.prior.table(self.finish(solver.table))
        if solver.stalled:
            self.role = replace(self.role, start=solver.solution(), stalled=True)
            self.trainer.optimizers = [self.configure_optimizers()]

    def finish(self, theta: Tensor) -> Tensor:
        """A last change to what the solver found."""
        return theta

    @property
    def prior(self) -> Prior:
        if self._prior is None:
            floor = self.ratio_floor if self.log_ratios else None
            problem = self.problem_of(self._train_set)
            self._prior = Prior.of(
                self.featurizer, problem.matrix, problem.targets, self.blocks, floor, self.base_weights
            )
        return self._prior

    def attach(self, train: BagDataset, val: BagDataset | None = None) -> None:
        super().attach(train, val)
        self._prior, self._solver_problems = None, dict[Problem, Problem]()

    def solver_problem(self, dataset: BagDataset | None) -> Problem:
        """These rows as the solver sees them, in theta."""
        if (problem := self.problem_of(dataset)) not in self._solver_problems:
            self._solver_problems[problem] = problem.under(self.prior)
        return self._solver_problems[problem]

    def square_norm(self, dataset: BagDataset) -> float:
        """The mean |x|^2 of these rows, as the solver sees them."""
        matrix = self.solver_problem(dataset).matrix
        ones = torch.ones(matrix.width, 1, dtype=torch.float32, device=matrix.device)
        return float(matrix.scores(ones, power=2).mean()) - 1

    @property
    def _solves_for_weights(self) -> bool:
        return (
            not self.prior.reshapes and self.prior.mean is None and type(self).finish is LinearModule.finish
        )

    @property
    def _is_binary(self) -> bool:
        return self.task.exclusive and len(self.labels) == 2
