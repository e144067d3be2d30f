"""A sweep's jobs side by side: ranked on validation, and tested against the best."""

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.evaluation import diagnostics
from moodbag.evaluation.findings import Findings
from moodbag.evaluation.uncertainty import Interval, paired_p
from moodbag.reports.charts import Chart, Point, number_axis, percent_axis
from moodbag.reports.pages import FIGURE_NAMES, render


def fingerprint(corpus: Corpus, answers: np.ndarray) -> str:
    """Equal for the same texts in the same order, with the same votes or right answers."""
    digest = sha256(json.dumps(corpus.labels).encode())
    for start in range(0, len(corpus), 50_000):
        digest.update(corpus.texts[start : start + 50_000].str.join("\0").cast(pl.Binary).item() + b"\0")
    digest.update(answers.tobytes())
    return digest.hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Result:
    """What a summary needs of a finished run. It holds no texts, so that it is cheap to send and to keep."""

    figures: dict[str, float]
    intervals: dict[str, Interval]
    labels: tuple[str, ...]
    truth: np.ndarray
    predicted: np.ndarray
    exclusive: bool
    fingerprint: str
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
            fingerprint(test.corpus, test.truth),
            diagnostics.collapse(test),
            run.notes,
            run.metric,
        )

    def shares(self, answers: np.ndarray) -> dict[str, float]:
        """The share of the test rows that has each of the commonest labels in `answers`."""
        return {self.labels[i]: float(answers[:, i].mean()) for i in diagnostics.commonest(self.truth)}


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


@dataclass(frozen=True)
class Standing:
    job: Job
    result: Result
    rank: int
    difference: float | None = None  # from the best run, on the test rows
    p: float | None = None


@dataclass(frozen=True)
class Summary:
    jobs: list[Job]
    metric: str
    command: str

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for job in self.jobs for key in job.settings))

    @cached_property
    def extra_tests(self) -> list[str]:
        """The names of the data's further test sets."""
        parts = dict.fromkeys(key.partition("/")[0] for s in self.standings for key in s.result.figures)
        return [part for part in parts if part not in ("train", "val", "test", "baseline")]

    @cached_property
    def failed(self) -> list[Job]:
        return [job for job in self.jobs if job.result is None]

    @cached_property
    def standings(self) -> list[Standing]:
        """Validation picks the best run, so the test rows can judge the others against it without bias."""
        finished = [(job, job.result) for job in self.jobs if job.result]
        finished.sort(key=lambda pair: -pair[1].figures[f"val/{self.metric}"])
        best, key = finished[0][1], f"test/{self.metric}"
        standings = []
        for rank, (job, result) in enumerate(finished, 1):
            if result is best or (result.fingerprint, result.exclusive) != (best.fingerprint, best.exclusive):
                standings.append(Standing(job, result, rank))
            else:
                p = paired_p(best.truth, best.predicted, result.predicted, best.exclusive, self.metric)
                standings.append(Standing(job, result, rank, result.figures[key] - best.figures[key], p))
        return standings

    @cached_property
    def notes(self) -> list[str]:
        """Each of the runs' notes once, after the folders that it is about, unless it is about all."""
        about: dict[str, list[str]] = {}
        for job in self.jobs:
            for note in dict.fromkeys(job.result.notes if job.result else []):
                about.setdefault(note, []).append(job.folder)
        return [
            note if len(folders) == len(self.standings) else f"{diagnostics.listed(folders, 3)}: {note}"
            for note, folders in about.items()
        ]

    def table(self) -> pl.DataFrame:
        """summary.csv: a row a job, the best first and the failed last."""
        rows: list[dict[str, Any]] = []
        for standing in self.standings:
            job, result = standing.job, standing.result
            bounds = {
                f"{part}/{self.metric}_{end}": bound
                for part in ("val", "test")
                for end, bound in zip(("low", "high"), result.intervals[f"{part}/{self.metric}"], strict=True)
            }
            rows.append(
                {"rank": standing.rank, "run": job.folder, "status": "finished"}
                | {key: job.settings.get(key) for key in self.keys}
                | result.figures
                | bounds
                | {"difference_from_best": standing.difference, "p_value": standing.p}
                | {"collapsed": result.collapse is not None, "seconds": round(job.seconds, 2), "error": None}
            )
        rows += [{"status": "failed", **job.settings, "error": job.error} for job in self.failed]
        return pl.DataFrame(rows, infer_schema_length=None)

    def curves(self) -> dict[str, dict[str, Chart]]:
        """For each key swept over numbers: validation and test against it, a line for each other setting."""
        curves = {}
        for key in self.keys:
            numbers = {
                s.rank: x for s in self.standings if (x := _number(s.job.settings.get(key))) is not None
            }
            if len(set(numbers.values())) > 1 and key != "seed":
                curves[key] = {part: self._curve(key, numbers, part) for part in ("val", "test")}
        return curves

    def _curve(self, key: str, numbers: dict[int, float], part: str) -> Chart:
        lines: dict[str, list[Point]] = {}
        for rank, x in sorted(numbers.items(), key=lambda pair: pair[1]):
            job, result = self.standings[rank - 1].job, self.standings[rank - 1].result
            y, interval = result.figures[f"{part}/{self.metric}"], result.intervals[f"{part}/{self.metric}"]
            line = " ".join(f"{other}={value}" for other, value in job.settings.items() if other != key)
            lines.setdefault(line, []).append(Point(x, y, f"{job.name}: {y:.1%}", interval))
        axis = number_axis(key, list(numbers.values()))
        return Chart(axis, dict(sorted(lines.items())), f"{part} {FIGURE_NAMES[self.metric]}")

    def page(self) -> str:
        bounds = [
            bound
            for standing in self.standings
            for part in ("val", "test")
            for bound in standing.result.intervals[f"{part}/{self.metric}"]
        ]
        alike: dict[str, list[Standing]] = {}
        for standing in self.standings:
            alike.setdefault(standing.result.fingerprint, []).append(standing)
        return render("summary.html", sweep=self, axis=percent_axis("", bounds), alike=list(alike.values()))


def _number(value: str | None) -> float | None:
    try:
        number = float(value or "")
    except ValueError:
        return None
    return number if np.isfinite(number) else None
