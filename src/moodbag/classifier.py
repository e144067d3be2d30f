"""The Python API, after scikit-learn's conventions."""

import os
import threading
from collections.abc import Callable, Hashable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl

from moodbag._native.forks import check_can_fit
from moodbag.corpus.columns import corpus_from, is_matrix, label_layout
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.estimator import Estimator, not_fitted, with_synonyms
from moodbag.io.fields import strip_texts
from moodbag.io.strings import as_strings, as_texts
from moodbag.scoring import notebook
from moodbag.scoring.batches import in_batches
from moodbag.scoring.compression import TOLERANCE
from moodbag.scoring.explanation import Explanation
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.top_features import TopFeature

_LABELS_SHOWN = 30
_FromMargins = Callable[[np.ndarray], np.ndarray]
_GROUPS = ("model", "features", "task", "text", "selection", "solver", "trainer")
# A fit changes the process's logging, warning and thread settings, and puts them back: two at once would not.
_FITTING = threading.RLock()


class Classifier(Estimator):
    """A text classifier. The strings name the same config options as `train.py`; see docs/api.md.

    `overrides` sets any other key, as in `{"features.min_df": 2, "task.min_share": 0.1}`.
    """

    predictor_: Predictor

    def __init__(
        self,
        model: str = "best",
        features: str = "rich",
        *,
        c: float | str = "auto",
        task: str = "auto",
        text: str = "auto",
        selection: str | None = "none",
        solver: str = "exact",
        trainer: str = "auto",
        metric: str = "auto",
        calibrate: bool = True,
        class_weight: str | Mapping[Any, float] | None = None,
        init: str | os.PathLike[str] | None = None,
        seed: int = 0,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.init = init
        self.model, self.features, self.c, self.task, self.text = model, features, c, task, text
        self.selection, self.solver, self.trainer, self.metric = selection, solver, trainer, metric
        self.calibrate, self.class_weight, self.seed = calibrate, class_weight, seed
        self.overrides = overrides

    @with_synonyms
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        queries: Any = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        """`X` is the texts. `y` is one label a text, a set of labels a text, or a table of 0/1 marks or of votes."""
        check_can_fit()
        if y is None:
            raise MoodbagError(
                "fit requires y to be passed, but the target y is None. Pass the texts' labels."
            )

        import torch

        from moodbag import fitting
        from moodbag.runs.lineage import Lineage

        recipe = fitting.Recipe.from_config(self._config())
        corpus, classes = corpus_from(X, y, queries, sample_weight, groups, times)
        # Label sets ask for presence. A model that can only choose one label stands in where that loses nothing.
        stands_in = corpus.kind == "labels" and not recipe.task.name and recipe.model.needs == "max_label"
        if stands_in:
            self._check_one_label_each(corpus)
        base = Lineage.of(self.init)
        with _FITTING, torch.inference_mode(False):
            fit = fitting.fit(recipe, base.mark(corpus))
        fit.predictor.inputs["api"] = {
            "params": self.get_params(),
            "task": fit.task,
            **label_layout(y, classes),
            "answers_in_sets": stands_in,
            "c": fit.c,
            "notes": fit.notes + base.cautions,
        }
        return self._adopt(fit.predictor)

    @with_synonyms
    def decision_function(self, X: Any, queries: Any = None) -> np.ndarray:
        """Margins [texts, classes]; for two exclusive classes [texts], positive for the second."""
        margins = self._by_class(X, queries, lambda margins: margins)
        return (
            margins[:, 1] - margins[:, 0] if self.predictor_.exclusive and margins.shape[1] == 2 else margins
        )

    @with_synonyms
    def predict_proba(self, X: Any, queries: Any = None) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        self._check_fitted()
        return self._by_class(X, queries, self.predictor_.probabilities)

    @with_synonyms
    def predict(self, X: Any, queries: Any = None) -> Any:
        """A label a text. After label sets, or for presence: a list a text, or a 0/1 matrix if `fit` had a table."""
        self._check_fitted()
        if self.predictor_.exclusive and not self._api.get("answers_in_sets"):
            winners = self._from_margins(X, queries, lambda margins: margins.argmax(1))
            return self.classes_[self._columns.argsort()].take(winners)
        decided = self._by_class(X, queries, self.predictor_.decide)
        if self._api.get("matrix"):
            return decided.astype(int)
        return [self.classes_[row].tolist() for row in decided]

    @with_synonyms
    def score(self, X: Any, y: Any, sample_weight: Any = None, queries: Any = None) -> float:
        """Accuracy; for presence, its mean over the labels."""
        self._check_fitted()
        corpus, classes = corpus_from(X, y, queries, sample_weight)
        if self._api.get("answers_in_sets"):
            self._check_one_label_each(corpus)
        exclusive = self.predictor_.exclusive
        task = self._api.get("task") or Task("max_label" if exclusive else "presence")
        corpus = task.usable(corpus)[0]
        if is_matrix(y, classes.tolist()) and len(classes) == len(self.classes_):
            classes = self.classes_  # columns without names stand in the order of predict's
        places = self._places(classes.tolist())
        if set(places) == {None}:
            raise MoodbagError(
                f"None of these labels, such as {corpus.labels[0]}, is among the model's: "
                f"{', '.join(self.predictor_.labels)}. Spell them as in fit."
            )
        decided = self._by_class(corpus.texts, corpus.queries, self.predictor_.decide)
        truth = np.zeros_like(decided)
        for place, marks in zip(places, task.targets(corpus).T, strict=True):
            if place is not None:
                truth[:, place] |= marks
        right = (truth & decided).any(1) if exclusive else (truth == decided).mean(1)
        return float(np.average(right, weights=corpus.weights))

    def explain(self, text: str, query: str | None = None, label: Any = None) -> Explanation:
        """Each word's share of the score of `label`: by default, the label that scores highest."""
        self._check_fitted()
        if not isinstance(text, str):
            raise MoodbagError(f"explain takes one text, not a {type(text).__name__}. Call it for each.")
        label = None if label is None else self._name(label)
        return self.predictor_.explain(self._texts([text])[0], as_strings([query], "query")[0], label)

    def compress(self, tolerance: float = TOLERANCE) -> Self:
        """Drop the least useful features and round the weights, so that `save` writes about a tenth as much."""
        self._check_fitted()
        return self._adopt(self.predictor_.compressed(tolerance))

    def top_features(self, label: Any, n: int = 10) -> list[TopFeature]:
        """The `n` words, pairs and other features that raise the score of `label` most, the strongest first."""
        self._check_fitted()
        if not isinstance(n, Integral) or n < 0:
            raise MoodbagError(f"n={n!r} must be a whole number from 0, as in top_features({label!r}, 10).")
        return self.predictor_.top_features(int(n), [self._name(label)])

    def _repr_html_(self) -> str:
        """For a notebook: the parameters and, once fitted, each label's top features."""
        if not hasattr(self, "predictor_"):
            return notebook.model(repr(self), {}, "Not fitted.")
        labels = [self.predictor_.labels[column] for column in self._columns[:_LABELS_SHOWN]]
        found = self.predictor_.top_features(10, labels)
        top = {label: [feature for feature in found if feature.label == label] for label in labels}
        which = (
            f"{len(top)} of {len(self.classes_):,} labels" if len(top) < len(self.classes_) else "each label"
        )
        title = repr(self) if "params" in self._api else type(self).__name__  # a run's model stores none
        return notebook.model(title, top, f"What raises the score most, for {which}.")

    def save(self, path: str | os.PathLike[str]) -> None:
        self._check_fitted()
        self.predictor_.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From a file that `save` wrote, or from a run folder."""
        return cls.from_predictor(Predictor.load(path))

    @classmethod
    def from_predictor(cls, predictor: Predictor) -> Self:
        return cls().set_params(**predictor.inputs.get("api", {}).get("params", {}))._adopt(predictor)

    def _config(self) -> dict[str, Any]:
        from moodbag import presets

        if not isinstance(self.init, str | os.PathLike | None):
            raise MoodbagError("init must be the path of a saved model. Call save(path), and pass that path.")
        if not isinstance(self.overrides, Mapping | None):
            raise MoodbagError('overrides must be a dict, such as {"features.min_df": 2}.')
        choices = {group: getattr(self, group) or "none" for group in _GROUPS}
        values = {"metric": self.metric, "calibrate": self.calibrate, "seed": self.seed, "init": self.init}
        values["cache_gb"] = 0  # for an encoder's encodings, which are all that a Classifier can keep on disk
        overrides = {"model.c": self.c, "model.class_weight": self.class_weight, **(self.overrides or {})}
        return presets.compose(choices, values, overrides)

    def _check_one_label_each(self, corpus: Corpus) -> None:
        if other := np.count_nonzero(np.count_nonzero(corpus.votes, axis=1) != 1):
            raise MoodbagError(
                f'model="{self.model}" gives each text exactly one label, but {other:,} of {len(corpus):,} rows have '
                'none or several. Use model="sigmoid", "svm" or "best", which give any number. Or pass '
                'task="max_label" to leave out the rows without a label and take one label from each of the rest.'
            )

    def _name(self, label: Any) -> str:
        """What the predictor calls this class."""
        if (place := self._places([label])[0]) is None:
            check_choice("label", label, self.predictor_.labels)
            return label
        return self.predictor_.labels[self._columns[place]]

    def _places(self, labels: list[Any]) -> list[int | None]:
        """Each label's index in `classes_`, if any. A run's classes are strings, and 1 stands for its "1"."""
        by_value = {mine: place for place, mine in enumerate(self.classes_.tolist())}
        by_name = {str(mine): place for mine, place in by_value.items()}
        return [
            by_value.get(label if isinstance(label, Hashable) else None, by_name.get(str(label)))
            for label in labels
        ]

    def _adopt(self, predictor: Predictor) -> Self:
        self.predictor_, self._api = predictor, predictor.inputs.get("api", {})
        self.classes_ = np.array(self._api.get("classes", predictor.labels))
        self.c_, self.notes_ = self._api.get("c"), self._api.get("notes", [])
        self._columns = np.array(self._api.get("columns", range(len(predictor.labels))))
        predictor.prepare()
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "predictor_"):
            raise not_fitted(
                "This Classifier is not fitted. Call fit(texts, labels), or Classifier.load(path)."
            )

    def _texts(self, texts: Any) -> pl.Series:
        return strip_texts(as_texts(texts), self.predictor_.inputs.get("strip"))

    def _from_margins(self, texts: Any, queries: Any, make: _FromMargins) -> np.ndarray:
        """Made a batch at a time: with thousands of classes, all margins may be far larger than the result."""
        self._check_fitted()
        texts, queries = self._texts(texts), None if queries is None else as_strings(queries, "queries")
        if queries is not None and len(queries) != len(texts):
            raise MoodbagError(
                f"There are {len(texts):,} texts but {len(queries):,} queries. Pass one a text."
            )
        return in_batches(
            lambda *batch: make(self.predictor_.margins(*batch)), len(self.classes_), texts, queries
        )

    def _by_class(self, texts: Any, queries: Any, make: _FromMargins) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        return self._from_margins(texts, queries, lambda margins: make(margins).take(self._columns, axis=1))
