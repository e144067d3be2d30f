"""Learning from the whole distribution of a row's votes."""

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task

HALF_CONFIDENT = 10  # votes, at which a row counts half


def soft_targets(task: Task, corpus: Corpus, sharpness: float) -> np.ndarray:
    """[rows, labels], in [0, 1]. For presence, a label at the task's threshold gets 1/2."""
    if task.exclusive:
        sharpened = corpus.shares() ** sharpness
        return sharpened / sharpened.sum(1, keepdims=True)
    if corpus.counted:
        totals = corpus.votes.sum(1, keepdims=True)
        yes, no = corpus.shares(), np.maximum(task.min_share, task.min_votes / np.maximum(totals, 1))
    else:  # the values are probabilities, whose odds are shifted to the threshold
        yes, no = corpus.votes * (1 - task.least_share), (1 - corpus.votes).clip(0) * task.least_share
    return yes**sharpness / np.maximum(yes**sharpness + no**sharpness, 1e-30)


def confidence(corpus: Corpus) -> np.ndarray | float:
    """[rows, 1]: votes / (votes + HALF_CONFIDENT). Shares without counts keep their full weight."""
    totals = corpus.votes.sum(1, keepdims=True)
    return totals / (totals + HALF_CONFIDENT) if corpus.counted else 1.0
