"""Time a sweep of SVM and MaxEnt over six values of c beside scikit-learn, and print Markdown tables.

    python -m benchmarks.sweep --data DIR [--repeats N] [--slow-solvers]

The sides take turns in fresh processes, and start after their imports. Both read DIR/sentiment140, weigh words
and bigrams by sublinear TF-IDF and score twelve models on test_emoticon.csv. scikit-learn featurises once and fits
each model once, with the same losses (hinge and logistic) and the fastest of its solvers below that is within
`SLACK` of their best at each c. moodbag also fits each model without its validation rows, calibrates it, and writes
twelve run folders and the summary.
"""

import argparse
import json
import sys
import tempfile
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.corpora import columns, tweets
from benchmarks.measuring import measure, table, timed

CS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
SLACK = 0.003  # of accuracy
DUAL = {"solver": "liblinear", "dual": True}
SOLVERS: dict[str, list[dict[str, Any]]] = {
    "svm": [{"tol": 0.1}, {"tol": 1.0}],
    "maxent": [DUAL | {"tol": 0.1}, DUAL | {"tol": 1.0}],
}
SLOW_SOLVERS: dict[str, list[dict[str, Any]]] = {"svm": [{}], "maxent": [{}, {"solver": "newton-cg"}, DUAL]}

Figures = dict[str, Any]  # "seconds", and for each model and solver its "seconds" and its "accuracies" by c


def moodbag(data: Path, slow: bool) -> Figures:
    import polars as pl

    from moodbag.commands import imports, overrides, train

    for module in ("moodbag.commands.sweep", "moodbag.runs.run"):
        imports.preload(module)
    with tempfile.TemporaryDirectory() as out, redirect_stdout(StringIO()):
        sweep = ["-m", "model=svm,maxent", f"model.c={','.join(map(str, CS))}", "features=ngram"]
        places = [f"data.root={overrides.quoted(str(data))}", f"out={overrides.quoted(out)}"]
        figures = {"seconds": timed(train.main, [*sweep, "data=sentiment140", *places])[0]}
        summary = pl.read_csv(Path(out, "summary.csv")).sort("model.c")
    return figures | {model: summary.filter(model=model)["test/accuracy"].to_list() for model in SOLVERS}


def scikit_learn(data: Path, slow: bool) -> Figures:
    """Its own "seconds" are those of reading and featurising."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    def featurised() -> tuple[tuple[Any, Any], ...]:
        (texts, labels), (test, truth) = (columns(tweets(data, part)) for part in ("train", "test"))
        vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
        marks = [np.array(each) == "positive" for each in (labels, truth)]  # strings would slow every fit
        return (vectorizer.fit_transform(texts), marks[0]), (vectorizer.transform(test), marks[1])

    def accuracies(model: str, options: dict[str, Any]) -> list[float]:
        kind, loss = (LinearSVC, {"loss": "hinge"}) if model == "svm" else (LogisticRegression, {})
        return [kind(C=c, random_state=0, **loss, **options).fit(*train).score(*test) for c in CS]

    warnings.simplefilter("ignore", ConvergenceWarning)
    seconds, (train, test) = timed(featurised)
    figures: Figures = {"seconds": seconds}
    for model, solvers in SOLVERS.items():
        figures[model] = {
            ", ".join(f"{key}={value}" for key, value in options.items()) or "defaults": timed(
                accuracies, model, options
            )
            for options in solvers + SLOW_SOLVERS[model] * slow
        }
    return figures


SIDES = {"moodbag": moodbag, "scikit-learn": scikit_learn}


def in_fresh_process(side: str) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        measure(
            [sys.executable, "-m", "benchmarks.sweep", *sys.argv[1:], "--side", side],
            out := Path(scratch, "out"),
        )
        return json.loads(out.read_text())


def show(ours: list[Figures], theirs: list[Figures]) -> None:
    def percent(accuracies: list[float]) -> list[str]:
        return [f"{100 * accuracy:.1f}" for accuracy in accuracies]

    totals, rows = np.array([turn["seconds"] for turn in theirs]), []
    for model in SOLVERS:
        found = {name: accuracies for name, (_, accuracies) in theirs[0][model].items()}
        seconds = {name: [turn[model][name][0] for turn in theirs] for name in found}
        best = np.max(list(found.values()), axis=0)
        chosen = min(found, key=lambda name: (max(SLACK, *(best - found[name])), median(seconds[name])))
        totals += seconds[chosen]
        rows.append([f"moodbag {model}", "exact", "", *percent(ours[0][model])])
        for name in found:
            shown = f"**{name}**" if name == chosen else name
            rows.append(
                [f"scikit-learn {model}", shown, f"{median(seconds[name]):.1f}", *percent(found[name])]
            )
    print(table(["test accuracy, %", "solver", "seconds", *(f"c={c:g}" for c in CS)], rows, left=2))

    own = [turn["seconds"] for turn in ours]
    rows = [
        [
            name,
            f"{median(times):.2f} ({min(times):.2f} to {max(times):.2f})",
            f"{median(times) / median(own):.2f}",
        ]
        for name, times in {"moodbag": own, "scikit-learn, fastest solvers": totals.tolist()}.items()
    ]
    print(table(["the whole sweep", "seconds", "over moodbag's"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds sentiment140/")
    parser.add_argument("--repeats", type=int, default=1, help="the median is shown; default: %(default)s")
    parser.add_argument(
        "--slow-solvers", action="store_true", help="also try scikit-learn's defaults and Newton's method"
    )
    parser.add_argument("--side", choices=SIDES, help="run only this one, in this process")
    options = parser.parse_args()
    if not (options.data / "sentiment140").is_dir():
        parser.error(f"{options.data} has no folder sentiment140.")
    if options.side:
        return print(json.dumps(SIDES[options.side](options.data, options.slow_solvers)))
    turns = [[in_fresh_process(side) for side in SIDES] for _ in range(options.repeats)]
    show(*map(list, zip(*turns, strict=True)))


if __name__ == "__main__":
    main()
