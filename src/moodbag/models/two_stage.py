"""Subjective or objective first, then polarity."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from lightning.pytorch import LightningModule

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.source import Source
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.io.hints import NeedsOptions, as_override
from moodbag.models.model import Model, row_costs


@dataclass(kw_only=True)
class TwoStage(Model):
    """Both stages are models like `stage`. The first learns from the `first` data, if any is named."""

    stage: Model
    neutral: str | int = "neutral"
    first: Source | None = None
    objective: str | int = "objective"  # the class of the `first` data that stands for neutral

    needs = "max_label"

    def __post_init__(self) -> None:
        if not isinstance(self.stage, LightningModule):
            raise MoodbagError(f"model.stage={self.stage} must be a single model, by _target_.")
        if isinstance(self.class_weight, dict):  # neither stage has all the classes that it names
            self.stage = replace(self.stage, class_weight=None)

    def neutral_column(self, labels: tuple[str, ...]) -> int:
        column = _column(labels, self.neutral, "neutral")
        if len(labels) < 3:
            raise MoodbagError(f"model=two_stage needs two classes besides {self.neutral}. Use model=maxent.")
        return column

    def first_rows(self, corpus: Corpus, seed: int) -> Corpus:
        """Labelled objective or subjective."""
        if self.first is None:
            column, corpus = self.neutral_column(corpus.labels), self._weighted(corpus)
        else:
            try:
                splits = self.first.load(seed)
            except NeedsOptions as error:
                error.spell = partial(as_override, group="model.first")
                raise
            corpus = splits.train if splits.val is None else splits.train.join(splits.val)
            own_test = self.first.test or (self.first.named and self.first.named.test)
            if not own_test and self.first.train_size is None:  # nothing is tested on the rows split off
                corpus = corpus.join(splits.test)
            column = _column(corpus.labels, self.objective, "objective")
        objective = Task().winners(corpus) == column
        votes = np.column_stack([objective, ~objective]).astype(np.float32)
        return replace(corpus, labels=("objective", "subjective"), votes=votes, kind="label")

    def second_rows(self, corpus: Corpus) -> Corpus:
        """Without the neutral class."""
        column, truth = self.neutral_column(corpus.labels), Task("max_label").targets(corpus)
        labels = corpus.labels[:column] + corpus.labels[column + 1 :]
        polar = replace(
            self._weighted(corpus),
            labels=labels,
            votes=np.delete(truth, column, 1).astype(np.float32),
            kind="label",
        )
        return polar.take(np.flatnonzero(~truth[:, column]))

    def _weighted(self, corpus: Corpus) -> Corpus:
        """With each label's given weight on its rows."""
        if not isinstance(self.class_weight, dict):
            return corpus
        costs = row_costs(self.class_weight, Task("max_label"), corpus)
        return replace(corpus, weights=costs[:, 0].astype(np.float32))


def _column(labels: tuple[str, ...], name: str | int, key: str) -> int:
    folded = [label.casefold() for label in labels]
    if str(name).casefold() not in folded:
        raise MoodbagError(
            f'model=two_stage finds no class "{name}" among: {", ".join(labels)}. Name it with model.{key}=LABEL.'
        )
    return folded.index(str(name).casefold())
