"""The default recipe on short texts of hundreds or thousands of classes, beside a tuned LinearSVC.

    python -m benchmarks.classes --data DIR

The texts are made up, in the manner of a help desk's intents. Each is a run of words from a real tweet, among
which stand a few key words of its class. Neighbouring classes share key words, some are misspelt or missing, and
class sizes follow Zipf's law. Each side runs in a fresh process. Time is that of the fit after the imports, and
memory is the whole process's peak.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from benchmarks.corpora import tweets
from benchmarks.measuring import measure, peak, table, timed

SHAPES = {500: 10_000, 3000: 15_000}  # classes: training texts
PEER_CLASSES = 1000  # beyond which the peer is too slow to wait for
TEST_ROWS = 5000
SIDES = ("moodbag", "LinearSVC")
HEAD = ["classes", "texts", "side", "fit, s", "CPU, s", "peak MB", "predict, s", "file, MB", "accuracy, %"]

COMMON_WORDS = 300  # the most frequent words are never key words
KEYS, STEP = 6, 3  # class k has the KEYS words from STEP * k on, so it shares half with each neighbour
FAMILY = 10  # so many classes in a row also share one word, as the intents of one product do
ZIPF = 0.7
FEWEST = 2  # training texts a class
MISSPELT, STRAY = 0.1, 0.15


def intents(data: Path, classes: int, rows: int, part: str = "train") -> tuple[list[str], list[str]]:
    """Texts and their classes. The parts "train" and "test" share the classes, and no tweet."""
    counts = Counter(word for text, _ in tweets(data, "train") for word in text.lower().split())
    words = [word for word, _ in counts.most_common() if word.isalpha() and len(word) > 3][COMMON_WORDS:]
    needed = STEP * classes + KEYS + classes // FAMILY + 1
    keys = random.Random(0).sample(words[: 2 * needed], needed)
    ranks = random.Random(0).sample(range(1, classes + 1), classes)

    draw = random.Random(part)
    labels = list(range(classes)) * FEWEST if part == "train" else []
    shares = list(accumulate(rank**-ZIPF for rank in ranks))
    labels += draw.choices(range(classes), cum_weights=shares, k=rows - len(labels))
    draw.shuffle(labels)
    backgrounds = draw.choices([text for text, _ in tweets(data, part)], k=rows)
    texts = [_text(tweet, label, keys, draw) for tweet, label in zip(backgrounds, labels, strict=True)]
    return texts, [f"intent_{label:04}" for label in labels]


def _text(tweet: str, label: int, keys: list[str], draw: random.Random) -> str:
    words = tweet.split()[: draw.randint(4, 12)]
    said = draw.sample(keys[STEP * label : STEP * label + KEYS], draw.choice([1, 2, 3, 3, 4]))
    if draw.random() < 0.5:
        said.append(keys[-1 - label // FAMILY])
    if draw.random() < STRAY:
        said.append(draw.choice(keys))
    for word in said:
        lost = draw.randrange(len(word)) if draw.random() < MISSPELT else len(word)
        words.insert(draw.randint(0, len(words)), word[:lost] + word[lost + 1 :])
    return " ".join(words)


class TunedSVC:
    """TF-IDF of words and bigrams. C is chosen on a held-out tenth, and the model is refitted on all rows."""

    GRID = (0.3, 1.0, 3.0)

    def __init__(self) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.model_selection import GridSearchCV, ShuffleSplit
        from sklearn.svm import LinearSVC

        self.words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        held_out = ShuffleSplit(1, test_size=0.1, random_state=0)
        self.search = GridSearchCV(LinearSVC(random_state=0), {"C": self.GRID}, cv=held_out)

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        self.search.fit(self.words.fit_transform(texts), labels)
        return self

    def predict(self, texts: list[str]) -> Any:
        return self.search.predict(self.words.transform(texts))

    def save(self, file: Path) -> None:
        import joblib

        joblib.dump((self.words, self.search.best_estimator_), file)


def work(side: str, data: Path, classes: int, rows: int) -> list[float]:
    """The figures of HEAD."""
    from moodbag import Classifier

    if side == "moodbag":
        from moodbag import fitting, presets  # noqa: F401 (fit would import them while it is timed)
    model = Classifier(trainer="cpu") if side == "moodbag" else TunedSVC()
    training, (test, truth) = intents(data, classes, rows), intents(data, classes, TEST_ROWS, "test")
    cpu = time.process_time()
    fit, cpu = timed(model.fit, *training)[0], time.process_time() - cpu
    predict, decided = timed(model.predict, test)
    megabytes = peak()
    with tempfile.TemporaryDirectory() as scratch:
        model.save(file := Path(scratch, "model"))
        size = file.stat().st_size / 1e6
    right = sum(answer == label for answer, label in zip(decided, truth, strict=True))
    return [fit, cpu, megabytes, predict, size, 100 * right / TEST_ROWS]


def compared(data: Path, classes: int, rows: int) -> list[list[str]]:
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for side in SIDES[: 1 + (classes <= PEER_CLASSES)]:
            options = ["--data", data, "--classes", classes, "--rows", rows, "--side", side]
            measure([sys.executable, "-m", "benchmarks.classes", *options], out := Path(scratch, "out"))
            found[side] = json.loads(out.read_text())
    return [
        [f"{classes:,}", f"{rows:,}", side, *(f"{figure:,.2f}" for figure in figures)]
        for side, figures in found.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.classes", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sentiment140/")
    parser.add_argument("--classes", type=int, help=f"default: {' and '.join(map(str, SHAPES))}")
    parser.add_argument("--rows", type=int, help="training texts, with --classes")
    parser.add_argument("--side", choices=SIDES, help="run only this one, in this process")
    given = parser.parse_args()
    shapes = {given.classes: given.rows or SHAPES.get(given.classes, 15_000)} if given.classes else SHAPES
    if given.side:
        print(json.dumps(work(given.side, given.data, *shapes.popitem())))
    else:
        lines = [line for shape in shapes.items() for line in compared(given.data, *shape)]
        print(table(HEAD, lines, left=3))
