"""The config groups, read without Hydra, whose `initialize` fails inside another Hydra application."""

import os
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from moodbag.errors import MoodbagError, check_choice

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


def options(group: str) -> list[str]:
    return sorted(
        file.name.removesuffix(".yaml")
        for file in (files("moodbag.conf") / group).iterdir()
        if file.is_file()
    )


def preset(group: str, option: str) -> dict[str, Any] | DictConfig:
    """An option's file over the options of the same group that its `defaults` name."""
    check_choice(group, option, options(group))
    config = yaml.load((files("moodbag.conf") / group / f"{option}.yaml").read_text("utf-8"), _LOADER) or {}
    bases = [preset(group, base) for base in config.pop("defaults", []) if base != "_self_"]
    return DictConfig(OmegaConf.merge(*bases, config)) if bases else config


def compose(
    choices: Mapping[str, str], values: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """A resolved config. An override's key is dotted; as in Hydra, a key that is new starts with +."""
    config = OmegaConf.create(
        {group: preset(group, option) for group, option in choices.items()} | _plain(values)
    )
    OmegaConf.set_struct(config, True)
    try:
        for key, value in overrides.items():
            if key in choices and isinstance(value, str):
                raise MoodbagError(f"{key} is a parameter of its own, not an override. Pass {key}={value!r}.")
            OmegaConf.update(
                config, key.lstrip("+"), _plain(value), merge=False, force_add=key.startswith("+")
            )
        return dict(OmegaConf.to_container(config, resolve=True))  # type: ignore[arg-type]
    except OmegaConfBaseException as error:
        raise MoodbagError(
            f"Cannot set {error.full_key}: {str(error).splitlines()[0]}. "
            "Check its spelling, or write + before a new key."
        ) from error


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
