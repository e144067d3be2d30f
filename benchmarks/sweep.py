"""Time a sweep of SVM and MaxEnt over six values of c beside scikit-learn, and print Markdown tables.

    python -m benchmarks.sweep --data DIR [--repeats N]

Both sides start after their imports, read DIR/sentiment140, weigh words and bigrams by sublinear TF-IDF and
score twelve models on test_emoticon.csv. scikit-learn featurises once and fits each model once, with the same
losses (hinge and logistic) and the fastest of its solvers below that is within `SLACK` of their best at each c.
moodbag also fits each model without its validation rows, calibrates it, and writes twelve run folders and the
summary. OMP_NUM_THREADS and POLARS_MAX_THREADS limit the threads.
"""

import argparse
import csv
import io
import os
import statistics
import tempfile
import time
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import moodbag.commands.sweep  # noqa: F401 (the command would import it while it is timed)
from moodbag.commands import train
from moodbag.commands.overrides import quoted

CS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
SLACK = 0.003  # of accuracy
SOLVERS = {
    "svm": {
        f"liblinear, tol={tol:g}": lambda c, tol=tol: LinearSVC(C=c, loss="hinge", tol=tol, random_state=0)
        for tol in (1e-4, 0.1, 1.0)
    },
    "maxent": {
        f"{name}, tol={tol:g}": lambda c, tol=tol, options=options: LogisticRegression(
            C=c, tol=tol, random_state=0, **options
        )
        for name, options, tols in (
            ("lbfgs", {}, (1e-4,)),
            ("newton-cg", {"solver": "newton-cg"}, (1e-4,)),
            ("liblinear dual", {"solver": "liblinear", "dual": True}, (1e-4, 0.1, 1.0)),
        )
        for tol in tols
    },
}


def ours(data: Path) -> tuple[float, dict[tuple[str, float], float]]:
    """Seconds, and each job's test accuracy."""
    with tempfile.TemporaryDirectory() as out, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        os.environ["MOODBAG_CACHE"] = str(Path(out, "cache"))  # so that no earlier run helps
        sweep = ["-m", "model=svm,maxent", f"model.c={','.join(map(str, CS))}", "features=ngram"]
        start = time.perf_counter()
        train.main([*sweep, "data=sentiment140", f"data.root={quoted(str(data))}", f"out={quoted(out)}"])
        seconds = time.perf_counter() - start
        rows = pl.read_csv(Path(out, "summary.csv")).select("model", "model.c", "test/accuracy").rows()
    return seconds, {(model, c): accuracy for model, c, accuracy in rows}


def featurised(data: Path):
    def read(name: str) -> tuple[list[str], list[str]]:
        with (data / "sentiment140" / name).open(encoding="latin-1", newline="") as file:
            rows = list(csv.reader(file))
        return [row[5] for row in rows], [row[0] for row in rows]

    start = time.perf_counter()
    (texts, labels), (test_texts, test_labels) = read("train.csv"), read("test_emoticon.csv")
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    sets = (vectorizer.fit_transform(texts), labels), (vectorizer.transform(test_texts), test_labels)
    return time.perf_counter() - start, sets


def fitted(solver, sets) -> tuple[float, list[float]]:
    start = time.perf_counter()
    accuracies = [solver(c).fit(*sets[0]).score(*sets[1]) for c in CS]
    return time.perf_counter() - start, accuracies


def median(measure, repeats: int):
    runs = [measure() for _ in range(repeats)]
    return statistics.median(seconds for seconds, _ in runs), runs[0][1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds sentiment140/")
    parser.add_argument("--repeats", type=int, default=1, help="the median is shown; default: %(default)s")
    options = parser.parse_args()
    if not (options.data / "sentiment140").is_dir():
        parser.error(f"{options.data} has no folder sentiment140.")
    warnings.simplefilter("ignore", ConvergenceWarning)
    seconds, accuracies = median(lambda: ours(options.data), options.repeats)
    featurising, sets = median(lambda: featurised(options.data), options.repeats)

    print("| test accuracy, % | solver | seconds | " + " | ".join(f"c={c:g}" for c in CS) + " |")
    print("|---|---|" + "--:|" * (len(CS) + 1))
    fastest, default = featurising, featurising
    for model, solvers in SOLVERS.items():
        wanted = [accuracies[model, c] for c in CS]
        tried = {name: fitted(solver, sets) for name, solver in solvers.items()}
        best = np.max([found for _, found in tried.values()], axis=0)
        chosen = min(tried, key=lambda name: (max(SLACK, *(best - tried[name][1])), tried[name][0]))
        fastest += tried[chosen][0]
        default += next(iter(tried.values()))[0]
        print(f"| moodbag {model} | exact | | " + " | ".join(f"{100 * a:.1f}" for a in wanted) + " |")
        for name, (taken, found) in tried.items():
            cells = [
                f"**{name}**" if name == chosen else name,
                f"{taken:.1f}",
                *(f"{100 * a:.1f}" for a in found),
            ]
            print(f"| scikit-learn {model} | " + " | ".join(cells) + " |")

    print("\n| the whole sweep | seconds | over moodbag's |\n|---|--:|--:|")
    for name, taken in {
        "moodbag": seconds,
        f"scikit-learn, fastest solvers ({featurising:.1f} s to featurise)": fastest,
        "scikit-learn, default solvers": default,
    }.items():
        print(f"| {name} | {taken:.1f} | {taken / seconds:.2f} |")


if __name__ == "__main__":
    main()
