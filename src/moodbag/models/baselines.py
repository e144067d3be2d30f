"""The rules that a learned model must beat, and the reactions paper's model of topics."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.resources.keywords import Keywords, Opinion
from moodbag.features.topics.proportions import Topics
from moodbag.models.data import Batch
from moodbag.models.model import Model, Setting
from moodbag.models.module import BagModule, ClosedForm
from moodbag.text.pipeline import TextPipeline


def majority_rule(truth: np.ndarray, exclusive: bool) -> np.ndarray:
    """bool [labels]: the commonest label, or each label that most rows have."""
    shares = truth.mean(0)
    return np.arange(len(shares)) == shares.argmax() if exclusive else shares > 0.5


def _priors(batch: Batch) -> Tensor:
    return (batch.targets * batch.costs).sum(0) / batch.costs.sum(0)


@dataclass(kw_only=True)
class Majority(Model):
    """No features: the bias is each label's log share of the rows, or its log odds."""

    selects = False

    def features(self, featurizer: Featurizer) -> Featurizer:
        return Featurizer()

    def module(self, setting: Setting) -> BagModule:
        link = torch.log if setting.task.exclusive else torch.logit
        return ClosedForm(lambda batch: link(_priors(batch).clamp(1e-7, 1 - 1e-7)))


@dataclass(kw_only=True)
class Keyword(Model):
    """Positive words less negative words. A tie is neutral if there is a third class, else positive."""

    positive_words: str | None = None
    negative_words: str | None = None
    positive: str | int | None = None
    negative: str | int | None = None

    needs = "max_label"
    selects = False
    _NAMES: ClassVar = {"positive": ("positive", "pos"), "negative": ("negative", "neg")}

    def features(self, featurizer: Featurizer) -> Featurizer:
        keywords = Keywords(Opinion(self.positive_words, self.negative_words))
        return Featurizer(TextPipeline(html=featurizer.text.html), {"keywords": keywords})

    def module(self, setting: Setting) -> BagModule:
        positive, negative = (self._column(side, setting.labels) for side in self._NAMES)
        if positive == negative:
            raise MoodbagError("model.positive and model.negative must name two different classes.")
        return ClosedForm(partial(self._table, positive=positive, negative=negative))

    def _column(self, side: str, labels: tuple[str, ...]) -> int:
        given = getattr(self, side)
        for column, label in enumerate(labels):
            if label.lower() in (self._NAMES[side] if given is None else [str(given).lower()]):
                return column
        raise MoodbagError(
            f"model=keyword needs a {side} class, and the labels are: {', '.join(labels)}. "
            f"Name one with model.{side}=LABEL."
        )

    @staticmethod
    def _table(batch: Batch, positive: int, negative: int) -> Tensor:
        table = batch.targets.new_zeros(3, batch.targets.shape[1])
        table[0, positive] = table[1, negative] = 1
        table[0, negative] = table[1, positive] = -1
        others = _priors(batch)
        others[[positive, negative]] = 0
        table[2, others.argmax() if others.any() else positive] = 0.5
        return table


@dataclass(kw_only=True)
class TopicVotes(Model):
    """p(vote) = sum over topics of p(vote | topic) p(topic), by least squares on the one-hot max label."""

    needs = "max_label"
    selects = False
    gives_shares = True

    def features(self, featurizer: Featurizer) -> Featurizer:
        topics = featurizer.of_kind(Topics) or [Topics()]
        return replace(featurizer, blocks={"topics": topics[0]})

    def module(self, setting: Setting) -> BagModule:
        return ClosedForm(self._table)

    @staticmethod
    def _table(batch: Batch) -> Tensor:
        """Proportions sum to one, so the prior can move into the bias, where a text without topics finds it."""
        matrix, prior = batch.matrix, _priors(batch)
        columns = matrix.scores(torch.eye(matrix.width, matrix.width - 1).to(prior))
        root = batch.costs.sqrt()
        problem = ((columns * root).cpu().double(), ((batch.targets - prior) * root).cpu().double())
        return torch.cat([torch.linalg.lstsq(*problem, driver="gelsd").solution.to(prior), prior[None]])
