"""The default model's file and its test figure, before and after `compress`.

    python -m benchmarks.compression --data DIR

The figure is accuracy or, with several labels a text, macro F1. With --held-out it comes from a seventh of the
training rows in place of the test rows, as it must when a setting of the compression is being chosen.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from benchmarks.corpora import CORPORA, Folders, columns
from benchmarks.measuring import table
from moodbag import Classifier
from moodbag.scoring.compression import TOLERANCE

SETS = ("tweets", "reactions", "tweeteval", "goemotions")
HELD_SHARE = 0.15


def compared(name: str, data: Path, tolerances: list[float], held_out: bool) -> list[list[object]]:
    train, test = (list(CORPORA[name](Folders(data, data, data), part)) for part in ("train", "test"))
    if held_out:
        held = np.random.default_rng(1).random(len(train)) < HELD_SHARE
        train, test = ([train[row] for row in np.flatnonzero(side)] for side in (~held, held))
    (texts, labels), (asked, truth) = columns(train), columns(test)
    whole = Classifier(trainer="cpu").fit(texts, np.array(labels))

    def measured(model: Classifier) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as scratch:
            model.save(file := Path(scratch, "model"))
            size, answers = file.stat().st_size / 1e6, Classifier.load(file).predict(asked)
        figure = (
            accuracy_score(truth, answers) if answers.ndim == 1 else f1_score(truth, answers, average="macro")
        )
        return size, 100 * figure

    (size, figure), rows = measured(whole), []
    for tolerance in tolerances:
        small, after = measured(Classifier.from_predictor(whole.predictor_.compressed(tolerance)))
        cells = [f"{size:.1f}", f"{small:.2f}", f"{size / small:.1f}x", f"{figure:.2f}", f"{after:.2f}"]
        rows.append([name, tolerance, *cells])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.compression", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--tolerances", nargs="+", type=float, default=[TOLERANCE])
    parser.add_argument("--held-out", action="store_true")
    given = parser.parse_args()
    lines = [
        row for name in given.sets for row in compared(name, given.data, given.tolerances, given.held_out)
    ]
    print(table(["data", "tolerance", "MB", "compressed", "smaller", "figure, %", "compressed"], lines))
