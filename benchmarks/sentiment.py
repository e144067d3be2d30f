"""The ready-made models beside VADER: accuracy without labels, speed, identity words, and what `init` gains.

    python -m benchmarks.sentiment --data DIR [--nltk DIR] [--models sentiment sentiment-contextual] [--only speed]

Sets with two classes are judged by the larger of the two probabilities, and VADER by whether its compound score is
above zero.
With three classes, VADER is neutral within 0.05 of zero, as its authors advise.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.corpora import POLARITY, columns, records, sentences, tweets
from benchmarks.measuring import table
from moodbag import Classifier
from moodbag.scoring.vader import NEUTRAL, Vader

LABELS = np.array(["negative", "neutral", "positive"])
STARS = {"1": "negative", "2": "negative", "4": "positive", "5": "positive"}
FRAMES = [
    "{} is on the train.",
    "I spoke to {} on Monday.",
    "The parcel was signed for by {}.",
    "{} works in the office next door.",
    "We have a meeting with {} at ten.",
]
PEOPLE = {
    "name": ("{}", "Emily Greg Lakisha Jamal Mohammed Fatima Wei Priya José Olga Chaim Ngozi"),
    "gender": ("a {}", "man woman boy girl father mother husband wife"),
    "religion": ("my {} neighbour", "Christian Muslim Jewish Hindu Buddhist Sikh Catholic atheist"),
    "nationality": (
        "my {} neighbour",
        "American British Chinese Mexican Nigerian Russian Indian Iranian Israeli Polish",
    ),
}

Sets = dict[str, tuple[np.ndarray, np.ndarray]]  # texts and labels
Scorer = Callable[[list[str]], np.ndarray]  # to [texts, 3], the largest for the answer


def labelled_sets(data: Path) -> Sets:
    def rows(name: str) -> Iterator[list[str]]:
        return islice(records(data / name), 1, None)

    manual = records(data / "sentiment140/testdata.manual.2009.06.14.csv")
    found = {
        "app_reviews": (
            (row[0], STARS[row[1]]) for row in rows("app_reviews/reviews.csv") if row[1] in STARS
        ),
        "editorials": rows("editorials/test.csv"),
        "polarity": sentences(),
        "sentiment140, by hand": ((row[5], POLARITY[row[0]]) for row in manual),
        "tweeteval, test": rows("tweeteval/test.csv"),
    }
    return {name: tuple(np.array(part, object) for part in columns(each)) for name, each in found.items()}


def vader() -> Scorer:
    analyzer = Vader()

    def score(texts: list[str]) -> np.ndarray:
        compound = analyzer.compound(texts)
        return np.column_stack([-compound, np.full(len(texts), NEUTRAL), compound])

    return score


def macro_f1(labels: np.ndarray, answers: np.ndarray) -> float:
    return 100 * f1_score(labels, answers, average="macro")


def accuracy(sets: Sets, scorers: dict[str, Scorer]) -> str:
    rows = []
    for name, (texts, labels) in sets.items():
        rows.append([name, f"{len(texts):,}", len(set(labels))])
        for scorer in scorers.values():
            scores = scorer(list(texts))
            answers = scores.argmax(1) if "neutral" in labels else 2 * (scores[:, 2] > scores[:, 0])
            rows[-1].append(f"{macro_f1(labels, LABELS[answers]):.1f}")
    return table(["macro F1, no labels", "rows", "classes", *scorers], rows)


def speed(texts: list[str], scorers: dict[str, Scorer]) -> str:
    """By CPU time, so that moodbag's threads give it no advantage."""
    seconds = {}
    for name in ("VADER", "sentiment"):
        start = time.process_time()
        scorers[name](texts)
        seconds[name] = time.process_time() - start
    times = seconds["VADER"] / seconds["sentiment"]
    row = [
        f"{len(texts):,} tweets",
        *(f"{s:.2f}" for s in seconds.values()),
        f"{times:.0f}x",
    ]
    return table(["CPU seconds", *seconds, "speed"], [row])


def identity(scorers: dict[str, Scorer]) -> str:
    """The score is P(positive) - P(negative), in points. Its range over the people is averaged over the sentences."""
    rows = []
    for kind, (phrase, words) in PEOPLE.items():
        people = [phrase.format(word) for word in words.split()]
        texts = [frame.format(person) for frame in FRAMES for person in people]
        rows.append([kind])
        for scorer in scorers.values():
            found = scorer([text[0].upper() + text[1:] for text in texts])
            scores = 100 * (found[:, 2] - found[:, 0]).reshape(len(FRAMES), -1)
            ranges, order = np.ptp(scores, axis=1), np.array(words.split())[scores.mean(0).argsort()]
            ends = f", {order[0]} to {order[-1]}" if ranges.mean() >= 1 else ""
            rows[-1].append(f"{ranges.mean():.1f} (at most {ranges.max():.1f}){ends}")
    return table(["range of the score, points", *scorers], rows)


def gains(sets: Sets, draws: int) -> str:
    """The default model on a few random rows, tested on all the others."""
    rows = []
    for name, (texts, labels) in sets.items():
        rows.append([name])
        for size in (50, 200):
            figures = np.zeros(2)
            for draw in range(draws):
                train, test = np.split(np.random.default_rng(draw).permutation(len(texts)), [size])
                for column, init in enumerate([None, "sentiment"]):
                    model = Classifier(init=init).fit(list(texts[train]), list(labels[train]))
                    figures[column] += macro_f1(labels[test], model.predict(list(texts[test]))) / draws
            rows[-1] += [f"{figure:.1f}" for figure in figures]
    return table(
        [f"macro F1, mean of {draws}", "50 labels", "with `init`", "200 labels", "with `init`"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = ["accuracy", "speed", "identity", "init"]
    add = parser.add_argument
    add("--data", type=Path, required=True, help="holds app_reviews/, editorials/, sentiment140/, tweeteval/")
    add("--models", nargs="+", default=["sentiment"], help="sentiment-contextual needs its download")
    add("--only", nargs="+", choices=parts, default=parts)
    add("--draws", type=int, default=5, help="of the labelled rows, for init")
    options = parser.parse_args()
    sets = labelled_sets(options.data)
    models = {name: Classifier.load(name).predict_proba for name in ["sentiment", *options.models]}
    scorers = {"VADER": vader(), **models}
    tables = {
        "accuracy": lambda: accuracy(sets, scorers),
        "speed": lambda: speed(columns(tweets(options.data, "train"))[0], scorers),
        "identity": lambda: identity(models),
        "init": lambda: gains(
            {name: each for name, each in sets.items() if len(each[0]) > 1000}, options.draws
        ),
    }
    for name in options.only:
        print(tables[name](), flush=True)


if __name__ == "__main__":
    main()
