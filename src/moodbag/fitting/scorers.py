"""From learners to one scorer: a table, a blend merged into one table, or two tables in a row."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import iadd, imul
from typing import NamedTuple

import numpy as np
import torch

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split, has_rare_class, held_out_splits
from moodbag.errors import MoodbagError
from moodbag.fitting.folds import Folds
from moodbag.fitting.learner import Learner, Trial
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.runner import Runner
from moodbag.fitting.slicing import learner_for
from moodbag.models.blend import Blend
from moodbag.models.model import MIN_HELD_ROWS, Model
from moodbag.models.two_stage import TwoStage
from moodbag.nn import BagModule
from moodbag.nn.datasets import ALL_ROWS
from moodbag.scoring.calibration import blend_weights
from moodbag.scoring.compression import drop_negligible
from moodbag.scoring.table import Cascade, Table

MIN_SHARE = 0.02  # of a blend; a member with less is not refitted


class Member(NamedTuple):
    """A table is the sum of its members' tables, each times its weight."""

    model: BagModule  # not fitted
    c: float | None
    weight: float


@dataclass(frozen=True, eq=False)
class Learned:
    scorer: Table | Cascade
    margins: np.ndarray | None  # of all rows, by the final scorer
    held_margins: np.ndarray | None  # of each split's held rows in turn
    notes: list[str]
    c: float | None = None
    path: list[tuple[float, float]] = field(default_factory=list)
    path_measure: str = ""
    members: list[Member] = field(default_factory=list)  # none for two stages
    timed_out: bool = False

    def shifted(self, offsets: np.ndarray) -> "Learned":
        """With these offsets in its table's bias. The table changes in place, since it may be most of the memory."""
        assert isinstance(self.scorer, Table) and self.held_margins is not None
        margins = None if self.margins is None else self.margins + offsets
        self.scorer.weights[-1] += offsets
        return replace(self, margins=margins, held_margins=self.held_margins + offsets)


@dataclass(frozen=True)
class ScorerFitter:
    """The recipe is resolved, and every row of a corpus is usable for its task."""

    recipe: Recipe
    runner: Runner
    scores_rows: bool  # whether the margins of all rows are wanted

    def learn(self, corpus: Corpus, splits: list[Split]) -> Learned:
        model = self.recipe.model
        if isinstance(model, TwoStage):
            return self._two_stage(model, corpus, splits)
        if isinstance(model, Blend):
            return self._blend(model, corpus, splits)
        return self._single(model, corpus, splits)

    def _folds(self, model: Model, corpus: Corpus, splits: list[Split]) -> Folds:
        self.runner.show("Features")
        recipe = self.recipe
        selection = recipe.selection if model.selects else None
        featurizer = model.features(recipe.featurizer)
        return Folds(recipe, corpus, featurizer, selection, splits, self.runner.cache, self.runner.processes)

    def _single(self, model: Model, corpus: Corpus, splits: list[Split]) -> Learned:
        data = self._folds(model, corpus, splits)
        learner = learner_for(self.recipe, _module(model), data, self.runner)
        # A few rows of a class hardly move the accuracy, and make the other metrics jump.
        by_log_loss = len(splits) > 1 and has_rare_class(corpus)
        search = learner.search_by_log_loss if by_log_loss else learner.search_by_metric
        with data.preparing_refit():
            best = search() if splits else None
        learned = self._finished(data, learner.refit(best), best.margins if best else None, learner.notes)
        return _with_c(replace(learned, members=[_member(learner, best, 1)]), learner, best)

    def _blend(self, blend: Blend, corpus: Corpus, splits: list[Split]) -> Learned:
        data = self._folds(blend, corpus, splits)
        members = blend.members_for(self.recipe.task, corpus)
        learners = [
            learner_for(self.recipe, _module(model), data, self.runner, name)
            for name, model in members.items()
        ]
        with data.preparing_refit():
            trials = [learner.search_by_log_loss() if splits else None for learner in learners]
        held = [trial.margins for trial in trials if trial]
        weights = np.full(len(learners), 1 / len(learners))
        if blend.weighted and len(data.held_rows) >= MIN_HELD_ROWS:
            truth = data.truth[data.held_rows]
            if blend.gives_vote_shares(self.recipe.task, corpus):
                truth = corpus.take(data.held_rows).shares()
            weights = blend_weights(held, truth, self.recipe.task.exclusive)[0]
            spreads = weights * [np.abs(margins).mean() + 1e-9 for margins in held]
            weights[spreads < MIN_SHARE * spreads.sum()] = 0
        kept = [
            (learner, trial, float(w))
            for learner, trial, w in zip(learners, trials, weights, strict=True)
            if w
        ]
        # In place, since with many labels one table is most of the memory.
        table = reduce(iadd, (imul(learner.refit(trial), weight) for learner, trial, weight in kept))
        said = ", ".join(
            f"{w:.2g} x {learner.name}" + (f" (c={t.c:g})" if t and t.c else "") for learner, t, w in kept
        )
        notes = [f"The blend is {said}.", *(note for learner in learners for note in learner.notes)]
        margins = np.tensordot(weights.astype(np.float32), held, 1) if held else None
        learned = self._finished(data, table, margins, notes)
        learned = replace(learned, members=[_member(*each) for each in kept])
        penalised = [pair for pair in zip(learners, trials, strict=True) if pair[0].candidates[0] is not None]
        return _with_c(learned, *penalised[0]) if len(penalised) == 1 else learned

    def _two_stage(self, model: TwoStage, corpus: Corpus, splits: list[Split]) -> Learned:
        """Each stage tunes its own c. For held-out margins, both are fitted again at that c without the held rows."""
        seed, neutral = self.recipe.seed, model.neutral_column(corpus.labels)

        def learn(rows: Corpus, c: float | None = None) -> Learned:
            self.recipe.task.check_classes(rows)
            stage = model.stage if c is None else replace(model.stage, c=c)
            splits = held_out_splits(rows, seed) if stage.tunes else []
            return replace(self, scores_rows=False)._single(stage, rows, splits)

        def cascade(first: Learned, second: Learned) -> Cascade:
            assert isinstance(first.scorer, Table) and isinstance(second.scorer, Table)
            return Cascade(first.scorer, second.scorer, neutral)

        first, second = learn(model.first_rows(corpus, seed)), learn(model.second_rows(corpus))
        held = []
        for rows, held_rows in splits:
            part, others = corpus.take(rows), corpus.take(held_rows)
            gate = first if model.first else learn(model.first_rows(part, seed), first.c)
            held.append(
                cascade(gate, learn(model.second_rows(part), second.c)).margins(others.texts, others.queries)
            )
        notes = list(dict.fromkeys(first.notes + second.notes))
        if first.c is not None:
            notes.append(f"The first stage has c={first.c:g}, the second c={second.c:g}.")
        whole = cascade(first, second)
        margins = whole.margins(corpus.texts, corpus.queries) if self.scores_rows else None
        return Learned(whole, margins, np.concatenate(held) if held else None, notes)

    def _finished(
        self, data: Folds, weights: np.ndarray, held_margins: np.ndarray | None, notes: list[str]
    ) -> Learned:
        table, margins = Table(data.everything.featurizer, weights), None
        drop_negligible(table, self.recipe.task.exclusive)
        if self.scores_rows:
            margins = (
                data.everything[ALL_ROWS]
                .matrix.scores(torch.from_numpy(weights).to(data.device))
                .cpu()
                .numpy()
            )
        notes = data.notes() + list(dict.fromkeys(notes))
        return Learned(table, margins, held_margins, notes)


def _member(learner: Learner, best: Trial | None, weight: float) -> Member:
    return Member(learner.model, best.c if best else learner.candidates[0], weight)


def _with_c(learned: Learned, learner: Learner, best: Trial | None) -> Learned:
    c = _member(learner, best, 1).c
    return replace(learned, c=c, path=learner.path, path_measure=learner.path_measure)


def _module(model: Model) -> BagModule:
    if not isinstance(model, BagModule):
        raise MoodbagError(f"A {type(model).__name__} cannot be a member of a blend. Name a single model.")
    return model
