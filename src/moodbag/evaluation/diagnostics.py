"""Where a model goes wrong: confusions, calibration, coverage, its surest mistakes and what to warn of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodbag.evaluation.metrics import count, majority_rule
from moodbag.evaluation.scored import Scored

BINS = 15
THIN = 20  # below this many rows, a recall near 50% is uncertain by more than 20 points
COLLAPSED = 0.25
LABELS_SHOWN = 30


class Confusion(NamedTuple):
    rows: list[str]
    columns: list[str]
    counts: np.ndarray  # [rows, columns]
    shares: np.ndarray  # of the rows with the same truth
    right: np.ndarray  # bool: the cells that count right answers


class Calibration(NamedTuple):
    """One entry for each bin that holds a probability."""

    stated: np.ndarray
    observed: np.ndarray
    sizes: np.ndarray
    error: float


def commonest(truth: np.ndarray) -> np.ndarray:
    """The columns of the labels that fit on a page, in their own order."""
    return np.sort(np.argsort(-truth.sum(axis=0), kind="stable")[:LABELS_SHOWN])


def confusion(scored: Scored) -> Confusion:
    """True labels by predicted labels; for presence, each label's four outcomes."""
    shown = commonest(scored.truth)
    names = [scored.corpus.labels[column] for column in shown]
    if scored.exclusive:
        truth = scored.truth[:, shown]
        counts = (truth.T.astype(np.float32) @ scored.predicted[:, shown]).astype(np.int64)
        shares = counts / np.maximum(truth.sum(axis=0), 1)[:, None]
        return Confusion(names, names, counts, shares, np.eye(len(names), dtype=bool))
    counts = count(scored.truth, scored.predicted, False)[shown][:, [0, 3, 1, 2]]
    shares = counts / np.maximum(counts + counts[:, [1, 0, 3, 2]], 1)
    right = np.broadcast_to([True, False, False, True], counts.shape)
    return Confusion(names, ["found", "missed", "false alarm", "rightly absent"], counts, shares, right)


def confidence(scored: Scored) -> np.ndarray:
    """[rows, labels]: the probability of each yes or no that the model gave."""
    return np.where(scored.predicted, scored.probabilities, 1 - scored.probabilities)


def calibration(scored: Scored) -> Calibration:
    """Expected calibration error = sum over bins of (bin size / n) |mean probability - share that came true|.

    It takes the predicted label's probability, or for presence that of every label. Expected shares of the
    votes are held against the real shares.
    """
    chosen = scored.predicted if scored.exclusive else np.ones_like(scored.predicted)
    truth = scored.corpus.shares() if scored.vote_shares else scored.truth
    stated, came_true = scored.probabilities[chosen].astype(np.float64), truth[chosen]
    bins = np.minimum(stated * BINS, BINS - 1).astype(np.intp)
    sizes = np.bincount(bins)
    filled = sizes > 0
    means, observed = (np.bincount(bins, values)[filled] / sizes[filled] for values in (stated, came_true))
    error = np.average(abs(means - observed), weights=sizes[filled])
    return Calibration(means, observed, sizes[filled], float(error))


def coverage(scored: Scored, points: int = 50) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For falling thresholds: the threshold, the share of answers at least that sure, and their accuracy."""
    chosen = scored.predicted if scored.exclusive else np.ones_like(scored.predicted)
    sure, right = confidence(scored)[chosen], (scored.truth == scored.predicted)[chosen]
    order = np.argsort(-sure)
    sure, hits = sure[order], np.cumsum(right[order])
    thresholds = sure[np.ceil(np.arange(1, points + 1) * len(sure) / points).astype(np.intp) - 1]
    answered = np.unique(np.searchsorted(-sure, -thresholds, side="right"))
    return sure[answered - 1], answered / len(sure), hits[answered - 1] / answered


def surest_mistakes(scored: Scored, n: int) -> list[tuple[int, int]]:
    """(row, label column) of the `n` wrong rows on which the model was surest."""
    wrong = scored.predicted & ~scored.truth if scored.exclusive else scored.predicted != scored.truth
    sure = np.where(wrong, confidence(scored), -1)
    rows = np.argsort(-sure.max(axis=1), kind="stable")[:n]
    return [(int(row), int(sure[row].argmax())) for row in rows if wrong[row].any()]


def collapse(scored: Scored) -> str | None:
    """A warning for each label whose usual yes or no the model leaves at most a quarter as often as the truth.

    With one label a row, only the label that the model gives most is judged.
    """
    truth, predicted, labels = scored.truth, scored.predicted, scored.corpus.labels
    usual = majority_rule(predicted, scored.exclusive)
    departures, needed = (predicted != usual).sum(axis=0), (truth != usual).sum(axis=0)
    collapsed = np.flatnonzero(
        (needed > 0) & (departures <= COLLAPSED * needed) & (usual | (not scored.exclusive))
    )
    if not len(collapsed):
        return None
    if scored.exclusive:
        given, due = predicted[:, collapsed].mean(), truth[:, collapsed].mean()
        return (
            f"The model has collapsed onto the majority: it answers {labels[collapsed[0]]} for {given:.0%} of "
            f"the test rows, against a true share of {due:.0%}."
        )
    cases = [
        f"{labels[column]} (predicted {predicted[:, column].sum():,}, true {truth[:, column].sum():,})"
        for column in collapsed[np.argsort(-needed[collapsed], kind="stable")]
    ]
    return f"These labels have collapsed onto one answer for the {len(truth):,} test rows: {listed(cases)}."


def warnings(scored: Scored) -> list[str]:
    labels, support = scored.corpus.labels, scored.truth.sum(axis=0)
    found = [warning] if (warning := collapse(scored)) else []
    if never := [labels[column] for column in np.flatnonzero((support > 0) & ~scored.predicted.any(axis=0))]:
        found.append(f"Never predicted: {listed(never)}.")
    if thin := [f"{labels[column]} ({support[column]})" for column in np.flatnonzero(support < THIN)]:
        found.append(f"Too thin to judge, with fewer than {THIN} test rows: {listed(thin)}.")
    return found


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
