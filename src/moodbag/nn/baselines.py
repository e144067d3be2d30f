"""The rules that a learned model must beat, and the reactions paper's model of topics."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.resources.keywords import Keywords, Opinion
from moodbag.features.topics.proportions import Topics
from moodbag.models.objective import Problem
from moodbag.nn.module import ClosedFormModule
from moodbag.text.pipeline import TextPipeline


def _class_shares(problem: Problem) -> Tensor:
    return (problem.targets * problem.costs).sum(0) / problem.costs.sum(0)


@dataclass(kw_only=True, eq=False)
class Majority(ClosedFormModule):
    """No features: the bias is each label's log share of the rows, or its log odds."""

    selects = False

    def features(self, featurizer: Featurizer) -> Featurizer:
        return Featurizer()

    def formula(self, problem: Problem) -> Tensor:
        shares = _class_shares(problem).clamp(1e-7, 1 - 1e-7)
        return shares.log() if self.task.exclusive else shares.logit()


@dataclass(kw_only=True, eq=False)
class Keyword(ClosedFormModule):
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

    def formula(self, problem: Problem) -> Tensor:
        positive, negative = map(self._column, self._NAMES)
        if positive == negative:
            raise MoodbagError("model.positive and model.negative must name two different classes.")
        table = problem.targets.new_zeros(3, len(self.labels))
        table[0, positive] = table[1, negative] = 1
        table[0, negative] = table[1, positive] = -1
        others = _class_shares(problem)
        others[[positive, negative]] = 0
        table[2, others.argmax() if others.any() else positive] = 0.5
        return table

    def _column(self, side: str) -> int:
        given = getattr(self, side)
        for column, label in enumerate(self.labels):
            if label.lower() in (self._NAMES[side] if given is None else [str(given).lower()]):
                return column
        raise MoodbagError(
            f"model=keyword needs a {side} class, and the labels are: {', '.join(self.labels)}. "
            f"Name one with model.{side}=LABEL."
        )


@dataclass(kw_only=True, eq=False)
class TopicVotes(ClosedFormModule):
    """p(vote) = sum over topics of p(vote | topic) p(topic), by least squares on the one-hot max label."""

    needs = "max_label"
    selects = False
    gives_shares = True

    def features(self, featurizer: Featurizer) -> Featurizer:
        topics = featurizer.of_kind(Topics) or [Topics()]
        return replace(featurizer, blocks={"topics": topics[0]})

    def formula(self, problem: Problem) -> Tensor:
        """Proportions sum to one, so the class shares can be the bias, which a text without topics then gets."""
        matrix, shares = problem.matrix, _class_shares(problem)
        proportions = matrix.scores(torch.eye(matrix.width, matrix.width - 1).to(shares))
        root = problem.costs.sqrt()
        system = ((proportions * root).cpu().double(), ((problem.targets - shares) * root).cpu().double())
        return torch.cat([torch.linalg.lstsq(*system, driver="gelsd").solution.to(shares), shares[None]])
