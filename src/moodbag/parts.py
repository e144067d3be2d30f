"""Parts: dataclasses that a config builds by `_target_` and a model file names through the registry."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import field
from importlib.metadata import entry_points
from typing import Any, TypeVar

from moodbag.errors import MoodbagError
from moodbag.migrations import current_target

T = TypeVar("T", bound=type)

_REGISTRY: dict[str, type] = {}
_KINDS: dict[Any, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (int, "a whole number"),
    float: (int | float, "a number"),
}


def register(name: str) -> Callable[[T], T]:
    """Let a dataclass be saved under `name`.

    Its fields may hold None, numbers, strings, NumPy arrays of numbers, other parts, and lists or
    dicts of those. Anything derived from them belongs in a `cached_property`, which is not saved.
    """

    def add(part: T) -> T:
        # A class may be defined again: in a notebook, or by a script that is both run and imported.
        owner = _REGISTRY.get(name, part)
        if owner.__qualname__ != part.__qualname__ or owner.__module__ not in (part.__module__, "__main__"):
            raise MoodbagError(f'The name "{name}" belongs to {owner.__qualname__}. Choose another.')
        _REGISTRY[name] = part
        return part

    return add


def fitted() -> Any:
    """Declare a field that `fit` sets. Its name ends in an underscore."""
    return field(init=False, repr=False, compare=False)


def name_of(part: object) -> str:
    for name, registered in _REGISTRY.items():
        if registered is type(part):
            return name
    raise MoodbagError(
        f"{type(part).__qualname__} cannot be saved. Make it a dataclass and decorate it with "
        '@moodbag.parts.register("a_name").'
    )


def part_named(name: str) -> type:
    """The class registered as `name`, by moodbag or by an installed package's entry point."""
    if name not in _REGISTRY:
        for entry in entry_points(group="moodbag.parts", name=name):
            entry.load()
    if name not in _REGISTRY:
        raise MoodbagError(
            f'The model uses a part named "{name}" that is not registered. '
            "Install or import the package that defines it, or upgrade moodbag."
        )
    return _REGISTRY[name]


def build(config: Any, **extra: Any) -> Any:
    """Turn plain config into objects: a mapping with `_target_` is a call, its other keys the arguments."""
    if isinstance(config, list):
        return [build(item) for item in config]
    if not isinstance(config, Mapping):
        return config
    arguments = {key: build(value) for key, value in config.items() if key != "_target_"} | extra
    if "_target_" not in config:
        return arguments
    name = config["_target_"]
    try:
        target = pkgutil.resolve_name(current_target(name))
        signature = inspect.signature(target)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise MoodbagError(
            f"_target_={name} cannot be imported as a class ({error}). Check it, or install its package."
        ) from error
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise MoodbagError(f"{name}: {error}. It takes: {', '.join(signature.parameters)}.") from error
    built = target(**arguments)  # first, since a part's own checks say more
    for key, parameter in signature.parameters.items():
        if key in arguments and parameter.annotation in list(_KINDS):
            kind, wanted = _KINDS[parameter.annotation]
            if not isinstance(arguments[key], kind):
                raise MoodbagError(f"{name}: {key}={arguments[key]} must be {wanted}.")
    return built
