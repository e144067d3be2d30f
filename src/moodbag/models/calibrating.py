"""How a model's held-out margins become probabilities."""

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.models.model import MIN_HELD_ROWS, Model
from moodbag.scoring.calibration import Link

FEWEST_ROWS = 10


def can_calibrate(held_rows: int, rows: int) -> bool:
    """A tiny corpus gives margins of so arbitrary a scale that even its few held-out rows improve on it."""
    return held_rows >= min(max(FEWEST_ROWS, rows / 2), MIN_HELD_ROWS)


def fitted_link(model: Model, task: Task, held: Corpus, margins: np.ndarray) -> Link:
    """Fitted to the task's answers, or to the shares of the votes if the model has learned those."""
    shares = model.gives_vote_shares(task, held)
    link = Link(task.exclusive, model.gives_shares, vote_shares=shares)
    return link.fit(margins, held.shares() if shares else task.targets(held), held.weights)
