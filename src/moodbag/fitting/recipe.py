"""Everything that decides a fit, but for the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.evaluation.metrics import METRICS
from moodbag.features.config import featurizer_from
from moodbag.features.contextual.block import Training
from moodbag.features.continued import Continued
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.fitting.polarities import mixtures, placed
from moodbag.fitting.trainer import TrainerConfig, build_callbacks
from moodbag.models.blend import Blend
from moodbag.models.model import Model
from moodbag.nn import BagDataset, BagModule, LinearModule
from moodbag.parts import build
from moodbag.preparing.cache import check_limit
from moodbag.preparing.fit_cache import digest
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.table import Table
from moodbag.solvers.settings import SolverSettings


@dataclass(frozen=True)
class Recipe:
    task: Task
    featurizer: Featurizer  # never fitted itself: each fit takes a copy
    selection: Selection | None
    model: Model
    solver: SolverSettings
    trainer: TrainerConfig
    metric: str
    calibrate: bool
    seed: int
    callbacks: Mapping[str, Any] = field(default_factory=dict)  # their configs
    base: Predictor | None = None  # the model to continue from
    polarities: dict[str, float] = field(
        default_factory=dict
    )  # of labels that a sentiment `base` names otherwise

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, ("auto", *METRICS))
        check_choice("model.offsets", self.model.offsets, (True, False, "auto"))
        build_callbacks(self.callbacks)  # to refuse a bad one before the work starts
        check_choice("calibrate", self.calibrate, (True, False))
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**32:
            raise MoodbagError(f"seed={self.seed} must be a whole number from 0 to {2**32 - 1}.")

    def resolved(self, corpus: Corpus) -> "Recipe":
        """With the task settled for these rows, and every `auto` that depends on the task."""
        task, model = self.task.resolve(corpus, self.model.needs), self.model
        metric = ("accuracy" if task.exclusive else "macro_f1") if self.metric == "auto" else self.metric
        if model.offsets == "auto":
            model = replace(model, offsets=not task.exclusive or metric != "accuracy")
        polarities = placed(corpus, task, self.base) if self.base else {}
        return replace(self, task=task, model=model, metric=metric, polarities=polarities)

    def continuing(self, base: Predictor) -> "Recipe":
        """With the features of this model, and drawn towards its weights instead of zero."""
        model = self.model
        if isinstance(model, Blend):
            model = replace(
                model, members={name: m for name, m in model.members.items() if isinstance(m, LinearModule)}
            )
        if not isinstance(base.scorer, Table) or not isinstance(model, LinearModule | Blend):
            raise MoodbagError(
                "init continues from any model but two_stage, with model=best, svm, maxent, sigmoid or nbsvm."
            )
        featurizer = Continued.of(base.scorer.featurizer, digest((base.scorer.weights,)).hex())
        return replace(self, model=model, featurizer=featurizer, selection=None, base=base)

    def module_for(self, model: BagModule, train: BagDataset, held: BagDataset | None = None) -> BagModule:
        """A copy of the model, ready to solve on these rows with this recipe's solver and base."""
        module = replace(model)
        if isinstance(module, LinearModule):
            module.solver = module.solver or self.solver
            module.base_weights = self.base_weights(train.corpus.labels)
        module.attach(train, held)
        return module

    def base_weights(self, labels: tuple[str, ...]) -> np.ndarray | None:
        """The saved model's weights for these labels, without its offsets; zero for a label that it lacks."""
        if self.base is None or not isinstance(self.base.scorer, Table):
            return None
        same = np.array([[old.casefold() == new.casefold() for new in labels] for old in self.base.labels])
        if self.polarities:
            same = mixtures([self.polarities[label] for label in labels], self.base.labels)
        elif not same.any():
            raise MoodbagError(
                f"The init model's labels ({', '.join(self.base.labels)}) are not among the data's "
                f"({', '.join(labels)}). Rename these with data.label_map."
            )
        weights = self.base.scorer.weights.copy()
        weights[-1] -= 0 if self.base.link.offsets is None else self.base.link.offsets
        return weights @ same.astype(np.float32)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Recipe":
        """From a resolved config."""
        recipe = cls(
            build(config["task"]),
            featurizer_from(config),
            build(config["selection"]) or None,
            build(config["model"]),
            build(config["solver"]),
            build(config["trainer"]),
            config["metric"],
            config["calibrate"],
            config["seed"],
            config.get("callbacks") or {},
        )
        recipe = recipe.continuing(Predictor.load(config["init"])) if config.get("init") else recipe
        if context := recipe.featurizer.context:
            check_limit(cache_gb := config.get("cache_gb", 0))
            context.training = Training(cache_gb, recipe.trainer.accelerator != "cpu")
        return recipe
