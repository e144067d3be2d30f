"""The one fit protocol: held-out margins choose c and the calibration, then the model is refitted on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch.loggers import Logger

from moodbag._native.threads import own_threads
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split
from moodbag.corpus.tasks import Task
from moodbag.evaluation.scored import Scored
from moodbag.fitting.curves import progress_line
from moodbag.fitting.offsets import offsets_for, suggested_tuning, tuning_note
from moodbag.fitting.processes import ProcessGroup, launched
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.runner import Runner
from moodbag.fitting.scorers import Learned, Member, ScorerFitter
from moodbag.models.calibrating import can_calibrate, fitted_link
from moodbag.models.model import MIN_HELD_ROWS
from moodbag.preparing.cache import provenance
from moodbag.preparing.fit_cache import FitCache
from moodbag.preparing.holding_out import with_held_out
from moodbag.scoring.calibration import Link
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.table import Table

OUT_OF_TIME = (
    "trainer.max_time ran out: the search for c ended there, and each later solve took a single step."
)


@dataclass(frozen=True, eq=False)
class Fit:
    predictor: Predictor
    task: Task
    corpus: Corpus  # the rows of the final fit: training, then validation
    margins: np.ndarray | None  # with `validate`
    held_rows: np.ndarray
    held_margins: np.ndarray | None
    c: float | None
    path: list[tuple[float, float]]  # each c tried, with the held-out value that judged it
    path_measure: str  # what those values are: "log_loss", or the metric
    notes: list[str]
    timed_out: bool  # `trainer.max_time` ran out before or during this fit
    members: list[Member]  # all that fitting the table again needs

    @cached_property
    def train(self) -> Scored:
        assert self.margins is not None
        return Scored.of(self.predictor, self.task, self.corpus, self.margins)

    @cached_property
    def held_out(self) -> Scored | None:
        if self.held_margins is None:
            return None
        return Scored.of(self.predictor, self.task, self.corpus.take(self.held_rows), self.held_margins)


@own_threads()
def fit(
    recipe: Recipe,
    train: Corpus,
    val: Corpus | None = None,
    *,
    validate: bool = False,
    cache: FitCache | None = None,
    loggers: Sequence[Logger] = (),
    folder: Path | None = None,
    progress: bool = False,
) -> Fit:
    """Rows are held out if c or the calibration needs them, or with `validate`. Else it is a single solve.

    `folder` is where the recipe's callbacks write, unless they name a place.
    """
    recipe, cache = recipe.resolved(train), cache or FitCache(capacity=0)
    model, task = recipe.model, recipe.task
    corpus, notes = task.usable(train)
    task.check_classes(corpus)
    if scale := sorted(recipe.polarities, key=recipe.polarities.__getitem__):
        notes.append(f"For init, the labels run from negative to positive in this order: {', '.join(scale)}.")
    needed = validate or recipe.calibrate or model.tunes
    corpus, splits = with_held_out(corpus, val, task, recipe.seed, cache, needed)
    held_rows = np.concatenate([np.empty(0, int), *(held for _, held in splits)])
    with progress_line(progress) as show:
        learn = partial(_learn, recipe, replace(corpus, columns=None), splits, validate)
        if recipe.trainer.distributed:
            with launched(recipe.trainer) as processes:
                processes.from_first(learn)
                learned = learn(processes, cache.on_disk_only(), loggers=loggers, folder=folder, show=show)
        else:
            learned = learn(ProcessGroup(), cache, loggers=loggers, folder=folder, show=show)
    link, held = Link(task.exclusive, model.gives_shares), replace(corpus, columns=None).take(held_rows)
    notes += learned.notes
    if (margins := learned.held_margins) is not None:
        if recipe.calibrate and can_calibrate(len(held), len(corpus)):
            link = fitted_link(model, task, held, margins)
        if len(held) >= MIN_HELD_ROWS and isinstance(learned.scorer, Table):
            if model.offsets:
                offsets = offsets_for(recipe.metric, link, task, held, margins)
                link, learned = replace(link, offsets=offsets), learned.shifted(offsets)
                notes += [tuning_note(recipe.metric, task)] * validate
            elif validate and task.exclusive and model.selects:
                notes += suggested_tuning(link, task, held, margins)
    if recipe.calibrate and not link.curves:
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
        learned.path_measure,
        notes,
        learned.timed_out,
        learned.members,
    )


def _learn(
    recipe: Recipe,
    corpus: Corpus,
    splits: list[Split],
    validate: bool,
    processes: ProcessGroup,
    cache: FitCache | None = None,
    **outputs: Any,
) -> Learned:
    """Every process runs this. Only the first has a cache, and `outputs` for its `Runner`."""

    def identity() -> tuple[object, ...]:
        settled = replace(recipe, base=None)  # its featurizer stands for the base
        return settled, *provenance(settled), corpus.labels, corpus.kind, *chain.from_iterable(splits)

    runner = Runner(recipe.trainer, recipe.callbacks, processes, cache or FitCache(0), identity, **outputs)
    with own_threads():
        learned = ScorerFitter(recipe, runner, validate).learn(corpus, splits)
    notes = ["Resumed from a checkpoint."] * runner.resumed + [OUT_OF_TIME] * runner.timed_out
    return replace(learned, notes=learned.notes + notes, timed_out=runner.timed_out)
