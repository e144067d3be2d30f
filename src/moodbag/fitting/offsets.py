"""Class offsets and per-label thresholds, tuned for the metric on held-out rows.

Each row counts half as its label and half as its calibrated probabilities, so that a class with a few dozen
rows does not get an offset from their luck.
"""

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.evaluation.metrics import averages, figures, per_label
from moodbag.scoring.batches import in_batches
from moodbag.scoring.calibration import Link, blend_weights

STRENGTHS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
CLEAR_GAIN = 0.001
TRUST = 0.5
MAX_OVERPREDICTION = 5  # rows given a label for each row that has it, when tuning for F1
WORTH_SUGGESTING = 0.03  # of held-out macro F1


def offsets_for(metric: str, link: Link, task: Task, held: Corpus, margins: np.ndarray) -> np.ndarray:
    """From these rows' margins. The link gives the labels' probabilities, if it was calibrated for that."""
    truth = task.targets(held)
    if link.vote_shares or not link.curves:
        link = Link(task.exclusive).fit(margins, truth, held.weights)
    return tuned_offsets(margins, truth, link(margins), task.exclusive, metric).astype(np.float32)


def tuning_note(metric: str, task: Task) -> str:
    if task.exclusive:
        return f"Decisions are tuned for {metric}, so an answer may not be the most probable label."
    return f"Decisions are tuned for {metric}, so a label's threshold is not 0.5."


def suggested_tuning(link: Link, task: Task, held: Corpus, margins: np.ndarray) -> list[str]:
    """A note, if class offsets would clearly raise the macro F1."""
    truth, offsets = task.targets(held), offsets_for("macro_f1", link, task, held, margins)
    before, after = (figures(truth, link.decide(m), True)["macro_f1"] for m in (margins, margins + offsets))
    note = (
        f"To favour rare labels, add metric=macro_f1 model.offsets=true: held-out macro F1 would rise from "
        f"{before:.1%} to {after:.1%}, and an answer would not always be the most probable label."
    )
    return [note] * (after - before >= WORTH_SUGGESTING)


def tuned_offsets(
    margins: np.ndarray, truth: np.ndarray, probabilities: np.ndarray, exclusive: bool, metric: str
) -> np.ndarray:
    """What to add to each label's margin before deciding."""
    if exclusive:
        return _class_offsets(margins, truth, probabilities, metric)
    by_label = zip(margins.T, truth.T, probabilities.T, strict=True)
    thresholds = np.array([_threshold(m, _expected(t, p), metric) for m, t, p in by_label])
    # Rows that all have a label, or all lack it, say nothing of where to cut.
    return np.where(truth.any(0) & ~truth.all(0), -thresholds, 0)


def _expected(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return TRUST * truth + (1 - TRUST) * probabilities


def _counts(hits: np.ndarray, predicted: np.ndarray, present: np.ndarray | float, rows: int) -> np.ndarray:
    return np.stack([hits, predicted - hits, rows - predicted - present + hits, present - hits], -1)


def _class_offsets(
    margins: np.ndarray, truth: np.ndarray, probabilities: np.ndarray, metric: str
) -> np.ndarray:
    """-strength * log P(class), on the scale of the margins. At full strength, classes count as equally common."""
    (scale,), _ = blend_weights([margins], truth, exclusive=True)
    present = _expected(truth.sum(0), probabilities.sum(0))
    rarity = np.log(present.mean() / present) / max(scale, 1e-6)

    def figure(strength: float) -> float:
        offsets = (strength * rarity).astype(margins.dtype)
        chosen = in_batches(lambda batch: (batch + offsets).argmax(1), len(present), margins)
        cells = np.arange(len(chosen)), chosen
        hits = np.bincount(chosen, _expected(truth[cells], probabilities[cells]), len(present))
        counts = _counts(hits, np.bincount(chosen, minlength=len(present)), present, len(chosen))
        return float(averages(counts, exclusive=True)[metric]) - CLEAR_GAIN * (strength > 0)

    return max(STRENGTHS, key=figure) * (rarity - rarity.mean())


def _threshold(margins: np.ndarray, expected: np.ndarray, metric: str) -> float:
    """For macro_recall it balances the recall of both answers: of one alone, "always" would be best."""
    values, places, sizes = np.unique(-margins, return_inverse=True, return_counts=True)
    hits, predicted = np.append(0, np.bincount(places, expected).cumsum()), np.append(0, sizes.cumsum())
    counts = _counts(hits, predicted, hits[-1], len(margins))
    rates = per_label(counts)
    scores = {
        "accuracy": rates["accuracy"],
        # Where margins say little of a rare label, F1 would be highest for answering yes nearly always.
        "macro_f1": rates["f1"] * (predicted <= max(MAX_OVERPREDICTION * hits[-1], 1)),
        "macro_recall": rates["recall"] + per_label(counts[:, [2, 3, 0, 1]])["recall"],
    }[metric]
    edges = -np.concatenate([values[:1] - 1, values, values[-1:] + 1])
    best = scores.argmax()
    return float(edges[best] + edges[best + 1]) / 2
