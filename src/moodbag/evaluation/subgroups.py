"""The test figures for each value of the column that `data.by` names."""

from typing import NamedTuple

import numpy as np

from moodbag.corpus.groups import EMPTY, Groups
from moodbag.corpus.labels import as_numbers
from moodbag.evaluation import metrics, ordinal, uncertainty
from moodbag.evaluation.scored import Scored
from moodbag.evaluation.uncertainty import MIN_ROWS

MAX_VALUES = 100  # the rarer ones are pooled


class Subgroup(NamedTuple):
    value: str
    rows: int
    figures: dict[str, float]
    intervals: dict[str, uncertainty.Interval]  # none below MIN_ROWS
    baseline: float  # the majority rule's accuracy on these rows


def subgroups(test: Scored, baseline: Scored) -> list[Subgroup]:
    """The commonest value first, or numbers in their order. Empty cells are a value of their own."""
    if test.corpus.by is None:
        return []
    groups, errors = Groups.of(test.corpus.by), ordinal.errors(test)

    def subgroup(value: str, members: np.ndarray) -> Subgroup:
        rows, truth = int(members.sum()), test.truth[members]
        answers = truth, test.predicted[members], test.exclusive
        figures, intervals = metrics.figures(*answers), uncertainty.intervals(*answers)
        if errors is not None:
            figures[ordinal.MAE] = float(errors[members].mean())
            intervals[ordinal.MAE] = ordinal.interval(errors[members])
        majority = metrics.figures(truth, baseline.predicted[members], test.exclusive)["accuracy"]
        return Subgroup(value, rows, figures, intervals if rows >= MIN_ROWS else {}, majority)

    found = [subgroup(value, groups.codes == code) for code, value in enumerate(groups.names[:MAX_VALUES])]
    if as_numbers([each.value for each in found if each.value != EMPTY]):
        found.sort(key=lambda each: np.inf if each.value == EMPTY else float(each.value))
    if rarer := len(groups.names[MAX_VALUES:]):
        found.append(subgroup(f"({rarer:,} more)", groups.codes >= MAX_VALUES))
    return found
