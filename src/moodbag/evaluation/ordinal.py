"""The mean absolute error, for labels that are all numbers, such as stars."""

import numpy as np

from moodbag.corpus.labels import as_numbers
from moodbag.evaluation.scored import Scored
from moodbag.evaluation.uncertainty import DRAWS, Interval

MAE = "mean_absolute_error"


def errors(scored: Scored) -> np.ndarray | None:
    """[rows]: how far each answer is from the truth. None unless each row has one label, and all are numbers."""
    if (values := _values(scored)) is None:
        return None
    return abs(values[scored.predicted.argmax(1)] - values[scored.truth.argmax(1)])


def least_constant_error(scored: Scored) -> float:
    """Of the best single answer to all rows, which is their median."""
    values = _values(scored)
    assert values is not None
    truth = values[scored.truth.argmax(1)]
    return float(abs(truth - np.median(truth)).mean())


def interval(errors: np.ndarray) -> Interval:
    """The 95% percentile bootstrap interval of their mean. It draws a count for each distinct error."""
    values, sizes = np.unique(errors, return_counts=True)
    counts = np.random.default_rng(0).multinomial(len(errors), sizes / len(errors), DRAWS)
    low, high = np.quantile(counts @ values / len(errors), [0.025, 0.975])
    return float(low), float(high)


def _values(scored: Scored) -> np.ndarray | None:
    numbers = as_numbers(scored.corpus.labels) if scored.exclusive else None
    return None if numbers is None else np.array(numbers)
