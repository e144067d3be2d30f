"""A sweep's settings, ranked on validation and tested against the first. Seeds are repeats of a setting."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from moodbag.evaluation.comparison import Contrast, contrast, corrected, deviation
from moodbag.evaluation.uncertainty import Interval
from moodbag.reports.jobs import Job, Result, by_setting, named
from moodbag.reports.pages import between, percent, points


@dataclass(frozen=True, eq=False)
class Setting:
    values: dict[str, str]  # of the swept keys, but for the seed
    runs: dict[str, tuple[Job, Result]]  # by seed
    rank: int = 1  # among the settings with the same task and test rows
    contrast: Contrast | None = None  # with rank 1
    same_as: int | None = None  # the rank of a setting from which this one changed nothing

    @property
    def name(self) -> str:
        return named(self.values) or "the only setting"

    @property
    def results(self) -> list[Result]:
        return [result for _, result in self.runs.values()]

    def figures(self, key: str) -> list[float]:
        return [result.figures[key] for result in self.results if key in result.figures]

    def mean(self, key: str) -> float | None:
        return float(np.mean(figures)) if (figures := self.figures(key)) else None

    def interval(self, key: str) -> Interval | None:
        """That of one run. With several seeds, the mean of their bounds."""
        known = [result.intervals[key] for result in self.results if key in result.intervals]
        return (
            (float(np.mean([low for low, _ in known])), float(np.mean([high for _, high in known])))
            if known
            else None
        )

    def spread(self, key: str) -> str:
        """The standard deviation between seeds, or the interval of the only one."""
        if (between_seeds := deviation(self.figures(key))) is not None:
            return f"±{percent(between_seeds)}"
        return between(interval) if (interval := self.interval(key)) else ""

    @property
    def verdict(self) -> str:
        if self.same_as:
            return f"changed nothing from #{self.same_as}"
        return points(self.contrast.difference) if self.contrast else ""

    @property
    def collapse(self) -> str | None:
        """The warning of its first collapsed run, unless it is the majority baseline, which is meant to be."""
        return next(
            (result.collapse for result in self.results if result.collapse and not result.is_baseline), None
        )

    def seeds_shared_with(self, other: "Setting") -> list[str]:
        """None unless each has the same task and test rows in both."""
        seeds = [seed for seed in self.runs if seed in other.runs]
        pairs = ((self.runs[seed][1], other.runs[seed][1]) for seed in seeds)
        return seeds if all(ours.is_comparable(theirs) for ours, theirs in pairs) else []


def rankings(jobs: Iterable[Job], metric: str) -> list[list[Setting]]:
    """One for each task and set of test rows, since figures on different ones cannot be compared."""
    finished = ((job.settings, (job, job.result)) for job in jobs if job.result)
    groups: list[list[Setting]] = []
    for setting in (Setting(*pair) for pair in by_setting(finished)):
        for group in groups:
            if all(map(setting.seeds_shared_with, group)):
                group.append(setting)
                break
        else:
            groups.append([setting])
    return [_with_twins_marked(_ranked(group, metric)) for group in groups]


def _ranked(settings: list[Setting], metric: str) -> list[Setting]:
    first, *others = sorted(settings, key=lambda s: -np.mean(s.figures(f"val/{metric}") or [-1]))
    contrasts = []
    for other in others:
        seeds = other.seeds_shared_with(first)
        ours, theirs = ([one.runs[seed][1].answers for seed in seeds] for one in (other, first))
        contrasts.append(contrast(ours, theirs, metric))
    tested = zip(others, corrected(contrasts, chosen=True), strict=True)
    return [first, *(replace(other, rank=rank, contrast=one) for rank, (other, one) in enumerate(tested, 2))]


def _with_twins_marked(settings: list[Setting]) -> list[Setting]:
    """Of settings with the very same outputs, all point to the first, or to the one that ablates nothing."""
    originals: dict[str, int] = {}
    outputs = {s.rank: "".join(result.outputs for result in s.results) for s in settings}
    for setting in sorted(settings, key=lambda s: s.values.get("without") != "nothing"):
        originals.setdefault(outputs[setting.rank], setting.rank)
    return [
        s if (rank := originals[outputs[s.rank]]) == s.rank else replace(s, same_as=rank) for s in settings
    ]
