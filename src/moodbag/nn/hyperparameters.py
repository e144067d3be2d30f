"""Hyperparameters as a checkpoint can hold them."""

from dataclasses import fields
from typing import Any

from moodbag.models.model import Model
from moodbag.presets import plain

UNSAVED = ("loss", "solver")  # objects, which loading with `weights_only` would refuse


def hyperparameters(model: Model) -> dict[str, Any]:
    """The model's fields, with NumPy's numbers and OmegaConf's containers as Python's own."""
    return {
        each.name: plain(getattr(model, each.name))
        for each in fields(model)
        if each.init and each.name not in UNSAVED
    }
