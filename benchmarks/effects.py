"""Whether effects can be trusted: do two halves of `reactions` agree, and do random words get any?

    python -m benchmarks.effects --data DIR [key=value ...]

DIR holds reactions/train.csv. Each half is a run of its own, with `effects=true` and the given overrides.
"""

import argparse
import tempfile
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from moodbag import Classifier
from moodbag.commands import train

TOP = 25
NOISE_WORDS, TEXTS_EACH = 200, 250  # invented; each text gets one, whatever its votes. Few texts get fewer.


class Half(NamedTuple):
    effects: pl.DataFrame
    model: Classifier


def effects_of(rows: pl.DataFrame, root: str, overrides: list[str]) -> Half:
    with tempfile.TemporaryDirectory() as folder:
        rows.write_csv(file := Path(folder, "half.csv"))
        data = ["data=reactions", f"data.root={root}", f"data.train={file}"]
        with redirect_stdout(StringIO()):
            train.main([*data, "effects=true", "logger=none", f"out={folder}/run", *overrides], "train.py")
        return Half(pl.read_csv(Path(folder, "run/effects.csv")), Classifier.load(Path(folder, "run")))


def same_signs(first: Half, second: Half) -> dict[str, int]:
    """For each label, how many of the first half's top terms have the same sign in the second."""
    listed = {
        (label, term): effect for label, term, effect in second.effects["label", "term", "effect"].rows()
    }
    counts = dict.fromkeys(second.model.classes_.tolist(), 0)
    for column, label in enumerate(counts):
        for term, effect in first.effects.filter(label=label).head(TOP)["term", "effect"].rows():
            # A word with under 20 texts there is not listed, but has an effect by the same definition.
            alone, empty = second.model.decision_function([term, ""])[:, column]
            counts[label] += effect * listed.get((label, term), alone - empty) > 0
    return counts


def main(root: str, *overrides: str) -> None:
    random, rows = np.random.default_rng(0), pl.read_csv(Path(root, "reactions/train.csv"))
    count = min(NOISE_WORDS, len(rows) // TEXTS_EACH)
    noise = ["".join(letters) for letters in random.choice(list("bcdfghjkmnpqrstvwxz"), (count, 7))]
    rows = rows.with_columns(pl.col("text") + " " + pl.Series(random.choice(noise, len(rows))))
    is_first, started = random.permutation(len(rows)) < len(rows) / 2, time.perf_counter()
    halves = [effects_of(rows.filter(half), root, list(overrides)) for half in (is_first, ~is_first)]
    print(f"A half takes {(time.perf_counter() - started) / 2:.0f} s.")
    for first, second in (halves, halves[::-1]):
        counts = same_signs(first, second)
        print(
            f"Of the top {TOP}, the same sign:",
            ", ".join(f"{label} {count}" for label, count in counts.items()),
        )
    chance = pl.concat(half.effects for half in halves).filter(pl.col("term").is_in(noise))
    print(
        f"Of {len(chance):,} effects of random words, {(chance['bound'] != 0).sum() / len(chance):.1%} have an "
        f"interval without zero, and {(chance['q'] < 0.05).sum() / len(chance):.1%} have q below 0.05."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.effects", description=__doc__)
    parser.add_argument("--data", required=True, help="holds reactions/")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    given = parser.parse_args()
    main(given.data, *given.overrides)
