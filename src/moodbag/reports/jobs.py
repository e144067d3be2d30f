"""What a sweep keeps of each job."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from moodbag.evaluation import diagnostics
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.uncertainty import Interval


@dataclass(frozen=True, eq=False)
class Result:
    """What a summary needs of a finished run. It holds no texts, so that it is cheap to send and to keep."""

    figures: dict[str, float]
    intervals: dict[str, Interval]
    labels: tuple[str, ...]
    truth: np.ndarray
    predicted: np.ndarray
    exclusive: bool
    fingerprint: str  # of the test rows
    outputs: str  # a digest of the model's answers and probabilities for them
    collapse: str | None
    notes: list[str]
    metric: str

    @classmethod
    def of(cls, run: Findings) -> "Result":
        test = run.test
        answers = test.corpus.labels, test.truth, test.predicted, test.exclusive
        return cls(
            run.figures,
            run.intervals,
            *answers,
            test.corpus.fingerprint(test.truth),
            sha256(test.predicted.tobytes() + test.probabilities.tobytes()).hexdigest(),
            diagnostics.collapse(test),
            run.notes,
            run.metric,
        )


@dataclass(frozen=True)
class Job:
    settings: dict[str, str]  # the swept keys
    folder: str = ""
    result: Result | None = None
    error: str = ""
    seconds: float = 0

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings.items()) or "the only job"
