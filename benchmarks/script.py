"""A scikit-learn user's whole scripts, as peers of `train.py` and `moodbag predict`.

    python -m benchmarks.script files CORPUS FOLDERS FILES     writes what both sides read, and is not timed
    python -m benchmarks.script train FILES OUT OPTIONS        reads, fits, scores, and saves a model and a report
    python -m benchmarks.script predict FILES OUT              labels the training file, on standard output

FILES is a folder with train.csv and test.csv: a text, then its label or a 0/1 column a label.
"""

import csv
import json
import pickle
import sys
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import classification_report

from benchmarks import usual
from benchmarks.corpora import CORPORA, Folders, columns, records, write


def files(corpus: str, paths: str, folder: str) -> None:
    from benchmarks import analyzers

    folders = Folders(*map(Path, json.loads(paths)))
    for part in ("train", "test"):
        rows = ([text, *np.atleast_1d(label).tolist()] for text, label in CORPORA[corpus](folders, part))
        first = next(rows)
        names = ["label"] if len(first) == 2 else [f"label{number:02}" for number in range(len(first) - 1)]
        write(Path(folder, f"{part}.csv"), chain([["text", *names], first], rows))
    if folders.nltk.is_dir():
        analyzers.install(folders.nltk, Path(folder))


def _read(file: Path) -> tuple[list[str], Any]:
    rows = islice(records(file), 1, None)
    texts, labels = columns((row[0], row[1] if len(row) == 2 else list(map(int, row[1:]))) for row in rows)
    return texts, np.array(labels)


def _features(name: str, folder: str) -> Any:
    return usual.PLAIN.get(name) or usual.with_nltk(Path(folder))[name]


def train(folder: str, out: str, settings: str) -> None:
    options, run = json.loads(settings), Path(out)
    fitted = usual.Usual(_features(options["features"], folder), options["model"], options["c"])
    test, truth = _read(Path(folder, "test.csv"))
    decided = fitted.fit(*_read(Path(folder, "train.csv"))).predict(test)
    write(run / "predictions.csv", zip(test, truth.tolist(), decided.tolist(), strict=True))
    with (run / "model.pickle").open("wb") as file:
        pickle.dump(options["features"], file)
        pickle.dump((fitted.features, fitted.model), file)
    (run / "report.txt").write_text(classification_report(truth, decided, zero_division=0))
    (run / "metrics.json").write_text(json.dumps({"test/accuracy": np.mean(decided == truth)}))


def predict(folder: str, out: str) -> None:
    with Path(out, "model.pickle").open("rb") as file:
        _features(pickle.load(file), folder)  # tells NLTK where its data is
        features, model = pickle.load(file)
    rows, writer = islice(records(Path(folder, "train.csv")), 1, None), csv.writer(sys.stdout)
    while batch := list(islice(rows, 20_000)):
        decided = model.predict(features.transform([row[0] for row in batch])).tolist()
        writer.writerows([*row, answer] for row, answer in zip(batch, decided, strict=True))


if __name__ == "__main__":
    {"files": files, "train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
