"""The first job of a process, which must wait seconds for Lightning to be imported, on one core.

So all that can be checked without torch is checked first, and another core makes the features meanwhile.
"""

import sys
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from typing import Any

from moodbag import parts
from moodbag._native.threads import thread_count
from moodbag.commands.imports import without_collecting
from moodbag.commands.jobs import is_distributed, targets
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.partition import Splits
from moodbag.features.config import featurizer_from
from moodbag.features.featurizer import Featurizer
from moodbag.features.hub import ModelFiles
from moodbag.io.files import matching
from moodbag.models.model import check_c
from moodbag.preparing.ahead import Preparation
from moodbag.preparing.cache import DiskCache
from moodbag.preparing.fit_cache import FitCache
from moodbag.scoring.compression import tolerance_asked
from moodbag.scoring.predictor import Predictor

TRAINING = "moodbag.runs.run"
LEAST_BYTES = 200_000  # of text; less is not worth a second process
MOST_BYTES = 20_000_000  # more would take too much memory beside other work
NEED_TORCH = ("moodbag.features.contextual.", "moodbag.features.vectors.")


def import_training(config: dict[str, Any], splits: Splits, cache: FitCache) -> None:
    """Afterwards, the features of the job's fit may be waiting in the cache."""
    if _is_imported():
        return
    with without_collecting():
        preparation = _checked(config, splits)
        if preparation is None or not _can_go_ahead(config, splits.train):
            import_module(TRAINING)
            return
        with preparation.started() as results:
            import_module(TRAINING)
            if getattr(parts.build(config["model"]), "selects", False):  # else it brings its own features
                cache.waiting.update(results())


def _is_imported() -> bool:
    return TRAINING in sys.modules


def _checked(config: dict[str, Any], splits: Splits) -> Preparation | None:
    """Builds the parts that need no torch, and opens the files that they name."""
    _check_model(config["model"])
    tolerance_asked(config.get("compress"))
    disk = DiskCache.of_user(config.get("cache_gb", 0))
    task, selection = parts.build(config["task"]), parts.build(config["selection"]) or None
    featurizer = featurizer_from(config)
    if config.get("init"):
        Predictor.load(config["init"])
        return None  # its features replace these
    _open_resources(featurizer)
    for key in ("encoder", "vectors"):
        if name := config["features"].get(key):
            ModelFiles(str(name), f"or name another with features.{key}").check_folder()
    train, val = replace(splits.train, columns=None), splits.val and replace(splits.val, columns=None)
    return Preparation(train, val, task.resolve(train), featurizer, selection, config["seed"], disk)


def _check_model(model: dict[str, Any]) -> None:
    """The models are Lightning modules, so only what they share can be checked without building them."""
    if str(model.get("_target_")).startswith("moodbag.") and model.get("c") is not None:
        check_c(model["c"])
    if isinstance(first := model.get("first"), dict) and first.get("train"):
        matching(first["train"])


def _open_resources(featurizer: Featurizer) -> None:
    """The user's own lexicons and WordNet."""
    for block in featurizer.blocks.values():
        for resource in getattr(block, "resources", {}).values():
            if getattr(resource, "path", None):
                deepcopy(resource).fit()


def _can_go_ahead(config: dict[str, Any], train: Corpus) -> bool:
    """Whether it is worth it, and the job begins with a fit on its training rows.

    A user's own part may not pickle, or may keep state in its process.
    """
    other_rows = config["cv"] or config["noisy_labels"] == "drop"
    sent = [config[group] for group in ("task", "text", "features", "selection")]
    return (
        is_small_cpu_job(config, train)
        and train.texts.estimated_size() >= LEAST_BYTES
        and not other_rows
        and all(target.startswith("moodbag.") for target in targets(sent))
    )


def is_small_cpu_job(config: dict[str, Any], train: Corpus) -> bool:
    """Whether the job leaves a core and memory to spare: one process, few enough texts, and no pretrained model."""
    return (
        thread_count() > 1
        and train.texts.estimated_size() <= MOST_BYTES
        and not any(target.startswith(NEED_TORCH) for target in targets(config))
        and config["trainer"].get("accelerator") != "gpu"
        and not is_distributed(config)
    )
