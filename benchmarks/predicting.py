"""The default model's first call on Sentiment140's 20,000 test tweets, beside fastText's; and what else users wait for.

    python -m benchmarks.predicting --data DIR

Each measurement is a fresh process, timed after its imports. A model that is loaded was saved by the first fit.
`Classifier.load` reads the file and prepares the model: it scores the commonest words once, and builds its indexes.
`fit` ends with the same preparation.
"""

import argparse
import gc
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cells import fasttext
from benchmarks.corpora import Folders, columns, tweets
from benchmarks.measuring import measure, table, timed

SINGLE_TEXTS = 200
FIGURES = {
    "read": "read",
    "prepare": "prepare",
    "predict": "20,000 tweets",
    "one": "one tweet",
    "explain": "explain one",
}
MODELS = {
    "default, after its fit": "fit",
    "default, loaded": "whole",
    "default, compressed": "small",
    "`sentiment`": "sentiment",
}


def work(name: str, data: Path, folder: Path) -> dict[str, float]:
    from moodbag import Classifier
    from moodbag.scoring.predictor import Predictor

    test, figures = columns(tweets(data, "test"))[0], {}
    if name == "fit":
        model = Classifier(trainer="cpu").fit(*columns(tweets(data, "train")))
    else:
        figures["read"], predictor = timed(Predictor.load, name if name == "sentiment" else folder / name)
        figures["prepare"], model = timed(Classifier.from_predictor, predictor)
    gc.collect()  # as for fastText
    figures["predict"] = timed(model.predict, test)[0]
    figures["one"] = statistics.median(timed(model.predict, [text])[0] for text in test[:SINGLE_TEXTS])
    figures["explain"] = statistics.median(timed(model.explain, text)[0] for text in test[:SINGLE_TEXTS])
    if not (folder / "small").exists():
        model.save(folder / "whole")
        model.compress().save(folder / "small")
    return figures


def compared(data: Path, repeats: int) -> str:
    runs: dict[str, list[dict[str, Any]]] = {title: [] for title in (*MODELS, "fastText")}
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(repeats):
            for title, name in MODELS.items():
                options = ["--data", data, "--model", name, "--folder", scratch]
                measure(
                    [sys.executable, "-m", "benchmarks.predicting", *options], out := Path(scratch, "out")
                )
                runs[title].append(json.loads(out.read_text()))
            runs["fastText"].append(fasttext("tweets").measure(Folders(data, data, data)))
    medians = {
        title: {key: statistics.median(run[key] for run in found) for key in FIGURES if key in found[0]}
        for title, found in runs.items()
    }
    rows = []
    for title, figures in medians.items():
        speed = medians["fastText"]["predict"] / figures["predict"]
        times = [f"{1000 * figures[key]:.3g}" if key in figures else "" for key in FIGURES]
        rows.append([title, *times, f"{speed:.2f}x"])
    return table([f"ms, median of {repeats}", *FIGURES.values(), "speed on 20,000"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.predicting", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sentiment140/")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--model", choices=MODELS.values(), help="measure only this one, in this process")
    parser.add_argument("--folder", type=Path, help="with --model: where the models are saved")
    given = parser.parse_args()
    print(
        json.dumps(work(given.model, given.data, given.folder))
        if given.model
        else compared(given.data, given.repeats)
    )
