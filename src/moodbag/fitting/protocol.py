"""The one fit protocol: held-out margins choose c and the calibration, then the model is refitted on all rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from lightning.pytorch.loggers import Logger

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import folds, split_off
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.evaluation.scored import Scored
from moodbag.fitting.learner import MIN_HELD_ROWS, Learned, Learner, Split
from moodbag.fitting.memo import Memo
from moodbag.fitting.monitor import Monitor
from moodbag.fitting.recipe import Recipe
from moodbag.models.calibration import Link
from moodbag.models.model import Model
from moodbag.models.table import Cascade, Table
from moodbag.models.two_stage import TwoStage
from moodbag.predictor import Predictor

SMALL = 5_000  # rows; below this, margins are held out by folds
FOLDS = 5
HELD_ROWS = (1_500, 20_000)  # a tenth of the rows, but within these


@dataclass(frozen=True, eq=False)
class Fit:
    predictor: Predictor
    task: Task
    corpus: Corpus  # the rows of the final fit: training, then validation
    margins: np.ndarray
    held_rows: np.ndarray
    held_margins: np.ndarray | None
    c: float | None
    path: list[tuple[float, float]]  # each c tried, with its held-out metric
    notes: list[str]

    @cached_property
    def train(self) -> Scored:
        return _scored(self.predictor, self.task, self.corpus, self.margins)

    @cached_property
    def held_out(self) -> Scored | None:
        if self.held_margins is None:
            return None
        return _scored(self.predictor, self.task, self.corpus.take(self.held_rows), self.held_margins)


def fit(
    recipe: Recipe,
    train: Corpus,
    val: Corpus | None = None,
    *,
    validate: bool = False,
    memo: Memo | None = None,
    logger: Logger | None = None,
    progress: bool = False,
) -> Fit:
    """Rows are held out if c or the calibration needs them, or with `validate`. Else it is a single solve."""
    model, memo = recipe.model, memo or Memo(capacity=0)
    task = recipe.task.resolve(train, model.needs)
    recipe = replace(recipe, task=task)
    corpus, notes = task.usable(train)
    _check_classes(task, corpus)
    splits: list[Split] = []
    if val is not None and len(val):
        size, corpus = len(corpus), corpus.join(task.usable(val)[0])
        splits = [(np.arange(size), np.arange(size, len(corpus)))]
    elif validate or recipe.calibrate or (isinstance(model, Model) and len(model.path()) > 1):
        splits = _splits(corpus, recipe.seed, validate)
    held_rows = np.concatenate([np.empty(0, int), *(held for _, held in splits)])
    scorer: Table | Cascade
    with Monitor(logger, progress) as monitor:
        if isinstance(model, TwoStage):
            scorer, learned = _two_stage(recipe, model, corpus, splits, memo, monitor)
        else:
            learned = Learner(recipe, model, corpus, memo, monitor).learn(splits)
            scorer = learned.table
    link = Link(task.exclusive, isinstance(model, Model) and model.gives_shares)
    notes += learned.notes
    if recipe.calibrate and learned.held_margins is not None and len(held_rows) >= MIN_HELD_ROWS:
        weights = None if corpus.weights is None else corpus.weights[held_rows]
        link.fit(learned.held_margins, task.targets(corpus)[held_rows], weights)
    elif recipe.calibrate:
        notes.append("Too few rows to calibrate: the probabilities are only a ranking.")
    predictor = Predictor(scorer, link, list(corpus.labels))
    return Fit(
        predictor,
        task,
        corpus,
        learned.margins,
        held_rows,
        learned.held_margins,
        learned.c,
        learned.path,
        notes,
    )


def score(predictor: Predictor, task: Task, corpus: Corpus) -> Scored:
    corpus = task.usable(corpus)[0]
    return _scored(predictor, task, corpus, predictor.margins(corpus.texts, corpus.queries))


def _scored(predictor: Predictor, task: Task, corpus: Corpus, margins: np.ndarray) -> Scored:
    decided, probabilities = predictor.decide(margins), predictor.probabilities(margins)
    return Scored(corpus, task.targets(corpus), decided, probabilities, task.exclusive)


def _check_classes(task: Task, corpus: Corpus) -> None:
    truth = task.targets(corpus)
    if (truth == truth[:1]).all():
        same = ", ".join(np.array(corpus.labels)[truth[:1].any(0)]) or "no label"
        fix = "Raise task.min_share, or add" if corpus.kind == "votes" and not task.exclusive else "Add"
        raise MoodbagError(
            f"All {len(corpus):,} training rows have the same answer ({same}), and a model needs at least two "
            f"classes. {fix} rows of another class."
        )


def _splits(corpus: Corpus, seed: int, required: bool) -> list[Split]:
    try:
        if len(corpus) < SMALL:
            return folds(corpus, FOLDS, seed)
        return [split_off(corpus, float(np.clip(len(corpus) / 10, *HELD_ROWS) / len(corpus)), seed)]
    except MoodbagError:
        if required:
            raise
        return []


def _two_stage(
    recipe: Recipe, model: TwoStage, corpus: Corpus, splits: list[Split], memo: Memo, monitor: Monitor
) -> tuple[Cascade, Learned]:
    """Each stage tunes its own c. Cascades with those, fitted without the held rows, give the held-out margins."""
    neutral = model.neutral_column(corpus.labels)

    def learn(rows: Corpus, c: float | None = None) -> Learned:
        _check_classes(recipe.task, rows)
        stage = model.stage if c is None else model.stage.at(c)
        inner = _splits(rows, recipe.seed, False) if len(stage.path()) > 1 else []
        return Learner(recipe, stage, rows, memo, monitor).learn(inner)

    first, second = learn(model.first_rows(corpus, recipe.seed)), learn(model.second_rows(corpus))
    held = []
    for rows, held_rows in splits:
        part, others = corpus.take(rows), corpus.take(held_rows)
        gate = first if model.first else learn(model.first_rows(part, recipe.seed), first.c)
        cascade = Cascade(gate.table, learn(model.second_rows(part), second.c).table, neutral)
        held.append(cascade.margins(others.texts, others.queries))
    cascade = Cascade(first.table, second.table, neutral)
    notes = list(dict.fromkeys(first.notes + second.notes))
    if first.c is not None:
        notes.append(f"The first stage has c={first.c:g}, the second c={second.c:g}.")
    margins = cascade.margins(corpus.texts, corpus.queries)
    return cascade, Learned(second.table, margins, np.concatenate(held) if held else None, None, [], notes)
