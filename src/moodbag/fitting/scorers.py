"""From learners to one scorer: a table, a blend merged into one table, or two tables in a row."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split, held_out_splits
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.fitting.checkpoints import Checkpoints
from moodbag.fitting.datasets import Datasets
from moodbag.fitting.fit_cache import FitCache
from moodbag.fitting.learner import MIN_HELD_ROWS, Learner, Trial
from moodbag.fitting.monitor import Monitor
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.team import Team
from moodbag.models.blend import Blend
from moodbag.models.model import Model
from moodbag.models.two_stage import TwoStage
from moodbag.scoring.calibration import blend_weights
from moodbag.scoring.table import Cascade, Table

MIN_SHARE = 0.02  # of a blend; a member with less is not refitted


@dataclass(frozen=True, eq=False)
class Learned:
    scorer: Table | Cascade
    margins: np.ndarray | None  # of all rows, by the final scorer
    held_margins: np.ndarray | None  # of each split's held rows in turn
    notes: list[str]
    c: float | None = None
    path: list[tuple[float, float]] = field(default_factory=list)  # each c tried, with its held-out metric


def check_classes(task: Task, corpus: Corpus) -> None:
    truth = task.targets(corpus)
    if (truth == truth[:1]).all():
        same = ", ".join(np.array(corpus.labels)[truth[:1].any(0)]) or "no label"
        fix = "Raise task.min_share, or add" if corpus.kind == "votes" and not task.exclusive else "Add"
        raise MoodbagError(
            f"All {len(corpus):,} training rows have the same answer ({same}), and a model needs at least two "
            f"classes. {fix} rows of another class."
        )


@dataclass(frozen=True)
class Trainer:
    """The recipe's task is resolved, and every row of a corpus is usable for it."""

    recipe: Recipe
    cache: FitCache
    monitor: Monitor
    team: Team
    checkpoints: Checkpoints
    scores_rows: bool  # whether the margins of all rows are wanted

    def learn(self, corpus: Corpus, splits: list[Split]) -> Learned:
        model = self.recipe.model
        if isinstance(model, TwoStage):
            return self._two_stage(model, corpus, splits)
        if isinstance(model, Blend):
            return self._blend(model, corpus, splits)
        return self._single(model, corpus, splits)

    def _datasets(self, model: Model | Blend, corpus: Corpus, splits: list[Split]) -> Datasets:
        self.monitor.show("Features")
        recipe = self.recipe
        selection = recipe.selection if model.selects else None
        featurizer = model.features(recipe.featurizer)
        return Datasets(recipe, corpus, featurizer, selection, splits, self.cache, self.team)

    def _single(self, model: Model, corpus: Corpus, splits: list[Split]) -> Learned:
        data = self._datasets(model, corpus, splits)
        learner = Learner(self.recipe, model, data, self.monitor, self.checkpoints)
        best = learner.ascend() if splits else None
        learned = self._finished(data, learner.refit(best), best.margins if best else None, learner.notes)
        return _with_c(learned, learner, best)

    def _blend(self, blend: Blend, corpus: Corpus, splits: list[Split]) -> Learned:
        data = self._datasets(blend, corpus, splits)
        members = blend.members_for(self.recipe.task, corpus)
        learners = [
            Learner(self.recipe, model, data, self.monitor, self.checkpoints, name)
            for name, model in members.items()
        ]
        trials = [learner.climb() if splits else None for learner in learners]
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
        table = sum(weight * learner.refit(trial) for learner, trial, weight in kept)
        said = ", ".join(
            f"{w:.2g} x {learner.name}" + (f" (c={t.c:g})" if t and t.c else "") for learner, t, w in kept
        )
        notes = [
            f"The blend is {said}.",
            *dict.fromkeys(note for learner in learners for note in learner.notes),
        ]
        margins = np.tensordot(weights.astype(np.float32), held, 1) if held else None
        learned = self._finished(data, np.asarray(table), margins, notes)
        penalised = [pair for pair in zip(learners, trials, strict=True) if pair[0].candidates[0] is not None]
        return _with_c(learned, *penalised[0]) if len(penalised) == 1 else learned

    def _two_stage(self, model: TwoStage, corpus: Corpus, splits: list[Split]) -> Learned:
        """Each stage tunes its own c. Cascades with those, fitted without the held rows, give held-out margins."""
        seed, neutral = self.recipe.seed, model.neutral_column(corpus.labels)

        def learn(rows: Corpus, c: float | None = None) -> Learned:
            check_classes(self.recipe.task, rows)
            stage = model.stage if c is None else model.stage.at(c)
            splits = held_out_splits(rows, seed, False) if stage.tunes else []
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
        self, data: Datasets, weights: np.ndarray, held_margins: np.ndarray | None, notes: list[str]
    ) -> Learned:
        margins = None
        if self.scores_rows:
            margins = (
                data.everything.matrix(data.device)
                .scores(torch.from_numpy(weights).to(data.device))
                .cpu()
                .numpy()
            )
        return Learned(
            Table(data.everything.featurizer, weights), margins, held_margins, data.notes() + notes
        )


def _with_c(learned: Learned, learner: Learner, best: Trial | None) -> Learned:
    path = [(trial.c, trial.figure) for trial in learner.trials if trial.c is not None]
    return replace(learned, c=best.c if best else learner.candidates[0], path=path)
