"""Check `moodbag analyze`: how often its intervals hold the true share, how wide they are, and its speed.

    python -m benchmarks.analysis --data DIR [--run RUN] [--only intervals]

The intervals come from random samples of DIR/app_reviews/reviews.csv, whose stars give every row's true label. The
posts to time are DIR/sentiment140's tweets, repeated, with random groups and times. RUN has the labels negative,
neutral and positive; by default it is `sentiment`. Needs Linux or macOS.
"""

import argparse
import csv
import random
import statistics
import tempfile
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

from benchmarks.corpora import tweets
from benchmarks.measuring import MOODBAG, measure, table

LABELS = 200
STARS = {"1": "negative", "2": "negative", "3": "neutral", "4": "positive", "5": "positive"}


def intervals(run: str, data: Path, draws: int) -> None:
    import numpy as np

    from moodbag.analysis.breakdown import Shares
    from moodbag.analysis.groups import groups_of
    from moodbag.analysis.reading import AnalysisFlags, FileRows
    from moodbag.analysis.truth import Truth
    from moodbag.scoring.predictor import Predictor

    predictor = Predictor.load(run)
    file = FileRows.read(
        data / "app_reviews/reviews.csv", AnalysisFlags(text="review", by=["bank", "rating"])
    )
    answered, banks = file.answered(predictor), groups_of(file.columns["bank"], file.holder)
    marks = file.columns["rating"].replace(STARS).to_numpy()[:, None] == np.array(predictor.labels)
    generator = np.random.default_rng(0)
    samples = [generator.choice(len(marks), LABELS, replace=False) for _ in range(draws)]
    rows = []
    for names, codes in [(["all"], np.zeros_like(banks.codes)), (banks.names, banks.codes)]:
        found = [Shares.of(answered, codes, len(names), Truth("", at, marks[at], []), True) for at in samples]
        _, low, high = np.stack([shares.estimate for shares in found], axis=1)  # each [draws, groups, labels]
        for (group, column), _ in np.ndenumerate(low[0]):
            label, member = predictor.labels[column], codes == group
            true, bounds = marks[member, column].mean(), (low[:, group, column], high[:, group, column])
            coverage, width = (
                np.mean((bounds[0] <= true) & (true <= bounds[1])),
                np.nanmean(bounds[1] - bounds[0]),
            )
            # The labels whose usual interval, p ± 1.96 sqrt(p (1 - p) / n), would be as wide.
            worth = true * (1 - true) * (2 * 1.96 / width) ** 2 / (LABELS * member.mean())
            is_polar = len(names) == 1 and label != "neutral"
            figures = [
                f"{100 * x:.1f}" for x in (true, answered.decided[member, column].mean(), coverage, width)
            ]
            rows.append([names[group], label, *figures, f"{worth:.2f}x" if is_polar else ""])
    head = [
        f"{draws:,} samples of {LABELS}",
        "label",
        "true, %",
        "the model's, %",
        "coverage, %",
        "width, points",
    ]
    print(table([*head, "worth in labels"], rows, left=2), flush=True)


def speed(run: str, data: Path, count: int, repeats: int, folder: Path) -> None:
    posts, truth, generator = folder / "posts.csv", folder / "truth.csv", random.Random(0)
    with (
        posts.open("w", encoding="utf-8", newline="") as file,
        truth.open("w", encoding="utf-8", newline="") as some,
    ):
        all_rows, sample = csv.writer(file), csv.writer(some)
        all_rows.writerow(["text", "shop", "date"])
        sample.writerow(["text", "label"])
        for text, label in islice(cycle(tweets(data, "train")), count):
            date = datetime.fromtimestamp(generator.randrange(1_600_000_000, 1_700_000_000), UTC)
            all_rows.writerow([text, f"shop {generator.randrange(10)}", date.isoformat()])
            sample.writerows([[text, label]] * (generator.random() < LABELS / count))
    analyze = ["analyze", run, posts, "--by", "shop", "--time", "date", "--out", folder / "analysis"]
    commands = {
        "`predict`": ["predict", run, posts, "--out", folder / "answers.csv"],
        "`analyze --by --time`": analyze,
        "`analyze --by --time --truth`": [*analyze, "--truth", truth],
    }
    rounds = [
        [measure([*MOODBAG, *words], folder / "out") for words in commands.values()] for _ in range(repeats)
    ]
    medians = [list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    rows = []
    for name, (seconds, megabytes) in zip(commands, medians, strict=True):
        times = seconds / medians[0][0]
        rows.append([name, f"{seconds:.2f}", f"{times:.2f}x", f"{megabytes:,.0f}"])
    head = [f"{count:,} posts, whole process", "seconds", "of `predict`", "peak MB"]
    print(table(head, rows), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds app_reviews/, sentiment140/")
    parser.add_argument("--run", default="sentiment")
    parser.add_argument("--only", choices=["intervals", "speed"])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, run = Path(scratch), options.run
        if options.only != "intervals":  # first, while this process is small: a child starts from its peak
            speed(run, options.data, options.posts, options.repeats, folder)
        if options.only != "speed":
            intervals(run, options.data, options.draws)


if __name__ == "__main__":
    main()
