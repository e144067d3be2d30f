"""k-fold cross-validation of a whole recipe: each fold fits its own features, c and calibration."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.partition import Splits
from moodbag.corpus.splits import Split, folds
from moodbag.corpus.tasks import Task
from moodbag.evaluation.metrics import figures
from moodbag.evaluation.scored import Scored, pooled
from moodbag.runs import inspection
from moodbag.runs.record import FoldAnswers
from moodbag.runs.testing import Tested, score
from moodbag.scoring.predictor import Predictor

if TYPE_CHECKING:  # evaluating a finished run needs no Lightning
    from moodbag.fitting import Fit, Recipe

FitRows = Callable[[Corpus], "Fit"]  # the run's recipe, fitted on these rows


def pool(splits: Splits, sampled: bool) -> tuple[Corpus, list[str]]:
    """The rows of all files as one corpus, with notes on the files that cannot join the training rows."""
    corpus, notes = splits.train, []
    for part, name in (("val", "validation"), ("test", "test")):
        if (other := splits.parts.get(part)) is None:
            continue
        lacking = any(
            getattr(corpus, key) is not None and getattr(other, key) is None for key in ("times", "groups")
        )
        if sampled or lacking:
            why = "data.train_size applies" if sampled else "data.time and data.group apply"
            notes.append(f"The folds leave out the {len(other):,} {name} rows: {why} to data.train alone.")
        else:
            corpus = corpus.join(other)
    return corpus, notes


def out_of_fold(
    fit: FitRows,
    task: Task,
    corpus: Corpus,
    splits: list[Split],
    after_fold: Callable[[Predictor, Scored], None] = lambda *_: None,
) -> tuple[np.ndarray, Scored]:
    """The rows that these splits hold out, each answered by a model that was fitted without it."""
    answers = []
    for fit_rows, held_rows in splits:
        predictor = fit(corpus.take(fit_rows)).predictor
        answers.append(score(predictor, task, corpus.take(held_rows)))
        after_fold(predictor, answers[-1])
    return pooled(corpus, [held_rows for _, held_rows in splits], answers)


def cross_validate(
    fit: FitRows, recipe: "Recipe", corpus: Corpus, k: int, progress: bool
) -> tuple[Tested, FoldAnswers]:
    """The test figures of `cv=k`, and the answers to store."""
    task, metric = recipe.task, recipe.metric
    corpus = task.usable(corpus)[0]
    splits, mistakes, each = folds(corpus, k, recipe.seed), [], []

    def after_fold(predictor: Predictor, held: Scored) -> None:
        mistakes.extend(inspection.mistakes(predictor, held))
        each.append(figures(held.truth, held.predicted, task.exclusive)[metric])
        if progress:
            print(f"[fold {len(each)}/{len(splits)}] {metric} {each[-1]:.1%}", file=sys.stderr, flush=True)

    rows, test = out_of_fold(fit, task, corpus, splits, after_fold)
    note = (
        f"Test figures are out of fold, over {len(rows):,} of {len(corpus):,} rows in {len(splits)} folds, "
        f"whose {metric} runs from {min(each):.1%} to {max(each):.1%}. "
        "The saved model is fitted on all rows."
    )
    mistakes.sort(key=lambda mistake: -mistake.confidence)
    tested = Tested({"test": test}, mistakes[: inspection.MISTAKES], [note])
    return tested, FoldAnswers(rows, test.predicted, test.probabilities, test.folds)


def as_stored(answers: FoldAnswers, predictor: Predictor, task: Task, corpus: Corpus) -> Tested:
    """The test figures of a finished `cv` run. No model is left that could explain its mistakes."""
    held = task.usable(corpus)[0].take(answers.rows)
    test = Scored(
        held,
        task.targets(held),
        answers.predicted,
        answers.probabilities,
        task.exclusive,
        predictor.link.vote_shares,
        answers.folds,
    )
    return Tested({"test": test}, inspection.mistakes(None, test), [])
