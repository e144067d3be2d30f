"""Where a user's labels lie from negative (-1) to positive (1), so that `init` can start from a sentiment model."""

from collections.abc import Sequence

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.labels import POLARITY, key
from moodbag.corpus.tasks import Task
from moodbag.scoring.predictor import Predictor

_BASE_LABELS = {"negative", "neutral", "positive"}
_SCALES = ({"-1", "1"}, {"-1", "0", "1"}, {"1", "2", "3", "4", "5"})
SAMPLE_ROWS = 5_000
NEARLY = 0.9  # numbers keep their order if it fits the texts this well, beside the best order


def look_like_sentiment(labels: Sequence[str]) -> bool:
    return set(labels) in _SCALES or all(key(label) in POLARITY for label in labels)


def placed(corpus: Corpus, task: Task, base: Predictor) -> dict[str, float]:
    """Each label's polarity. It is empty if `base` is no sentiment model, or if its own names serve.

    Usual names, such as pos and bad, say where they lie. Other labels are spread evenly, in the order of how positive
    the model finds their texts.
    """
    names = list(map(key, corpus.labels))
    if set(map(key, base.labels)) != _BASE_LABELS or set(names) <= _BASE_LABELS:
        return {}
    found = (
        np.zeros(len(names)) if set(names) <= set(POLARITY) else _by_texts(task.usable(corpus)[0], task, base)
    )
    return {
        label: float(POLARITY.get(name, polarity))
        for label, name, polarity in zip(corpus.labels, names, found, strict=True)
    }


def _by_texts(rows: Corpus, task: Task, base: Predictor) -> np.ndarray:
    rows = rows.take(np.arange(0, len(rows), 1 + len(rows) // SAMPLE_ROWS))
    tone = base.probabilities(base.margins(rows.texts, rows.queries)) @ _polarities(base.labels)
    truth = task.targets(rows)
    excess = (tone - tone.sum() / max(len(tone), 1)) @ truth  # [labels]: how far above the mean, in total
    found = _spread(excess / truth.sum(0).clip(1))
    if all(name.removeprefix("-").replace(".", "", 1).isdecimal() for name in rows.labels):
        # A rare rating's few texts would misplace it. Ratings may run either way.
        numbers = _spread(np.array(rows.labels, float))
        if abs(agreement := numbers @ excess) >= NEARLY * (found @ excess):
            return numbers if agreement >= 0 else -numbers
    return found


def mixtures(polarities: Sequence[float], base_labels: Sequence[str]) -> np.ndarray:
    """[base labels, labels]: a label between two of the sentiments takes its weights from both."""
    return (1 - np.abs(_polarities(base_labels)[:, None] - np.array(polarities))).clip(0)


def _polarities(base_labels: Sequence[str]) -> np.ndarray:
    return np.array([POLARITY[key(label)] for label in base_labels])


def _spread(values: np.ndarray) -> np.ndarray:
    return np.linspace(-1, 1, len(values))[values.argsort(kind="stable").argsort()]
