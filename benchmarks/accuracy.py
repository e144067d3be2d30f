"""Test scores of the default recipe beside a tuned scikit-learn, or what each ingredient adds on validation rows.

python -m benchmarks.accuracy --data DIR [--ingredients | --contextual]
"""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from benchmarks.measuring import table
from moodbag import fitting, parts, presets
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import folds, split_off
from moodbag.evaluation.metrics import figures
from moodbag.runs.testing import score

ROWS = [  # data, task, metric, folds
    ("sentiment140", "max_label", "accuracy", None),
    ("reactions", "max_label", "accuracy", None),
    ("reactions", "presence", "macro_f1", None),
    ("tweeteval", "max_label", "macro_recall", None),
    ("targets", "max_label", "macro_recall", None),
    ("goemotions", "presence", "macro_f1", None),
    ("polarity", "max_label", "accuracy", 10),
]
WITHOUT = {
    "character n-grams": {"features.blocks.characters": None},
    "opinion words, ratings and faces": {"features.blocks.opinion": None},
    "Empath's categories": {"features.blocks.categories": None},
    "negation scope": {"features.blocks.negated": None},
    "flipping negated opinions": {"text.negation_flip": False},
    "punctuation": {"text.punctuation": False},
    "the query": {"text.query": False},
    "log-count ratios": {"model.members.logistic.log_ratios": False},
    "the Naive Bayes member": {"model.members.bayes": None},
    "vote shares": {"model.vote_shares": False},
    "offsets and thresholds": {"model.offsets": False},
}


@dataclass
class Row:
    root: Path
    data: str
    task: str
    metric: str
    folds: int | None

    def config(self, features: str = "rich", overrides: dict[str, Any] | None = None) -> dict[str, Any]:
        groups = {"data": self.data, "task": self.task, "model": "best", "features": features, "text": "auto"}
        groups |= {"selection": "none", "solver": "exact", "trainer": "cpu"}
        values = {"metric": self.metric, "calibrate": True, "seed": 0, "cache_gb": 4}
        return presets.compose(groups, values, {"data.root": str(self.root)} | (overrides or {}))

    @cached_property
    def splits(self) -> Any:
        return parts.build(self.config()["data"]).load(0)

    @cached_property
    def tests(self) -> list[tuple[Corpus, Corpus | None, Corpus]]:
        """Training, validation and test rows."""
        if not self.folds:
            return [(self.splits.train, self.splits.val, self.splits.test)]
        rows = self.splits.train.join(self.splits.test)
        return [(rows.take(fit), None, rows.take(held)) for fit, held in folds(rows, self.folds, 0)]

    @cached_property
    def trial(self) -> list[tuple[Corpus, Corpus | None, Corpus]]:
        """A fifth of the training rows stands in for the test rows."""
        fit, held = split_off(self.splits.train, 0.2, 0)
        return [(self.splits.train.take(fit), None, self.splits.train.take(held))]

    def figure(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
        truth, predicted = map(np.concatenate, zip(*pairs, strict=True))
        return 100 * figures(truth, predicted, self.task == "max_label")[self.metric]

    def ours(self, splits: list[Any], features: str, overrides: dict[str, Any] | None = None) -> float:
        pairs = []
        for train, val, test in splits:
            fit = fitting.fit(fitting.Recipe.from_config(self.config(features, overrides)), train, val)
            scored = score(fit.predictor, fit.task, test)
            pairs.append((scored.truth, scored.predicted))
        return self.figure(pairs)

    def peer(self, splits: list[Any]) -> float:
        """TF-IDF on words and bigrams with LinearSVC. C and class weights are chosen on validation rows."""
        task, pairs = parts.build(self.config()["task"]), []

        def answers(train: Corpus, test: Corpus, settings: list[Any]) -> list[tuple[np.ndarray, np.ndarray]]:
            vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
            x, asked = vectorizer.fit_transform(train.texts), vectorizer.transform(test.texts)
            found = []
            for c, class_weight in settings:
                svm = LinearSVC(C=c, class_weight=class_weight, random_state=0)
                if task.exclusive:
                    said = svm.fit(x, task.winners(train)).predict(asked)[:, None] == np.arange(
                        len(test.labels)
                    )
                else:
                    said = OneVsRestClassifier(svm).fit(x, task.targets(train)).predict(asked) > 0
                found.append((task.targets(test), said))
            return found

        grid = [(c, class_weight) for c in (0.1, 0.3, 1, 3) for class_weight in (None, "balanced")]
        for train, val, test in splits:
            train, val = (train, val) if val else map(train.take, split_off(train, 0.1, 0))
            best = grid[np.argmax([self.figure([pair]) for pair in answers(train, val, grid)])]
            pairs += answers(train.join(val), test, [best])
        return self.figure(pairs)

    @property
    def name(self) -> str:
        task = f" {self.task}" if self.splits.train.kind == "votes" else ""
        return f"{self.data}{task}, {f'{self.folds}-fold ' if self.folds else ''}{self.metric}"


def scores(rows: list[Row]) -> str:
    lines = []
    for row in rows:
        named = {row.name: row.tests}
        named |= {
            f"{row.data}, {name} test": [(*row.tests[0][:2], test)]
            for name, test in row.splits.extra_tests.items()
        }
        for name, splits in named.items():
            found = (row.peer(splits), row.ours(splits, "rich"), row.ours(splits, "best"))
            lines.append([name, *(f"{figure:.1f}" for figure in found)])
    return table(["set, metric", "scikit-learn", "`features=rich`", "`features=best`"], lines, left=1)


def contextual(rows: list[Row]) -> str:
    lines = [[row.name, f"{row.ours(row.tests, 'contextual'):.1f}"] for row in rows]
    return table(["set, metric", "`features=contextual`"], lines, left=1)


def ingredients(rows: list[Row]) -> str:
    columns = []
    for row in rows:
        whole, train = row.ours(row.trial, "rich"), row.splits.train
        unused = {"the query": train.queries is None, "vote shares": train.kind != "votes"}
        gains = [
            None if unused.get(name) else whole - row.ours(row.trial, "rich", change)
            for name, change in WITHOUT.items()
        ]
        gains.append(row.ours(row.trial, "best") - whole)
        columns.append([f"{whole:.1f}", *("" if gain is None else f"{gain:+.1f}" for gain in gains)])
    names = ["`features=rich`, whole", *WITHOUT, "vectors (`features=best`)"]
    heads = [row.name.partition(",")[0] for row in rows]
    return table(["ingredient", *heads], [list(line) for line in zip(names, *columns, strict=True)], left=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds a folder for each set")
    for other in (ingredients, contextual):
        parser.add_argument(f"--{other.__name__}", action="store_const", const=other, dest="table")
    options = parser.parse_args()
    print((options.table or scores)([Row(options.data, *row) for row in ROWS]))
