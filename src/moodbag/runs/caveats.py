"""Notes on where a run does not do what its figures would suggest."""

from dataclasses import replace

import numpy as np

from moodbag import fitting
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.partition import Splits
from moodbag.corpus.source import Source
from moodbag.fitting.polarities import look_like_sentiment
from moodbag.models.two_stage import TwoStage

FEW_ROWS = 1_000
AUDIT_OUT_OF_TIME = (
    "trainer.max_time ran out before the labels were all checked, so unfinished models judged some of them."
)
COMPRESSED = "The model is compressed. The figures are its own, but for val/*, which is measured before that."
FOLDS_OUT_OF_TIME = (
    "trainer.max_time ran out before the folds were all fitted, so the test figures come from unfinished "
    "models, and may understate the saved one."
)


def untrained_classes(train: Corpus, val: Corpus | None) -> list[str]:
    """The labels that no training or validation row has."""
    present = train.votes.any(0) | (val is not None and val.votes.any(0))
    return [train.labels[column] for column in np.flatnonzero(~present)]


def on_data(source: Source, train: Corpus, val: Corpus | None) -> list[str]:
    notes = []
    if source.extra_labels and (untrained := untrained_classes(train, val)):
        notes.append(
            f"No training or validation row is {' or '.join(untrained)}. Their figures count each such answer as "
            "wrong and cannot show how well it is found, and the probabilities are not calibrated."
        )
    if source.train_size is not None and val is not None:
        notes.append(
            f"The saved model also learns from the {len(val):,} validation rows, beyond data.train_size."
        )
    if train.seen is not None and train.seen.any():
        groups = "" if train.groups is None else ", or from their groups"
        notes.append(
            f"The init model learned from {train.seen.sum():,} of the {len(train):,} training rows{groups}. "
            "They train again, and are never held out or tested."
        )
    return notes


def on_recipe(recipe: fitting.Recipe, train: Corpus, splits: Splits) -> list[str]:
    notes, task = [], recipe.task
    if not recipe.base and task.exclusive and len(train) < FEW_ROWS and look_like_sentiment(train.labels):
        notes.append(
            "With so few rows, try init=sentiment: if the texts are English, starting from the ready-made model "
            "is usually more accurate."
        )
    if recipe.selection and recipe.model.selects and recipe.featurizer.nested:
        notes.append(
            "The selection leaves whole the blocks with a scale, such as character n-grams. "
            "To select among all features, use features=ngram."
        )
    if getattr(recipe.model, "from_presence", False) and task.exclusive:
        notes += replace(task, name="presence").usable(task.usable(train)[0])[1]
    if isinstance(recipe.model, TwoStage) and recipe.model.first:
        notes += _on_first_stage(recipe.model.first_rows(train, recipe.seed), splits)
    return notes


def _on_first_stage(first: Corpus, splits: Splits) -> list[str]:
    """The first stage's own data passes through no split of this run, so it may hold the held-out texts."""
    notes = [f"The first stage learns from {len(first):,} rows of other data."]
    for name, corpus in splits.parts.items():
        if count := corpus.among(first.keys).sum():
            notes.append(
                f"{count:,} of {len(corpus):,} {name} rows also occur in the first stage's data, "
                "which flatters their scores when they are held out."
            )
    return notes
