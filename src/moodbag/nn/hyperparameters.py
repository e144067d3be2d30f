"""Hyperparameters as a checkpoint can hold them."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from omegaconf import ListConfig

from moodbag.models.model import Model

UNSAVED = ("loss", "solver")  # objects, which loading with `weights_only` would refuse


def hyperparameters(model: Model) -> dict[str, Any]:
    """The model's fields, with NumPy's numbers and OmegaConf's containers as Python's own."""
    return {
        each.name: _plain(getattr(model, each.name))
        for each in fields(model)
        if each.init and each.name not in UNSAVED
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | ListConfig):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
