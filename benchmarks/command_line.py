"""Time `moodbag predict` as a whole process, and print Markdown tables.

    python -m benchmarks.command_line --data DIR

DIR/sentiment140/train.csv trains both models, on words and bigrams, and its tweets are repeated to fill the
inputs. No batch holds a tweet twice. The peer is the script that a scikit-learn user would write: it loads a
pickled pipeline and streams the lines through it in batches, to the same four columns. Needs Linux or macOS.
"""

import argparse
import csv
import json
import statistics
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.corpora import tweets as read_tweets
from benchmarks.measuring import MOODBAG, measure, table

REPEATS = 5

PEER_TRAIN = """
import csv, pickle, sys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

rows = list(csv.reader(open(sys.argv[1], encoding="latin-1", newline="")))
model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2), LinearSVC(C=0.1))
model.fit([row[5] for row in rows], [row[0] for row in rows])
pickle.dump(model, open(sys.argv[2], "wb"))
"""

PEER_PREDICT = """
import csv, itertools, pickle, sys
import numpy as np
from scipy.special import expit

model = pickle.load(open(sys.argv[1], "rb"))
lines, out = open(sys.argv[2], encoding="utf-8"), csv.writer(sys.stdout)
out.writerow(["text", "label", "probability_negative", "probability_positive"])
while texts := [line.rstrip("\\n") for line in itertools.islice(lines, 20_000)]:
    p = expit(model.decision_function(texts))
    labels = np.where(p > 0.5, "positive", "negative")
    out.writerows(zip(texts, labels.tolist(), (1 - p).round(6).tolist(), p.round(6).tolist()))
"""


def write_input(path: Path, tweets: list[str], count: int) -> str:
    rows = enumerate(islice(cycle(tweets), count))
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(["id", "text"])
            csv.writer(file).writerows(rows)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps({"id": number, "text": text}) + "\n" for number, text in rows)
        else:
            file.writelines(text + "\n" for _, text in rows)
    return str(path)


def one_line(commands: dict[str, list[str]], out: Path) -> None:
    rounds = [[measure(command, out)[0] for command in commands.values()] for _ in range(REPEATS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    rows = []
    for name, seconds in zip(commands, medians, strict=True):
        beyond = seconds - medians[0]
        rows.append([name, f"{seconds:.2f}", f"{beyond:+.2f}"])
    head = ["one line, whole process", f"seconds (median of {REPEATS})", "beyond `import torch`"]
    print(table(head, rows), flush=True)


def many_lines(jobs: list[tuple[str, int, list[str]]], out: Path) -> None:
    """The peer's job is first, and the second has the same input."""
    rates, rows = [], []
    for name, count, command in jobs:
        seconds, peak = measure(command, out)
        with out.open("rb") as written:
            if sum(1 for _ in written) != count + 1:
                sys.exit(f"{name} did not write a row for each of {count:,}.")
        rates.append(count / seconds)
        speed = rates[-1] / rates[0]
        figures = [f"{count:,}", f"{seconds:.1f}", f"{rates[-1]:,.0f}", f"{speed:.1f}x", f"{peak:,.0f}"]
        rows.append([name, *figures])
    head = ["to CSV, whole process", "rows", "seconds", "rows a second", "speed", "peak MB"]
    print(table(head, rows), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds sentiment140/")
    parser.add_argument("--lines", type=int, default=2_000_000)
    options = parser.parse_args()
    source, count = options.data / "sentiment140" / "train.csv", options.lines
    tweets = [" ".join(text.split()) for text, _ in islice(read_tweets(options.data, "train"), 200_000)]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run, pickled, out = str(folder / "run"), str(folder / "peer.pickle"), folder / "out"
        data = ["data=sentiment140", f"data.root={options.data}"]
        measure([*MOODBAG, "train", *data, "model=svm", "features=ngram", "model.c=1", f"out={run}"], out)
        measure([sys.executable, "-c", PEER_TRAIN, str(source), pickled], out)
        ours, peer = [*MOODBAG, "predict", run], [sys.executable, "-c", PEER_PREDICT, pickled]
        sizes = {"one.txt": 1, "few.txt": count // 4} | dict.fromkeys(
            ["all.txt", "all.csv", "all.jsonl"], count
        )
        inputs = {name: write_input(folder / name, tweets, size) for name, size in sizes.items()}

        one_line(
            {
                "`import torch`": [sys.executable, "-c", "import torch"],
                "`moodbag predict`": [*ours, inputs["one.txt"]],
                "scikit-learn script": [*peer, inputs["one.txt"]],
            },
            out,
        )
        kinds = {"all.txt": "lines", "few.txt": "lines", "all.csv": "CSV", "all.jsonl": "JSON Lines"}
        jobs = [
            (f"`moodbag predict`, {kind}", sizes[name], [*ours, inputs[name]]) for name, kind in kinds.items()
        ]
        many_lines([("scikit-learn script, lines", count, [*peer, inputs["all.txt"]]), *jobs], out)


if __name__ == "__main__":
    main()
