"""A sweep's summary: its verdict, its notes, summary.csv and summary.html."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus.splits import PARTS
from moodbag.evaluation import diagnostics
from moodbag.evaluation.comparison import deviation
from moodbag.evaluation.significance import SIGNIFICANT
from moodbag.reports.charts import Axis, Chart, Point, number_axis, percent_axis
from moodbag.reports.heatmap import Cell, Heatmap, headings
from moodbag.reports.jobs import Job, named
from moodbag.reports.pages import FIGURE_NAMES, render
from moodbag.reports.ranking import Setting, rankings
from moodbag.reports.standings import contrast_columns

NUMBER = re.compile(r"\d[\d,.]*(?<![,.])")

Swept = dict[str, str]  # a job's value of each swept key


@dataclass(frozen=True)
class Summary:
    jobs: list[Job]
    metric: str
    command: str

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for job in self.jobs for key in job.settings))

    @cached_property
    def failed(self) -> list[Job]:
        return [job for job in self.jobs if job.result is None]

    @cached_property
    def rankings(self) -> list[list[Setting]]:
        return rankings(self.jobs, self.metric)

    @cached_property
    def settings(self) -> list[Setting]:
        return [setting for ranking in self.rankings for setting in ranking]

    @cached_property
    def seeds(self) -> int:
        return max(len(setting.runs) for setting in self.settings)

    @cached_property
    def extra_tests(self) -> list[str]:
        """The names of the data's further test sets."""
        keys = (key for job in self.jobs if job.result for key in job.result.figures)
        return [part for part in dict.fromkeys(key.partition("/")[0] for key in keys) if part not in PARTS]

    @property
    def method(self) -> str:
        """What the table's figures are."""
        spread = (
            f"means over {self.seeds} seeds ± their standard deviation"
            if self.seeds > 1
            else "with 95% intervals"
        )
        said = [f"In percent, {spread}."]
        if tests := dict.fromkeys(s.contrast.test for s in self.settings if s.contrast):
            said.append(f"p: {', or '.join(tests)}, against #1, with Holm's correction.")
        if len(self.rankings) > 1:
            said.append(
                "Settings with another task or other test rows cannot be compared, and are ranked apart."
            )
        return " ".join(said)

    def scope(self, ranking: list[Setting]) -> str:
        """The values that set this ranking apart from the others."""
        shared = set.intersection(*(set(setting.values.items()) for setting in ranking))
        values = {key: value for key, value in ranking[0].values.items() if (key, value) in shared}
        return named(values) if len(self.rankings) > 1 else ""

    @staticmethod
    def verdict(ranking: list[Setting]) -> str:
        """What the test rows say of validation's choice."""
        said: dict[str, list[str]] = {}
        for setting in ranking:
            if found := setting.contrast:
                side = "Better" if found.difference > 0 else "Worse"
                clear = f"{side} on the test rows (p < {SIGNIFICANT})"
                outcome = clear if found.p < SIGNIFICANT else "Not clearly different on the test rows"
                said.setdefault(outcome, []).append(f"#{setting.rank}")
        return " ".join(f"{outcome}: {diagnostics.listed(ranks)}." for outcome, ranks in said.items())

    @cached_property
    def warnings(self) -> list[str]:
        return _once([(s.values, [s.collapse] if s.collapse else []) for s in self.settings])

    @cached_property
    def notes(self) -> list[str]:
        return _once([(job.settings, job.result.notes) for job in self.jobs if job.result])

    def table(self) -> pl.DataFrame:
        """summary.csv: a row a job, by the rank of its setting, with the failed last."""
        rows: list[dict[str, Any]] = []
        compared = [f"{part}/{self.metric}" for part in ("val", "test")]
        for number, ranking in enumerate(self.rankings, 1):
            for setting in ranking:
                of_setting: dict[str, Any] = {"ranking": number, "seeds": len(setting.runs)}
                for key in compared:
                    of_setting |= {
                        f"{key}_mean": setting.mean(key),
                        f"{key}_sd": deviation(setting.figures(key)),
                    }
                of_setting |= contrast_columns(setting.contrast, "difference_from_best") | {
                    "same_as": setting.same_as
                }
                rows += [
                    {"rank": setting.rank, "run": job.folder, "status": "finished"}
                    | {key: job.settings.get(key) for key in self.keys}
                    | result.figures
                    | {
                        f"{key}_{end}": bound
                        for key in compared
                        for end, bound in zip(("low", "high"), result.intervals.get(key, ()), strict=False)
                    }
                    | of_setting
                    | {
                        "collapsed": result.collapse is not None,
                        "seconds": round(job.seconds, 2),
                        "error": None,
                    }
                    for job, result in setting.runs.values()
                ]
        rows += [{"status": "failed", **job.settings, "error": job.error} for job in self.failed]
        return pl.DataFrame(rows, infer_schema_length=None)

    def curves(self) -> dict[str, list[Chart]]:
        """For each key swept over numbers: validation and test against it, side by side on one scale."""
        curves = {}
        for key in self.keys:
            placed = [(x, s) for s in self.settings if (x := _number(s.values.get(key))) is not None]
            if len({x for x, _ in placed}) > 1:
                placed.sort(key=lambda pair: pair[0])
                x_axis, y_axis = number_axis(key, [x for x, _ in placed]), self._axis([s for _, s in placed])
                curves[key] = [
                    Chart(x_axis, replace(y_axis, title=f"{part} {FIGURE_NAMES[self.metric]}"), lines)
                    for part in ("val", "test")
                    if any((lines := self._lines(key, placed, f"{part}/{self.metric}")).values())
                ]
        return curves

    def page(self) -> str:
        distributions = list(map(_distribution, self.rankings))
        return render("summary.html", sweep=self, axis=self._axis(self.settings), distributions=distributions)

    def _axis(self, settings: list[Setting]) -> Axis:
        intervals = (s.interval(f"{part}/{self.metric}") for s in settings for part in ("val", "test"))
        return percent_axis("", [end for ends in intervals for end in ends or ()])

    @staticmethod
    def _lines(key: str, placed: list[tuple[float, Setting]], figure: str) -> dict[str, list[Point]]:
        """A line for each setting of the other keys."""
        lines: dict[str, list[Point]] = {}
        for x, setting in placed:
            line = lines.setdefault(named({k: v for k, v in setting.values.items() if k != key}), [])
            if (y := setting.mean(figure)) is not None:
                line.append(Point(x, y, f"{setting.name}: {y:.1%}", setting.interval(figure)))
        return dict(sorted(lines.items()))


def _once(noted: list[tuple[Swept, list[str]]]) -> list[str]:
    """Each note once, after the settings that have it. Of notes that differ only in numbers, one stands for all."""
    alike: dict[str, list[tuple[Swept, str]]] = {}
    for swept, notes in noted:
        for note in notes:
            alike.setdefault(NUMBER.sub("", note.removeprefix("Test rows: ")), []).append((swept, note))
    said = []
    for some in alike.values():
        note, subject = some[0][1], _subject([swept for swept, _ in some], [swept for swept, _ in noted])
        if any(other != note for _, other in some):
            note += " (One run's figures.)"
        said.append(f"{subject}: {note}" if subject else note)
    return said


def _subject(some: list[Swept], everyone: list[Swept]) -> str:
    """The values that set these jobs apart, if there are such, or else their names. All jobs need no name."""
    shared = {key: value for key, value in some[0].items() if all(one.get(key) == value for one in some)}
    if all(one in some for one in everyone if shared.items() <= one.items()):
        return named(shared)
    settings = (named({key: value for key, value in one.items() if key != "seed"}) for one in some)
    return diagnostics.listed([name for name in dict.fromkeys(settings) if name], 3) or "Some seeds"


def _distribution(ranking: list[Setting]) -> tuple[Heatmap, list[str]]:
    """How often the truth and each of these settings give each label; and the labels' names."""
    first = ranking[0].results
    shown = diagnostics.commonest(first[0].answers.truth)

    def cells(repeats: list[np.ndarray], right: bool) -> list[Cell]:
        shares = np.mean([marks[:, shown].mean(axis=0) for marks in repeats], axis=0)
        return [Cell(f"{100 * share:.0f}", right, share) for share in shares]

    rows = [("truth", cells([result.answers.truth for result in first], True))] + [
        (
            " ".join(s.values.values()) or s.name,
            cells([r.answers.predicted for r in s.results], not s.collapse),
        )
        for s in ranking
    ]
    names = [first[0].labels[column] for column in shown]
    return Heatmap(headings(names), rows), names


def _number(value: str | None) -> float | None:
    try:
        number = float(value or "")
    except ValueError:
        return None
    return number if np.isfinite(number) else None
