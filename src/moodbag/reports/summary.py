"""A sweep's jobs side by side: ranked on validation, and tested against the best."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus.splits import PARTS
from moodbag.evaluation import diagnostics
from moodbag.evaluation.uncertainty import Interval, paired_p
from moodbag.reports.charts import Axis, Chart, Point, number_axis, percent_axis
from moodbag.reports.heatmap import Cell, Heatmap, headings
from moodbag.reports.jobs import Job, Result
from moodbag.reports.pages import FIGURE_NAMES, points, render

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Ranked:
    job: Job
    result: Result
    rank: int
    difference: float | None = None  # from the best run, on the test rows
    p: float | None = None
    same_as: int | None = None  # the rank of a run from which this one's settings changed nothing

    @property
    def verdict(self) -> str:
        """How the run compares with the best, in a few words."""
        if self.same_as:
            return f"changed nothing from #{self.same_as}"
        if self.difference is not None:
            return points(self.difference)
        return "best" if self.rank == 1 else "other rows"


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
        return [part for part in parts if part not in PARTS]

    @cached_property
    def failed(self) -> list[Job]:
        return [job for job in self.jobs if job.result is None]

    @cached_property
    def standings(self) -> list[Ranked]:
        """Validation picks the best run, so the test rows can judge the others against it without bias."""
        finished = [(job, job.result) for job in self.jobs if job.result]
        finished.sort(key=lambda pair: -pair[1].figures.get(f"val/{self.metric}", -1))
        best, key = finished[0][1], f"test/{self.metric}"
        standings = []
        for rank, (job, result) in enumerate(finished, 1):
            standing = Ranked(job, result, rank)
            if rank > 1 and (result.fingerprint, result.exclusive) == (best.fingerprint, best.exclusive):
                p = paired_p(best.truth, best.predicted, result.predicted, best.exclusive, self.metric)
                standing = replace(standing, difference=result.figures[key] - best.figures[key], p=p)
            standings.append(standing)
        return _with_repeats_marked(standings)

    @property
    def verdict(self) -> str:
        """What the test rows say of validation's choice."""
        said: dict[str, list[str]] = {}
        for standing in self.standings[1:]:
            if standing.p is None or standing.difference is None:
                outcome = "Tested on other rows"
            elif standing.p >= SIGNIFICANT:
                outcome = "Not clearly different on the test rows"
            else:
                outcome = (
                    f"{'Better' if standing.difference > 0 else 'Worse'} on the test rows (p < {SIGNIFICANT})"
                )
            said.setdefault(outcome, []).append(f"#{standing.rank}")
        return " ".join(f"{outcome}: {diagnostics.listed(ranks)}." for outcome, ranks in said.items())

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
                f"{key}_{end}": bound
                for key, interval in self._intervals(standing).items()
                for end, bound in zip(("low", "high"), interval, strict=True)
            }
            rows.append(
                {"rank": standing.rank, "run": job.folder, "status": "finished"}
                | {key: job.settings.get(key) for key in self.keys}
                | result.figures
                | bounds
                | {"difference_from_best": standing.difference, "p_value": standing.p}
                | {"same_as": standing.same_as}
                | {"collapsed": result.collapse is not None, "seconds": round(job.seconds, 2), "error": None}
            )
        rows += [{"status": "failed", **job.settings, "error": job.error} for job in self.failed]
        return pl.DataFrame(rows, infer_schema_length=None)

    def curves(self) -> dict[str, list[Chart]]:
        """For each key swept over numbers: validation and test against it, side by side on one scale."""
        curves = {}
        for key in self.keys:
            placed = [(x, s) for s in self.standings if (x := _number(s.job.settings.get(key))) is not None]
            if len({x for x, _ in placed}) > 1 and key != "seed":
                placed.sort(key=lambda pair: pair[0])
                x_axis, y_axis = number_axis(key, [x for x, _ in placed]), self._axis([s for _, s in placed])
                curves[key] = [
                    Chart(x_axis, replace(y_axis, title=f"{part} {FIGURE_NAMES[self.metric]}"), lines)
                    for part in ("val", "test")
                    if any((lines := self._lines(key, placed, f"{part}/{self.metric}")).values())
                ]
        return curves

    def page(self) -> str:
        alike: dict[str, list[Ranked]] = {}
        for standing in self.standings:
            alike.setdefault(standing.result.fingerprint, []).append(standing)
        distributions = [_distribution(standings) for standings in alike.values()]
        return render(
            "summary.html", sweep=self, axis=self._axis(self.standings), distributions=distributions
        )

    def _intervals(self, standing: Ranked) -> dict[str, Interval]:
        """Of the metric on validation, if the run held out any rows, and on test."""
        known = standing.result.intervals
        return {key: known[key] for part in ("val", "test") if (key := f"{part}/{self.metric}") in known}

    def _axis(self, standings: list[Ranked]) -> Axis:
        return percent_axis(
            "", [end for s in standings for ends in self._intervals(s).values() for end in ends]
        )

    @staticmethod
    def _lines(key: str, placed: list[tuple[float, Ranked]], figure: str) -> dict[str, list[Point]]:
        """A line for each setting of the other keys."""
        lines: dict[str, list[Point]] = {}
        for x, standing in placed:
            job, result = standing.job, standing.result
            line = lines.setdefault(" ".join(f"{k}={v}" for k, v in job.settings.items() if k != key), [])
            if (y := result.figures.get(figure)) is not None:
                line.append(Point(x, y, f"{job.name}: {y:.1%}", result.intervals[figure]))
        return dict(sorted(lines.items()))


def _with_repeats_marked(standings: list[Ranked]) -> list[Ranked]:
    """Of runs with the very same outputs, all point to the first, or to the one that ablates nothing."""
    originals: dict[tuple[str, str], int] = {}
    for standing in sorted(standings, key=lambda s: s.job.settings.get("without") != "nothing"):
        originals.setdefault((standing.result.fingerprint, standing.result.outputs), standing.rank)
    ranks = (originals[s.result.fingerprint, s.result.outputs] for s in standings)
    return [
        s if rank == s.rank else replace(s, same_as=rank) for s, rank in zip(standings, ranks, strict=True)
    ]


def _distribution(standings: list[Ranked]) -> tuple[Heatmap, list[str]]:
    """How often the truth and each of these runs give each label; and the labels' names."""
    first = standings[0].result
    shown = diagnostics.commonest(first.truth)

    def cells(answers: np.ndarray, right: bool) -> list[Cell]:
        return [Cell(f"{100 * share:.0f}", right, share) for share in answers[:, shown].mean(axis=0)]

    rows = [("truth", cells(first.truth, True))] + [
        (" ".join(s.job.settings.values()) or s.job.name, cells(s.result.predicted, not s.result.collapse))
        for s in standings
    ]
    names = [first.labels[column] for column in shown]
    return Heatmap(headings(names), rows), names


def _number(value: str | None) -> float | None:
    try:
        number = float(value or "")
    except ValueError:
        return None
    return number if np.isfinite(number) else None
