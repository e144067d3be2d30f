"""The Python API, after scikit-learn's conventions."""

import inspect
import os
import threading
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl

from moodbag.corpus.columns import corpus_from, is_matrix, label_layout
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.io.fields import strip_texts
from moodbag.io.strings import as_strings, as_texts
from moodbag.scoring.explanation import Explanation
from moodbag.scoring.predictor import Predictor

_GROUPS = ("model", "features", "task", "text", "selection", "solver", "trainer")
# A fit changes the process's logging, warning and thread settings, and puts them back: two at once would not.
_FITTING = threading.RLock()


class NotFittedError(MoodbagError, AttributeError):
    pass


class Classifier:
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
        self.calibrate, self.class_weight, self.seed, self.overrides = (
            calibrate,
            class_weight,
            seed,
            overrides,
        )

    def fit(
        self,
        texts: Any,
        labels: Any,
        sample_weight: Any = None,
        *,
        queries: Any = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        """`labels` is one label a text, a set of labels a text, or a table of 0/1 marks or of votes."""
        import torch

        from moodbag import fitting

        recipe = fitting.Recipe.from_config(self._config())
        corpus, classes = corpus_from(texts, labels, queries, sample_weight, groups, times)
        with _FITTING, torch.inference_mode(False):
            fit = fitting.fit(recipe, corpus)
        fit.predictor.inputs["api"] = {
            "params": self.get_params(),
            "task": fit.task,
            **label_layout(labels, classes),
            "c": fit.c,
            "notes": fit.notes,
        }
        return self._adopt(fit.predictor)

    def decision_function(self, texts: Any, queries: Any = None) -> np.ndarray:
        """Margins [texts, classes]; for two exclusive classes [texts], positive for the second."""
        margins = self._margins(texts, queries)[:, self._columns]
        return (
            margins[:, 1] - margins[:, 0] if self.predictor_.exclusive and margins.shape[1] == 2 else margins
        )

    def predict_proba(self, texts: Any, queries: Any = None) -> np.ndarray:
        """[texts, classes], in the order of `classes_`."""
        margins = self._margins(texts, queries)
        return self.predictor_.probabilities(margins)[:, self._columns]

    def predict(self, texts: Any, queries: Any = None) -> Any:
        """A label a text. For presence: a list of labels a text, or a 0/1 matrix if `fit` had a table."""
        decided = self._decide(texts, queries)
        if self.predictor_.exclusive:
            return self.classes_[decided.argmax(1)]
        if self._api.get("matrix"):
            return decided.astype(int)
        return [self.classes_[row].tolist() for row in decided]

    def score(self, texts: Any, labels: Any, sample_weight: Any = None, queries: Any = None) -> float:
        """Accuracy; for presence, its mean over the labels."""
        self._check_fitted()
        corpus, classes = corpus_from(texts, labels, queries, sample_weight)
        exclusive = self.predictor_.exclusive
        task = self._api.get("task") or Task("max_label" if exclusive else "presence")
        corpus = task.usable(corpus)[0]
        if is_matrix(labels, classes.tolist()) and len(classes) == len(self.classes_):
            classes = self.classes_  # columns without names stand in the order of predict's
        same = np.array([self._matches(label) for label in classes.tolist()], bool)
        if len(same) and not same.any():
            raise MoodbagError(
                f"None of these labels, such as {corpus.labels[0]}, is among the model's: "
                f"{', '.join(self.predictor_.labels)}. Spell them as in fit."
            )
        same = same.reshape(len(classes), len(self.classes_))
        truth, decided = task.targets(corpus) @ same, self._decide(corpus.texts, corpus.queries)
        right = (truth & decided).any(1) if exclusive else (truth == decided).mean(1)
        return float(np.average(right, weights=corpus.weights))

    def explain(self, text: str, query: str | None = None, label: Any = None) -> Explanation:
        """Each word's share of the score of `label`: by default, the label that scores highest."""
        self._check_fitted()
        if not isinstance(text, str):
            raise MoodbagError(f"explain takes one text, not a {type(text).__name__}. Call it for each.")
        if label is not None:
            if not any(matches := self._matches(label)):
                check_choice("label", label, self.predictor_.labels)
            label = self.predictor_.labels[self._columns[matches.index(True)]]
        return self.predictor_.explain(self._texts([text])[0], as_strings([query], "query")[0], label)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._check_fitted()
        self.predictor_.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From a file that `save` wrote, or from a run folder."""
        return cls.from_predictor(Predictor.load(path))

    @classmethod
    def from_predictor(cls, predictor: Predictor) -> Self:
        return cls(**predictor.inputs.get("api", {}).get("params", {}))._adopt(predictor)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise MoodbagError(f"Classifier has no parameter {name}. It has: {', '.join(known)}.")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k].default]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True, multi_output=True),
            classifier_tags=ClassifierTags(multi_label=True),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )

    def _config(self) -> dict[str, Any]:
        from moodbag import presets

        if not isinstance(self.init, str | os.PathLike | None):
            raise MoodbagError("init must be the path of a saved model. Call save(path), and pass that path.")
        if not isinstance(self.overrides, Mapping | None):
            raise MoodbagError('overrides must be a dict, such as {"features.min_df": 2}.')
        choices = {group: getattr(self, group) or "none" for group in _GROUPS}
        values = {"metric": self.metric, "calibrate": self.calibrate, "seed": self.seed, "init": self.init}
        overrides = {"model.c": self.c, "model.class_weight": self.class_weight, **(self.overrides or {})}
        return presets.compose(choices, values, overrides)

    def _matches(self, label: Any) -> list[bool]:
        """For each class, whether it is this label. A run's classes are strings, and 1 stands for its "1"."""
        return [mine == label or str(mine) == str(label) for mine in self.classes_.tolist()]

    def _adopt(self, predictor: Predictor) -> Self:
        self.predictor_, self._api = predictor, predictor.inputs.get("api", {})
        self.classes_ = np.array(self._api.get("classes", predictor.labels))
        self.c_, self.notes_ = self._api.get("c"), self._api.get("notes", [])
        self._columns = np.array(self._api.get("columns", range(len(predictor.labels))))
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "predictor_"):
            raise NotFittedError(
                "This Classifier is not fitted. Call fit(texts, labels), or Classifier.load(path)."
            )

    def _texts(self, texts: Any) -> pl.Series:
        return strip_texts(as_texts(texts), self.predictor_.inputs.get("strip"))

    def _margins(self, texts: Any, queries: Any) -> np.ndarray:
        self._check_fitted()
        texts, queries = self._texts(texts), None if queries is None else as_strings(queries, "queries")
        if queries is not None and len(queries) != len(texts):
            raise MoodbagError(
                f"There are {len(texts):,} texts but {len(queries):,} queries. Pass one a text."
            )
        return self.predictor_.margins(texts, queries)

    def _decide(self, texts: Any, queries: Any) -> np.ndarray:
        margins = self._margins(texts, queries)
        return self.predictor_.decide(margins)[:, self._columns]
