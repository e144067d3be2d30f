"""All that is known about one evaluated model, as plain values for the terminal, the report and the files."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from moodbag.evaluation import diagnostics, metrics, ordinal, uncertainty
from moodbag.evaluation.scored import Scored
from moodbag.evaluation.subgroups import Subgroup, subgroups
from moodbag.scoring.explanation import quoted, strongest


class Span(NamedTuple):
    """A word of a text. Its share is positive where it pushed towards the model's answer."""

    start: int
    end: int
    share: float
    features: list[str]


@dataclass(frozen=True)
class Mistake:
    text: str
    truth: list[str]
    label: str
    missed: bool  # the label applies and was not given; otherwise it was given and does not apply
    confidence: float
    spans: list[Span]
    bias: float = 0.0  # like a word's share, positive where it pushed towards the model's answer

    def causes(self, most: int = 5) -> list[str]:
        """The words that pushed hardest, each with all its occurrences, as `word → features: +share`."""
        words: dict[str, Span] = {}
        for span in self.spans:
            key = self.text[span.start : span.end].lower()
            first = words.get(key, span._replace(share=0))
            features = list(dict.fromkeys(first.features + span.features))
            words[key] = first._replace(share=first.share + span.share, features=features)
        causes = []
        for span in sorted((s for s in words.values() if s.share > 0), key=lambda s: -s.share)[:most]:
            word = self.text[span.start : span.end]
            traced = f" → {strongest(span.features)}" if span.features != [word.lower()] else ""
            causes.append(f"{quoted(word)}{traced}: {span.share:+.2f}")
        return causes


class Feature(NamedTuple):
    label: str
    name: str
    weight: float
    documents: int
    words: list[str]
    example: str


@dataclass(frozen=True, eq=False)
class Findings:
    title: str
    command: str
    metric: str
    scored: dict[str, Scored]  # "test" and "baseline", and any of "train", "val" and further test sets
    facts: dict[str, str]
    notes: list[str]
    mistakes: list[Mistake] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    effects: pl.DataFrame | None = None  # what effects.csv holds, if it was asked for
    topics: list[list[str]] = field(default_factory=list)
    path: list[tuple[float, float]] = field(default_factory=list)  # (c, its value on the held-out rows)
    path_measure: str = "log_loss"  # what those values are: log_loss, or a metric's name
    c: float | None = None  # the one chosen
    cautions: list[str] = field(default_factory=list)  # why the figures may mislead, beyond what they show
    swept: dict[str, str] = field(default_factory=dict)  # in a sweep, this run's value of each swept key
    sweep_folder: str = ".."  # relative to the run's

    @property
    def test(self) -> Scored:
        return self.scored["test"]

    @cached_property
    def parts(self) -> dict[str, int]:
        """The name of each set of figures, with its number of rows. The best constant follows the baseline."""
        parts = {}
        for part, scored in self.scored.items():
            parts[part] = len(scored.truth)
            if part == "baseline":
                parts["constant"] = len(scored.truth)
        return parts

    @cached_property
    def figures(self) -> dict[str, float]:
        """What metrics.json holds."""
        found = {
            part: metrics.figures(scored.truth, scored.predicted, scored.exclusive)
            for part, scored in self.scored.items()
        } | {"constant": metrics.best_constant(self.test.truth, self.test.exclusive)}
        for part, errors in self._errors.items():
            found[part][ordinal.MAE] = float(errors.mean())
        if self._errors:
            found["constant"][ordinal.MAE] = ordinal.least_constant_error(self.test)
        return {f"{part}/{name}": value for part in self.parts for name, value in found[part].items()}

    @cached_property
    def intervals(self) -> dict[str, uncertainty.Interval]:
        """Under the same keys, but for the best constant and the training rows, which are no sample of new texts."""
        return {
            f"{part}/{name}": bounds
            for part, scored in self.scored.items()
            if part != "train"
            for name, bounds in uncertainty.intervals(
                scored.truth, scored.predicted, scored.exclusive
            ).items()
        } | {
            f"{part}/{ordinal.MAE}": ordinal.interval(errors)
            for part, errors in self._errors.items()
            if part != "train"
        }

    @cached_property
    def _errors(self) -> dict[str, np.ndarray]:
        """Where the labels are numbers: each part's absolute errors."""
        found = {part: ordinal.errors(scored) for part, scored in self.scored.items()}
        return {part: errors for part, errors in found.items() if errors is not None}

    @property
    def figure_names(self) -> list[str]:
        return [*metrics.FIGURES, *[ordinal.MAE] * bool(self._errors)]

    @property
    def by(self) -> str | None:
        """The column whose values have test figures of their own."""
        return None if self.test.corpus.by is None else self.test.corpus.by.name

    @cached_property
    def subgroups(self) -> list[Subgroup]:
        return subgroups(self.test, self.scored["baseline"])

    @cached_property
    def gaps(self) -> dict[str, float]:
        """Train minus test, for each figure."""
        if "train" not in self.scored:
            return {}
        return {
            name: self.figures[f"train/{name}"] - self.figures[f"test/{name}"] for name in self.figure_names
        }

    @cached_property
    def classes(self) -> list[dict[str, Any]]:
        """For each label, on the test rows: its rows, how often it was predicted, and its rates."""
        test = self.test
        columns = metrics.per_label(metrics.count(test.truth, test.predicted, test.exclusive)) | {
            "rows": test.truth.sum(axis=0),
            "predicted": test.predicted.sum(axis=0),
        }
        return [
            {"label": label} | {name: np.asarray(values)[index].item() for name, values in columns.items()}
            for index, label in enumerate(test.corpus.labels)
        ]

    @cached_property
    def warnings(self) -> list[str]:
        return [*self.cautions, *diagnostics.warnings(self.test)]
