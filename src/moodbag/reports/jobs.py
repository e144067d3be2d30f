"""What a sweep keeps of each job."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeVar

import numpy as np

from moodbag.evaluation import diagnostics
from moodbag.evaluation.answers import Answers
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.uncertainty import Interval

Run = TypeVar("Run")


@dataclass(frozen=True, eq=False)
class Result:
    """What a summary needs of a finished run. It holds no texts, so that it is cheap to send and to keep."""

    figures: dict[str, float]
    intervals: dict[str, Interval]
    labels: tuple[str, ...]
    answers: Answers  # for the test rows
    outputs: str  # a digest of those rows, and of the model's answers and probabilities for them
    collapse: str | None
    notes: list[str]
    metric: str
    is_baseline: bool  # model=majority

    @classmethod
    def of(cls, run: Findings) -> "Result":
        test, answers = run.test, Answers.of(run.test)
        outputs = (answers.rows, test.predicted, test.probabilities)
        return cls(
            run.figures,
            run.intervals,
            test.corpus.labels,
            answers,
            sha256(b"".join(array.tobytes() for array in outputs)).hexdigest(),
            diagnostics.collapse(test),
            run.notes,
            run.metric,
            run.title == "majority",
        )

    def is_comparable(self, other: "Result") -> bool:
        """Whether it has the same task and test rows, in any order."""
        same_task = (self.labels, self.answers.exclusive) == (other.labels, other.answers.exclusive)
        return same_task and np.array_equal(self.answers.rows, other.answers.rows)


@dataclass(frozen=True)
class Job:
    settings: dict[str, str]  # the swept keys
    folder: str = ""
    result: Result | None = None
    error: str = ""
    seconds: float = 0

    @property
    def name(self) -> str:
        return named(self.settings) or "the only job"


def named(settings: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def by_setting(runs: Iterable[tuple[dict[str, str], Run]]) -> list[tuple[dict[str, str], dict[str, Run]]]:
    """Runs that differ only in their seed are repeats: each setting, with its runs by seed."""
    found: dict[tuple[str, int], tuple[dict[str, str], dict[str, Run]]] = {}
    copies = Counter[str]()  # a sweeper may try the same values twice
    for swept, run in runs:
        values = {key: value for key, value in swept.items() if key != "seed"}
        copies[named(swept)] += 1
        found.setdefault((named(values), copies[named(swept)]), (values, {}))[1][swept.get("seed", "")] = run
    return [(values, dict(sorted(seeds.items()))) for values, seeds in found.values()]
