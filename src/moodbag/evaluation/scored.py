"""A model's answers beside the right ones."""

from dataclasses import dataclass

import numpy as np

from moodbag.corpus.corpus import Corpus


@dataclass(frozen=True, eq=False)
class Scored:
    """Arrays are [rows, labels], with columns in the order of `corpus.labels`."""

    corpus: Corpus
    truth: np.ndarray  # bool
    predicted: np.ndarray  # bool
    probabilities: np.ndarray
    exclusive: bool  # one label a row (max_label), or any number (presence)
