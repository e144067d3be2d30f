"""The models that minimise |W|^2 / 2 + c * loss: MaxEnt, the sigmoid head, the SVM and NBSVM."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.nested import NestedBlock
from moodbag.models.data import Batch
from moodbag.models.losses import Hinge, Logistic, Loss, Softmax, SquaredHinge
from moodbag.models.model import Model, Setting, is_positive
from moodbag.models.module import BagModule, Objective
from moodbag.models.prior import Piece, Prior

PATH = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
HALF_CONFIDENT = 10  # votes, at which a row's shares count half


@dataclass(kw_only=True)
class Linear(Model):
    """Without a loss of its own it is logistic: multinomial for max_label, one a label for presence."""

    c: float | str | None = "auto"
    loss: Loss | None = None
    blocks: list[str] | None = None  # of the features; by default all
    log_ratios: bool = False  # scale each feature by Naive Bayes' log-count ratio, as Wang and Manning do
    vote_shares: bool = False  # learn from all votes, each row counting votes / (votes + HALF_CONFIDENT)
    ratio_floor: float = 0.0  # the scale is then sqrt(r^2 + floor), so that no feature is silenced
    sharpness: float = 1.0  # shares are raised to this power: 1 learns them, more leans to the task's answer

    def __post_init__(self) -> None:
        if self.c != "auto" and not is_positive(self.c):
            raise MoodbagError(f"model.c={self.c} must be a number above zero, such as 0.3, or auto.")
        if not isinstance(self.loss, Loss | None):
            raise MoodbagError(f"model.loss={self.loss} must be a moodbag.models.losses.Loss, by _target_.")

    def path(self) -> tuple[float | None, ...]:
        return (float(self.c),) if isinstance(self.c, int | float) else PATH

    def gives_vote_shares(self, task: Task, corpus: Corpus) -> bool:
        return self.vote_shares and task.exclusive and corpus.kind == "votes"

    def targets(self, task: Task, corpus: Corpus) -> np.ndarray:
        targets = task.targets(corpus)
        if self.vote_shares and corpus.kind == "votes":
            totals = corpus.votes.sum(1, keepdims=True)
            targets = corpus.shares()
            if task.exclusive:
                targets = targets**self.sharpness / (targets**self.sharpness).sum(1, keepdims=True)
            else:
                least = np.maximum(task.min_share, task.min_votes / np.maximum(totals, 1))
                targets = targets**self.sharpness / (targets**self.sharpness + least**self.sharpness)
        return targets[:, int(_is_binary(task, corpus.labels)) :]

    def costs(self, task: Task, corpus: Corpus) -> np.ndarray:
        costs = super().costs(task, corpus)
        if self.vote_shares and corpus.kind == "votes":
            totals = corpus.votes.sum(1, keepdims=True)
            costs = costs * totals / (totals + HALF_CONFIDENT)
        return costs

    def prior(self, setting: Setting, featurizer: Featurizer, batch: Batch) -> Prior | None:
        blocks, device = featurizer.columns, batch.matrix.device
        if unknown := set(self.blocks or ()) - set(featurizer.blocks):
            raise MoodbagError(
                f"The model asks for the block {min(unknown)}, and the features have: "
                f"{', '.join(featurizer.blocks)}. Choose features that have it, such as unigram_bigram."
            )
        wanted = [id(featurizer.blocks[name]) for name in self.blocks or featurizer.blocks]
        bases = [block.basis() if isinstance(block, NestedBlock) else None for block in blocks]
        counts = (
            self._counts(batch).split([*(block.width for block in blocks), 1]) if self.log_ratios else None
        )
        pieces = []
        for index, (block, basis) in enumerate(zip(blocks, bases, strict=True)):
            if id(block) not in wanted:
                basis = np.empty((block.width, 0), np.float32)
            if basis is not None:
                pieces.append(Piece(block.width, basis=torch.from_numpy(basis).to(device)))
            else:
                pieces.append(Piece(block.width, scale=counts and self._ratios(counts[index])))
        return Prior([*pieces, Piece(1)], None if setting.base is None else self._mean(setting, batch))

    def module(self, setting: Setting) -> BagModule:
        assert setting.c is not None and setting.batch is not None
        loss = self.loss or (Softmax() if setting.task.exclusive else Logistic())
        objective = Objective(loss.binary() if _is_binary(setting.task, setting.labels) else loss, setting.c)
        return setting.solver.module(objective, setting.start, setting.seed, setting.final, setting.batch)

    @staticmethod
    def _counts(batch: Batch) -> Tensor:
        """The rows with each feature: inside each output's class, then outside it."""
        return batch.matrix.transposed(torch.cat([batch.targets, 1 - batch.targets], 1), power=0)

    def _ratios(self, counts: Tensor) -> Tensor:
        """r = log((p / |p|) / (q / |q|)), with one added to each count."""
        smoothed = counts + 1
        inside, outside = (smoothed / smoothed.sum(0)).log_().chunk(2, 1)
        ratios = inside - outside
        return (ratios.square() + self.ratio_floor).sqrt() if self.ratio_floor else ratios

    @staticmethod
    def _mean(setting: Setting, batch: Batch) -> Tensor:
        """The saved weights, then zeros for the new words, then the saved bias."""
        saved = torch.tensor(setting.base, device=batch.matrix.device)
        if batch.targets.shape[1] < saved.shape[1]:
            saved = saved[:, 1:] - saved[:, :1]
        return torch.cat(
            [saved[:-1], saved.new_zeros(batch.matrix.width - len(saved), saved.shape[1]), saved[-1:]]
        )


def _is_binary(task: Task, labels: tuple[str, ...]) -> bool:
    return task.exclusive and len(labels) == 2


@dataclass(kw_only=True)
class MaxEnt(Linear):
    """Multinomial logistic regression with a Gaussian prior of variance c = sigma^2."""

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

    needs = "presence"


@dataclass(kw_only=True)
class Svm(Linear):
    """One SVM a label, against the rest. `from_presence` finds the max label by the presence SVMs' margins."""

    loss: Loss | None = field(default_factory=Hinge)
    squared: bool = False
    from_presence: bool = False

    def __post_init__(self) -> None:
        if self.squared:
            self.loss = SquaredHinge()
        super().__post_init__()

    def targets(self, task: Task, corpus: Corpus) -> np.ndarray:
        return task.present(corpus) if self.from_presence else super().targets(task, corpus)


@dataclass(kw_only=True)
class NbSvm(Linear):
    """Wang and Manning (2012): a squared-hinge SVM on r * x, then w = (1 - beta) mean |w| + beta w."""

    loss: Loss | None = field(default_factory=SquaredHinge)
    log_ratios: bool = True
    beta: float = 0.25

    def __post_init__(self) -> None:
        if not is_positive(self.beta) or self.beta > 1:
            raise MoodbagError(f"model.beta={self.beta} must be above 0 and at most 1.")
        super().__post_init__()

    def finish(self, theta: Tensor, prior: Prior | None) -> Tensor:
        if prior is None:
            return theta
        pairs = zip(prior.pieces, theta.split([piece.parameters for piece in prior.pieces]), strict=True)
        return torch.cat(
            [
                self.beta * w + (0 if piece.scale is None else (1 - self.beta) * w.abs().mean(0))
                for piece, w in pairs
            ]
        )
