"""The one fit protocol: held-out margins choose c and the calibration, then the model is refitted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from lightning.pytorch.loggers import Logger

from moodbag._native.threads import own_threads
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split, held_out_splits
from moodbag.corpus.tasks import Task
from moodbag.evaluation.scored import Scored
from moodbag.fitting.cache import provenance
from moodbag.fitting.checkpoints import Checkpoints
from moodbag.fitting.fit_cache import FitCache
from moodbag.fitting.learner import MIN_HELD_ROWS
from moodbag.fitting.monitor import Monitor
from moodbag.fitting.offsets import tuned_offsets
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.scorers import Learned, Trainer, check_classes
from moodbag.fitting.team import Team, gathered
from moodbag.scoring.calibration import Link
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.table import Table


@dataclass(frozen=True, eq=False)
class Fit:
    predictor: Predictor
    task: Task
    corpus: Corpus  # the rows of the final fit: training, then validation
    margins: np.ndarray | None  # with `validate`
    held_rows: np.ndarray
    held_margins: np.ndarray | None
    c: float | None
    path: list[tuple[float, float]]  # each c tried, with its held-out metric
    notes: list[str]

    @cached_property
    def train(self) -> Scored:
        assert self.margins is not None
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
    cache: FitCache | None = None,
    loggers: Sequence[Logger] = (),
    progress: bool = False,
) -> Fit:
    """Rows are held out if c or the calibration needs them, or with `validate`. Else it is a single solve."""
    recipe, cache = recipe.resolved(train), cache or FitCache(capacity=0)
    model, task = recipe.model, recipe.task
    corpus, notes = task.usable(train)
    check_classes(task, corpus)
    splits: list[Split] = []
    if val is not None and len(val):
        size, corpus = len(corpus), corpus.join(task.usable(val)[0])
        splits = [(np.arange(size), np.arange(size, len(corpus)))]
    elif validate or recipe.calibrate or model.tunes:
        splits = cache.get(
            (
                corpus.texts,
                corpus.votes,
                corpus.labels,
                corpus.kind,
                corpus.times,
                corpus.groups,
                recipe.seed,
                validate,
            ),
            lambda: held_out_splits(corpus, recipe.seed, validate),
            lambda made: len(made) * len(corpus),
        )
    held_rows = np.concatenate([np.empty(0, int), *(held for _, held in splits)])
    with Monitor(next(iter(loggers), None), progress) as monitor:
        learned = _learned(recipe, corpus, splits, validate, cache, monitor)
    notes += learned.notes
    link = Link(task.exclusive, model.gives_shares)
    if len(held_rows) >= MIN_HELD_ROWS:
        link, learned = _calibrated(recipe, link, learned, corpus.take(held_rows))
    elif recipe.calibrate:
        notes.append("Too few rows to calibrate: the probabilities are only a ranking.")
    if link.vote_shares:
        notes.append("The probabilities are each label's expected share of the votes.")
    predictor = Predictor(learned.scorer, link, list(corpus.labels))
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


def _learned(
    recipe: Recipe, corpus: Corpus, splits: list[Split], validate: bool, cache: FitCache, monitor: Monitor
) -> Learned:
    if not recipe.hardware.distributed:
        return _learn(recipe, corpus, splits, validate, Team(), cache, monitor)
    with gathered(recipe.hardware) as team:
        team.from_first(partial(_learn, recipe, replace(corpus, columns=None), splits, validate))
        return _learn(recipe, corpus, splits, validate, team, cache.on_disk_only(), monitor)


def _learn(
    recipe: Recipe,
    corpus: Corpus,
    splits: list[Split],
    validate: bool,
    team: Team,
    cache: FitCache | None = None,
    monitor: Monitor | None = None,
) -> Learned:
    """Every process of the team runs this, and only the first has a cache and a monitor."""

    def identity() -> tuple[object, ...]:
        data = corpus.texts, corpus.queries, corpus.labels, corpus.kind, corpus.votes, corpus.weights
        settled = replace(
            recipe, base=None, hardware=replace(recipe.hardware, memory_gb=0, checkpoint_seconds=0)
        )
        return settled, *provenance(settled), *data, *(rows for split in splits for rows in split)

    cache = cache or FitCache(capacity=0)
    checkpoints = Checkpoints(cache, identity, team, recipe.hardware.checkpoint_seconds)
    with own_threads():
        learned = Trainer(recipe, cache, monitor or Monitor(), team, checkpoints, validate).learn(
            corpus, splits
        )
    return replace(learned, notes=learned.notes + ["Resumed from a checkpoint."] * bool(checkpoints.resumed))


def _calibrated(recipe: Recipe, plain: Link, learned: Learned, held: Corpus) -> tuple[Link, Learned]:
    """The link that the held rows give, and the scorer with the metric's offsets in its bias."""
    task, model, margins = recipe.task, recipe.model, learned.held_margins
    assert margins is not None
    truth, link = task.targets(held), plain
    if recipe.calibrate:
        shares = model.gives_vote_shares(task, held)
        link = replace(plain, vote_shares=shares).fit(
            margins, held.shares() if shares else truth, held.weights
        )
    if not model.offsets or not isinstance(learned.scorer, Table):
        return link, learned
    chances = link if recipe.calibrate and not shares else replace(plain).fit(margins, truth, held.weights)
    offsets = tuned_offsets(margins, truth, chances(margins), task.exclusive, recipe.metric).astype(
        np.float32
    )
    shifted = replace(
        learned,
        scorer=learned.scorer.shifted(offsets),
        margins=None if learned.margins is None else learned.margins + offsets,
        held_margins=margins + offsets,
    )
    return replace(link, offsets=offsets), shifted


def score(predictor: Predictor, task: Task, corpus: Corpus, cache: FitCache | None = None) -> Scored:
    """With a cache, tables that share a fitted featurizer share these rows' bags."""
    corpus, table = task.usable(corpus)[0], predictor.scorer
    if (
        not (cache and cache.capacity and isinstance(table, Table))
        or corpus.texts.estimated_size() > 20_000_000
    ):
        return _scored(predictor, task, corpus, predictor.margins(corpus.texts, corpus.queries))
    # The cache holds the featurizer too, so that no other can get its id.
    _, encoded = cache.get(
        (id(table.featurizer), corpus.texts, corpus.queries),
        lambda: (table.featurizer, table.featurizer.encode(corpus.texts, corpus.queries)),
        lambda kept: kept[1].entries + len(table.weights),
    )
    return _scored(predictor, task, corpus, encoded.scores(table.weights))


def _scored(predictor: Predictor, task: Task, corpus: Corpus, margins: np.ndarray) -> Scored:
    decided, probabilities = predictor.decide(margins), predictor.probabilities(margins)
    return Scored(
        corpus, task.targets(corpus), decided, probabilities, task.exclusive, predictor.link.vote_shares
    )
