"""Everything that decides a fit, but for the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError, check_choice
from moodbag.evaluation.metrics import METRICS
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.features.weighting import Weighting
from moodbag.models.model import Model
from moodbag.models.solvers import Solver
from moodbag.models.training import Hardware
from moodbag.models.two_stage import TwoStage
from moodbag.parts import build


@dataclass(frozen=True)
class Recipe:
    task: Task
    featurizer: Featurizer  # never fitted itself: each fit takes a copy
    selection: Selection | None
    model: Model | TwoStage
    solver: Solver
    hardware: Hardware
    metric: str
    calibrate: bool
    seed: int

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)
        check_choice("calibrate", self.calibrate, (True, False))
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**32:
            raise MoodbagError(f"seed={self.seed} must be a whole number from 0 to {2**32 - 1}.")

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Recipe":
        """From a resolved config. Keys of `features` that are not read here feed its interpolations."""
        features = config["features"]
        featurizer = Featurizer(
            build(config["text"]),
            {name: block for name, block in build(features["blocks"]).items() if block is not None},
            Weighting(features["tf"], features["idf"], features["unit_length"]),
            features["min_df"],
        )
        return cls(
            build(config["task"]),
            featurizer,
            build(config["selection"]) or None,
            build(config["model"]),
            build(config["solver"]),
            build(config["trainer"]),
            config["metric"],
            config["calibrate"],
            config["seed"],
        )
