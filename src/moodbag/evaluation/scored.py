"""A model's answers beside the right ones."""

from dataclasses import dataclass

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.scoring.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Scored:
    """Arrays are [rows, labels], with columns in the order of `corpus.labels`."""

    corpus: Corpus
    truth: np.ndarray  # bool
    predicted: np.ndarray  # bool
    probabilities: np.ndarray
    exclusive: bool  # one label a row (max_label), or any number (presence)
    vote_shares: bool = False  # the probabilities are expected shares of the votes
    folds: np.ndarray | None = None  # [rows]: after cross-validation, the fold that held each row out

    @classmethod
    def of(cls, predictor: Predictor, task: Task, corpus: Corpus, margins: np.ndarray) -> "Scored":
        answers = predictor.decide(margins), predictor.probabilities(margins)
        return cls(corpus, task.targets(corpus), *answers, task.exclusive, predictor.link.vote_shares)


def pooled(corpus: Corpus, held: list[np.ndarray], tests: list[Scored]) -> tuple[np.ndarray, Scored]:
    """The rows that some fold held out, in the corpus's order, each with that fold's answer."""
    rows = np.concatenate(held)
    order = np.argsort(rows)
    truth, predicted, probabilities = (
        np.concatenate([getattr(test, name) for test in tests])[order]
        for name in ("truth", "predicted", "probabilities")
    )
    folds = np.repeat(np.arange(len(held), dtype=np.int32), list(map(len, held)))[order]
    return rows[order], Scored(
        corpus.take(rows[order]),
        truth,
        predicted,
        probabilities,
        tests[0].exclusive,
        tests[0].vote_shares,
        folds,
    )
