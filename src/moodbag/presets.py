"""The config groups, read without Hydra, whose `initialize` fails inside another Hydra application."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from importlib.resources import files
from typing import Any, cast

import numpy as np
import yaml
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from moodbag.errors import MoodbagError, check_choice

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_INTERPOLATION = re.compile(r"\$\{\s*(?:oc\.(?:select|dict\.\w+):\s*)?(\.*)([\w.-]+)")
_NAMED_PARTS = ("features.blocks", "logger", "callbacks")  # each maps names of the user's choice to parts
_OPTIONAL = ("features.many_rows",)  # read where it is given, though not every preset has it


def options(group: str) -> list[str]:
    return sorted(
        file.name.removesuffix(".yaml")
        for file in (files("moodbag.conf") / group).iterdir()
        if file.is_file()
    )


def read(name: str) -> dict[str, Any]:
    """One file of conf/, such as model/svm, as it is written."""
    return yaml.load((files("moodbag.conf") / f"{name}.yaml").read_text("utf-8"), _LOADER) or {}


def preset(group: str, option: str) -> dict[str, Any] | DictConfig:
    """An option's file over the options of the same group that its `defaults` name."""
    check_choice(group, option, options(group))
    config = read(f"{group}/{option}")
    bases = [preset(group, base) for base in config.pop("defaults", []) if base != "_self_"]
    return DictConfig(OmegaConf.merge(*bases, config)) if bases else config


def compose(
    choices: Mapping[str, str], values: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """A resolved config. An override's key is dotted; as in Hydra, a key that is new starts with +."""
    overrides = dict(overrides)
    callbacks = overrides.pop("callbacks") if isinstance(overrides.get("callbacks"), str) else "none"
    groups = {group: preset(group, option) for group, option in {"callbacks": callbacks, **choices}.items()}
    config = OmegaConf.create(groups | plain(values))
    declared = {key for key, _ in walk(as_dict(config))}
    OmegaConf.set_struct(config, True)
    try:
        for key, value in overrides.items():
            if key in choices and isinstance(value, str):
                raise MoodbagError(f"{key} is a parameter of its own, not an override. Pass {key}={value!r}.")
            OmegaConf.update(
                config, key.lstrip("+"), plain(value), merge=False, force_add=key.startswith("+")
            )
        refuse_ignored_keys(as_dict(config), declared)
        return as_dict(config, resolve=True)
    except OmegaConfBaseException as error:
        raise MoodbagError(
            f"Cannot set {error.full_key}: {str(error).splitlines()[0]}. "
            "Check its spelling, or write + before a new key."
        ) from error


def as_dict(config: Any, resolve: bool = False) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=resolve, throw_on_missing=resolve))


def walk(config: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value at any depth, mappings too, with its dotted key."""
    for name, value in config.items():
        yield f"{prefix}{name}", value
        if isinstance(value, Mapping):
            yield from walk(value, f"{prefix}{name}.")


def ignored_keys(config: Mapping[str, Any], declared: Collection[str]) -> list[str]:
    """The keys of an unresolved config that the presets do not declare and that nothing interpolates.

    The keys of a part, which is a mapping with `_target_`, are left for `parts.build` to check.
    """
    interpolated = {
        ".".join([*(key.split(".")[: -len(dots)] if dots else []), name.rstrip(".")])
        for key, value in walk(config)
        if not isinstance(value, Mapping)
        for dots, name in _INTERPOLATION.findall(str(value))
    }

    def within(node: Mapping[str, Any], parent: str) -> Iterator[str]:
        for name, value in node.items():
            key = f"{parent}.{name}" if parent else str(name)
            known, nested = key in declared or key in _OPTIONAL, isinstance(value, Mapping) and bool(value)
            is_part = nested and "_target_" in value and (known or parent in _NAMED_PARTS)
            if key in interpolated or key == "hydra" or is_part:
                continue
            if nested:
                yield from within(value, key)
            elif not known:
                yield key

    return list(within(config, ""))


def refuse_ignored_keys(config: Mapping[str, Any], declared: Collection[str]) -> None:
    for key in ignored_keys(config, declared):
        for group in _NAMED_PARTS:
            if key.startswith(f"{group}.") and (name := key[len(group) + 1 :].split(".")[0]):
                raise MoodbagError(
                    f"{key} would be ignored: there is no {group}.{name}. "
                    f"Check its spelling, or add it with +{group}.{name}._target_=CLASS."
                )
        while (parent := key.rpartition(".")[0]) and parent not in declared:
            key = parent
        siblings = [other.rpartition(".") for other in declared]
        raise MoodbagError(unknown_key(key, sorted(name for above, _, name in siblings if above == parent)))


def unknown_key(key: str, siblings: Iterable[str]) -> str:
    group, dot, _ = key.rpartition(".")
    known = [group + dot + name for name in siblings if name not in ("_target_", "hydra")]
    close = get_close_matches(key, known, 1, cutoff=0.8)
    hint = f"Did you mean {close[0]}? " if close else ""
    listed = f"There are: {', '.join(known)}." if known else f"This option of {group} has none."
    return f"There is no setting {key}. {hint}{listed}"


def plain(value: Any) -> Any:
    """With NumPy's numbers, OmegaConf's containers and paths as Python's own values."""
    if isinstance(value, list | ListConfig):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
