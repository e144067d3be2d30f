"""Noisy labels: training rows that a model fitted without them contradicts, and fits that leave them out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from moodbag import fitting
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import folds, held_out_splits
from moodbag.errors import MoodbagError
from moodbag.evaluation.diagnostics import confidence
from moodbag.evaluation.metrics import share
from moodbag.evaluation.scored import Scored
from moodbag.reports.files import beside, named
from moodbag.runs.cross_validation import FitRows, out_of_fold

FOLDS = 5
UNLIKELY = 0.2  # the most probability that a contradicted label may have


@dataclass(frozen=True, eq=False)
class Audit:
    """Each row with the answer of a model that was fitted without it."""

    corpus: Corpus
    rows: np.ndarray  # that a fold held out, which `answers` and `doubted` describe
    answers: Scored
    doubted: np.ndarray  # bool [rows, labels]

    @property
    def kept(self) -> Corpus:
        return self.corpus.take(np.delete(np.arange(len(self.corpus)), self.rows[self.doubted.any(1)]))

    def table(self) -> pl.DataFrame:
        """noisy_labels.csv, the surest first. For presence, `predicted` is `given` with the doubted flipped."""
        answers, labels = self.answers, self.corpus.labels
        sure = np.where(self.doubted, confidence(answers), -1).max(1)
        rows = np.argsort(-sure, kind="stable")[: self.doubted.any(1).sum()]
        predicted = answers.predicted if answers.exclusive else answers.truth ^ self.doubted
        added = {
            "given": named(answers.truth[rows], labels),
            "predicted": named(predicted[rows], labels),
            "confidence": pl.Series(sure[rows]),
        }
        return beside(answers.corpus.take(rows), added)

    def note(self, dropped: bool) -> str:
        fate = "The model is fitted without them." if dropped else "They stay in training."
        return (
            f"Out-of-fold predictions contradict {self.doubted.any(1).sum():,} of {len(self.rows):,} "
            f"training rows checked: see noisy_labels.csv. {fate}"
        )


def audit(fit: FitRows, recipe: fitting.Recipe, corpus: Corpus) -> Audit:
    """Check every row that a fold can hold out. Where the init model has seen them all, none is doubted."""
    task = recipe.task
    corpus = task.usable(corpus)[0]
    timeless = replace(corpus, times=None)  # folds that chain forward would never check the earliest rows
    try:
        splits = folds(timeless, FOLDS, recipe.seed)
    except MoodbagError:
        rows, nothing = np.empty(0, int), np.empty((0, len(corpus.labels)), bool)
        return Audit(
            corpus, rows, Scored(corpus.take(rows), nothing, nothing, nothing, task.exclusive), nothing
        )
    rows, answers = out_of_fold(fit, task, timeless, splits)
    return Audit(corpus, rows, answers, contradicted(answers))


def contradicted(scored: Scored) -> np.ndarray:
    """bool [rows, labels]: the answers that go against the given ones, and are sure enough.

    Each class's bar is the mean probability that it gets on its own rows, so a hard or rare class is not
    mistaken for noise. The answer must reach its bar, and the given class must miss its own and be
    `UNLIKELY`. For presence, a label's rows and the rest are two classes.
    """
    truth, p = scored.truth, scored.probabilities.astype(np.float64)
    inside = share((p * truth).sum(0), truth.sum(0))
    added = scored.predicted & ~truth & (p >= inside) & truth.any(0)
    low = truth & ~scored.predicted & (p < np.minimum(inside - 1e-9, UNLIKELY))
    if scored.exclusive:
        return added & low.any(1, keepdims=True)
    outside = share((p * ~truth).sum(0), (~truth).sum(0))
    return (added & (p > np.maximum(outside + 1e-9, 1 - UNLIKELY))) | (low & (p <= outside))


def set_aside(
    recipe: fitting.Recipe, train: Corpus, val: Corpus | None
) -> tuple[Corpus, Corpus | None, list[str]]:
    """Training rows, validation rows that dropping must neither touch nor consult, and notes.

    Without a validation file, they are the rows that a fit would hold out; on small data, its last fold.
    """
    if val is not None:
        return train, val, []
    train = recipe.task.usable(train)[0]
    if not (splits := held_out_splits(train, recipe.seed)):
        return train, None, []
    rows, held = splits[-1]
    left_out = len(train) - len(rows) - len(held)
    note = (
        f"Setting validation rows aside leaves out {left_out:,} training rows. To keep them, name data.val."
    )
    return train.take(rows), train.take(held), [note] if left_out else []
