"""How often a sweep of equal models reports a difference, and what gap it can find.

    python -m benchmarks.comparisons

Each simulated sweep draws 1,000 new rows, splits them as moodbag does, and tests every setting against the one with
the best test figure, which is the worst case for a false report. Each setting sees features of its own, all drawn
alike, so the settings are equal by construction and yet disagree on many rows.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.measuring import table
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split, folds, split_off
from moodbag.evaluation.answers import Answers
from moodbag.evaluation.comparison import Contrast, Repeats, contrast, corrected
from moodbag.evaluation.significance import SIGNIFICANT

ROWS, WORDS, SETTINGS = 1000, 40, 4
CLASSES = np.repeat([0, 1, 2], [600, 300, 100])
TRUTH = CLASSES[:, None] == np.arange(3)
EVIDENCE = np.random.default_rng(0).normal(size=(3, WORDS))  # how each class moves each word's log rate
STRENGTH = 0.35
WEAKER = (0.06, 0.09, 0.12, 0.15, 0.19, 0.24, 0.3)  # taken from STRENGTH, to plant a gap

# From bags, a split and a source of the fit's own randomness, to scores [held rows, classes].
Learner = Callable[[np.ndarray, Split, np.random.Generator], np.ndarray]


def naive_bayes(bags: np.ndarray, split: Split, random: np.random.Generator) -> np.ndarray:
    fit, held = split
    counts = TRUTH[fit].T @ bags[fit] + 1
    return bags[held] @ np.log(counts / counts.sum(1, keepdims=True)).T + np.log(TRUTH[fit].mean(0))


def unstable(bags: np.ndarray, split: Split, random: np.random.Generator) -> np.ndarray:
    """Least squares on a quarter of the training rows, so that the seed and the training rows matter much."""
    fit, held = random.permutation(split[0])[: len(split[0]) // 4], split[1]
    gram = bags[fit].T @ bags[fit] + np.eye(WORDS)
    return bags[held] @ np.linalg.solve(gram, bags[fit].T @ TRUTH[fit])


def noisy_scores(bags: np.ndarray, split: Split, random: np.random.Generator) -> np.ndarray:
    """No learning: the true weights, with noise whose size is the luck of this fit."""
    scores = bags[split[1]] @ EVIDENCE.T + np.log(TRUTH.mean(0)) / STRENGTH
    return scores + random.uniform(0, 4) * random.normal(size=scores.shape)


LEARNERS: dict[str, Learner] = {
    "Naive Bayes": naive_bayes,
    "unstable": unstable,
    "noisy scores": noisy_scores,
}


class Design(NamedTuple):
    kind: str  # cv, split or file
    seeds: int

    def __str__(self) -> str:
        names = {"cv": "`cv=5`", "split": "random test rows", "file": "one test file"}
        return f"{names[self.kind]}, {self.seeds} seed{'s' * (self.seeds > 1)}"


DESIGNS = [
    *(Design("cv", seeds) for seeds in (1, 3)),
    *(Design("split", seeds) for seeds in (1, 2, 3, 10)),
    Design("file", 3),
]


@cache
def splits(kind: str, seed: int) -> list[Split]:
    corpus = Corpus(
        pl.Series(range(ROWS)).cast(pl.String), ("a", "b", "c"), TRUTH.astype(np.float32), "label"
    )
    return folds(corpus, 5, seed) if kind == "cv" else [split_off(corpus, 0.2, seed * (kind == "split"))]


def setting(
    design: Design, learner: Learner, random: np.random.Generator, strength: float = STRENGTH
) -> Repeats:
    rates = np.exp(strength * EVIDENCE)
    bags = random.poisson((12 * rates / rates.sum(1, keepdims=True))[CLASSES]).astype(float)
    repeats = []
    for seed in range(design.seeds):
        answer, fold = np.zeros(ROWS, int), np.full(ROWS, -1)
        for number, split in enumerate(splits(design.kind, seed)):
            answer[split[1]], fold[split[1]] = learner(bags, split, random).argmax(1), number
        every_row = Answers(np.arange(ROWS), TRUTH, answer[:, None] == np.arange(3), True, fold)
        repeats.append(every_row.take(fold >= 0))
    return repeats


def against_best(settings: list[Repeats], metric: str) -> dict[int, Contrast]:
    best, *others = np.argsort(
        [-sum(answers.figures[metric] for answers in one) for one in settings]
    ).tolist()
    contrasts = [contrast(settings[other], settings[best], metric) for other in others]
    return dict(zip(others, corrected(contrasts, chosen=True), strict=True))


def false_reports(design: Design, learner: Learner, metric: str, sweeps: int) -> tuple[float, float]:
    """The share of sweeps of two equal settings, and of four, that report any difference."""
    random, reports = np.random.default_rng(0), []
    for _ in range(sweeps):
        settings = [setting(design, learner, random) for _ in range(SETTINGS)]
        tested = (against_best(settings[:count], metric).values() for count in (2, SETTINGS))
        reports.append([min(one.p for one in contrasts) < SIGNIFICANT for contrasts in tested])
    of_two, of_four = np.mean(reports, axis=0)
    return of_two, of_four


def power(design: Design, weaker: float, sweeps: int) -> tuple[float, float, float]:
    """The gap in accuracy of one weaker Naive Bayes, and how often it is found among two settings and among four."""
    random, found = np.random.default_rng(0), []
    for _ in range(sweeps):
        settings = [
            setting(design, naive_bayes, random, STRENGTH - weaker * (at == 0)) for at in range(SETTINGS)
        ]
        means = np.mean([[answers.figures["accuracy"] for answers in one] for one in settings], axis=1)
        tested = (against_best(settings[:count], "accuracy").get(0) for count in (2, SETTINGS))
        found.append([means[1:].mean() - means[0], *(bool(one and one.p < SIGNIFICANT) for one in tested)])
    gap, of_two, of_four = np.mean(found, axis=0)
    return gap, of_two, of_four


def findable(design: Design, sweeps: int) -> list[str]:
    """In points, the gap that is found four times in five, between the two measured gaps around it."""
    measured = [power(design, WEAKER[0], sweeps)]
    while min(measured[-1][1:]) < 0.8:
        measured.append(power(design, WEAKER[len(measured)], sweeps))
    gaps, *rates = np.transpose(measured)
    return [f"{100 * np.interp(0.8, np.maximum.accumulate(rate), gaps):.1f}" for rate in rates]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--sweeps", type=int, default=1000, help="for each cell; a tenth as many for each gap"
    )
    parser.add_argument(
        "--metric", choices=("accuracy", "macro_f1"), default="accuracy", help="of the false reports"
    )
    parser.add_argument(
        "--designs", type=int, nargs="+", default=range(len(DESIGNS)), help="rows of the table"
    )
    options, rows = parser.parse_args(), []
    for design in (DESIGNS[at] for at in options.designs):
        rates = (
            false_reports(design, learner, options.metric, options.sweeps) for learner in LEARNERS.values()
        )
        gaps = findable(design, options.sweeps // 10)
        rows.append([str(design), *(f"{two:.1%} / {four:.1%}" for two, four in rates), " / ".join(gaps)])
    print(table(["2 / 4 settings", *LEARNERS, "gap found"], rows))


if __name__ == "__main__":
    main()
