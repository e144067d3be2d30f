"""A trained model: it scores, explains, saves and loads, and imports nothing that training needs."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag import storage
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.features.topics.proportions import Topics
from moodbag.io.fields import strip_texts
from moodbag.parts import register
from moodbag.paths import READY_MADE, model_path
from moodbag.scoring import compression, explanation, soundness
from moodbag.scoring.calibration import Link
from moodbag.scoring.explanation import Explanation
from moodbag.scoring.table import Cascade, Table
from moodbag.scoring.top_features import Examples, Search, TopFeature, illustrate, top_features

MODEL_FILE = "model.safetensors"
# What `Classifier` may have stored in `inputs["api"]`.
_API_TYPES = {
    "params": dict,
    "task": Task,
    "classes": list,
    "columns": list,
    "matrix": bool,
    "answers_in_sets": bool,
}


@register("predictor")
@dataclass
class Predictor:
    """Margins, decisions and probabilities are [rows, labels]."""

    scorer: Table | Cascade
    link: Link
    labels: list[str]
    inputs: dict[str, Any] = field(default_factory=dict)  # how the interfaces read texts for this model
    packed: bool = False  # whether its file is compressed

    @property
    def exclusive(self) -> bool:
        return self.link.exclusive

    def margins(self, texts: pl.Series, queries: pl.Series | None = None) -> np.ndarray:
        return self.scorer.margins(texts, queries)

    def prepare(self) -> None:
        """Spend some tens of milliseconds now, so that every call of `margins` is quicker."""
        for table in self._tables():
            table.prepare()

    def decide(self, margins: np.ndarray) -> np.ndarray:
        return self.link.decide(margins)

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        return self.link(margins)

    def explain(self, text: str, query: str | None = None, label: str | None = None) -> Explanation:
        """Each word's share of the margin of `label`: by default, the label with the largest."""
        if label is None:
            margins = self.margins(pl.Series([text]), pl.Series([query], dtype=pl.String))
            label = self.labels[margins.argmax()]
        check_choice("label", label, self.labels)
        table, column = self.scorer.stage(self.labels.index(label))
        return explanation.explain(table, column, label, text, query, self.exclusive)

    def top_features(self, n: int, wanted: list[str] | None = None) -> list[TopFeature]:
        """For each `wanted` label, by default all, the `n` terms that raise its score most."""
        place = {label: column for column, label in enumerate(self.labels)}
        stages = {label: self.scorer.stage(place[label]) for label in wanted or self.labels}
        found = []
        for table in self._tables():
            labels = {column: label for label, (stage, column) in stages.items() if stage is table}
            found += top_features(table, labels, n, self.exclusive)
        return sorted(found, key=lambda feature: place[feature.label])

    def illustrate(
        self, searches: list[Search], texts: pl.Series, queries: pl.Series | None = None
    ) -> list[Examples]:
        shown: list[Examples] = [{} for _ in searches]
        for table in self._tables():
            found = illustrate(table, searches, texts, queries)
            shown = [old | new for old, new in zip(shown, found, strict=True)]
            searches = [
                ([name for name in names if name not in old], rows)
                for (names, rows), old in zip(searches, shown, strict=True)
            ]
        return shown

    def topics(self) -> list[list[str]]:
        return [
            top for block in self._tables()[0].featurizer.of_kind(Topics) for top in block.lda.top_words(10)
        ]

    def export(
        self, texts: pl.Series, queries: pl.Series | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
        """The feature matrix as compressed rows: offsets, ids, values, and each id's name."""
        table = self._tables()[0]
        bags = table.featurizer.encode(texts, queries).flattened()
        return bags.offsets, bags.ids, bags.values, table.featurizer.names().to_list()

    def compressed(self, tolerance: float = compression.TOLERANCE) -> "Predictor":
        """Nearly the same model, with a file about a tenth the size."""
        tolerance = compression.checked_tolerance(tolerance)
        *second, first = (
            compression.compressed(table, tolerance, self.exclusive) for table in self._tables()
        )
        scorer = first if isinstance(self.scorer, Table) else Cascade(first, second[0], self.scorer.neutral)
        return replace(self, scorer=scorer, inputs=dict(self.inputs), packed=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """To a file, or into an existing folder."""
        storage.write(self, model_file(path), self.packed)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Predictor":
        """From a model file, a run folder or the name of a ready-made model."""
        file = model_file(model_path(path))
        if not file.is_file():
            advice = (
                f"The folder {path} here hides the ready-made model of that name. Rename it, or work elsewhere."
                if os.fspath(path) in READY_MADE
                else f"Name a model file, the folder of a finished run, {' or '.join(READY_MADE)}."
            )
            raise MoodbagError(f"There is no model at {file}. {advice}")
        predictor = storage.read(file)
        if not isinstance(predictor, cls):
            raise MoodbagError(f"{file} does not hold a model. Name a run's {MODEL_FILE}.")
        for table in predictor._tables():
            if table.featurizer.context:
                table.featurizer.context.load_encoder()  # a missing one is told of before any work starts
        return predictor

    def check_loaded(self) -> None:
        soundness.check(self)

    def _tables(self) -> list[Table]:
        return [self.scorer] if isinstance(self.scorer, Table) else [self.scorer.second, self.scorer.first]


def model_file(path: str | os.PathLike[str]) -> Path:
    path = Path(path).expanduser()
    return path / MODEL_FILE if path.is_dir() else path


@soundness.rules.register
def _rules(predictor: Predictor) -> soundness.Rules:
    labels, link, inputs = predictor.labels, predictor.link, predictor.inputs
    yield "labels", 0 < len(labels) == len(set(labels)) == predictor.scorer.outputs
    yield "link.exclusive", link.exclusive or isinstance(predictor.scorer, Table)
    yield "link.curves", link.curves is None or len(link.curves) == (1 if link.exclusive else len(labels))
    for name, shifts in {"offsets": link.offsets, "intercepts": link.intercepts}.items():
        yield f"link.{name}", shifts is None or soundness.are_numbers(shifts, len(labels))
    strip_texts(pl.Series([""]), inputs.get("strip"))  # raises if it is no pattern
    api = inputs.get("api", {})
    for key, kind in _API_TYPES.items():
        yield f"inputs.api.{key}", key not in api or isinstance(api[key], kind)
    columns, classes = api.get("columns", range(len(labels))), api.get("classes", labels)
    yield "inputs.api.columns", set(map(type, columns)) == {int} and sorted(columns) == [*range(len(labels))]
    yield "inputs.api.classes", np.shape(classes) == (len(set(classes)),) == (len(labels),)
    # Classes keep the caller's types, so only those that are spelled as a label can be seen to be out of place.
    column_of = {label: column for column, label in enumerate(labels)}
    yield (
        "inputs.api.classes",
        all(column_of.get(str(c), at) == at for c, at in zip(classes, columns, strict=True)),
    )
