"""The rows of a fit, and those that it holds out."""

from dataclasses import fields
from functools import partial

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split, held_out_splits
from moodbag.corpus.tasks import Task
from moodbag.preparing.fit_cache import FitCache


def with_held_out(
    train: Corpus, val: Corpus | None, task: Task, seed: int, cache: FitCache, needed: bool = True
) -> tuple[Corpus, list[Split]]:
    """All rows, and their splits. Validation rows are held out if there are any; training rows only if `needed`."""
    if val is not None and len(val):
        corpus = train.join(task.usable(val)[0])
        return corpus, [(np.arange(len(train)), np.arange(len(train), len(corpus)))]
    if not needed:
        return train, []
    inputs = [getattr(train, each.name) for each in fields(train) if each.name != "columns"]
    make = partial(held_out_splits, train, seed)
    return train, cache.get((*inputs, seed), make, lambda splits: len(splits) * len(train))
