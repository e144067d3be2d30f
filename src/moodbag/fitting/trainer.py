"""The `trainer` config group: where a fit runs, and the options of its Lightning Trainers."""

import inspect
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Timer
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from moodbag.errors import MoodbagError, check_choice
from moodbag.matrices.operator import CPU
from moodbag.parts import build

# Options of Lightning's Trainer that are set elsewhere.
_INSTEAD = {
    "logger": "logger=NAME",
    "callbacks": "+callbacks.NAME._target_=CLASS",
    "num_nodes": "trainer.nodes",
    "strategy": "trainer=ddp",
}


@dataclass(frozen=True)
class TrainerConfig:
    """`auto` is the CPU, until a measurement says from which size a GPU is quicker."""

    accelerator: str = "auto"
    devices: int | str = 1  # processes on each node; "all" is one for each CUDA device
    nodes: int = 1
    sample_mb: float = 50
    memory_gb: float = field(default=8, repr=False)  # like the fields below, it does not change the model
    checkpoint_seconds: float = field(default=10, repr=False)
    deadline: float | None = field(default=None, repr=False, compare=False)  # by `time.monotonic`
    options: dict[str, Any] = field(default_factory=dict, compare=False)  # for Lightning's Trainer

    def __post_init__(self) -> None:
        check_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu"))
        if self.accelerator == "gpu" and not torch.cuda.is_available():
            raise MoodbagError(
                "This trainer needs a CUDA device, and torch finds none. Use trainer=cpu or ddp_cpu."
            )
        for key, count in {"devices": self.processes, "nodes": self.nodes}.items():
            if not isinstance(count, int) or count < 1:
                raise MoodbagError(f"trainer.{key}={getattr(self, key)} must be a whole number above zero.")
        for key in ("sample_mb", "memory_gb", "checkpoint_seconds"):
            if not isinstance(value := getattr(self, key), int | float) or not value >= 0:
                raise MoodbagError(f"trainer.{key}={value} must be a number, zero or more.")

    @property
    def processes(self) -> Any:
        return torch.cuda.device_count() if self.devices == "all" else self.devices

    @property
    def distributed(self) -> bool:
        return self.processes * self.nodes > 1

    @property
    def device(self) -> torch.device:
        return torch.device("cuda", 0) if self.accelerator == "gpu" else CPU


def configure(**keys: Any) -> TrainerConfig:
    """Keys that are not moodbag's own go to Lightning's Trainer. `max_time` counts from now, for all solves."""
    names = [each.name for each in fields(TrainerConfig) if each.name not in ("deadline", "options")]
    own, deadline = {name: keys.pop(name) for name in names if name in keys}, None
    for key in keys:
        if key in _INSTEAD:
            raise MoodbagError(f"trainer.{key} cannot be set. Use {_INSTEAD[key]}.")
        if key not in inspect.signature(Trainer).parameters:
            raise MoodbagError(
                f"There is no setting trainer.{key}. There are {', '.join(names)}, and the options of "
                "Lightning's Trainer, such as max_time."
            )
    if (max_time := keys.pop("max_time", None)) is not None:
        try:
            deadline = time.monotonic() + (Timer(max_time).time_remaining() or 0)
        except (MisconfigurationException, TypeError, AttributeError) as error:
            raise MoodbagError(
                f"trainer.max_time={max_time} is not a time. Write DD:HH:MM:SS, such as 00:00:10:00, or {{minutes:10}}."
            ) from error
    return TrainerConfig(**own, deadline=deadline, options=keys)


def build_callbacks(configs: Mapping[str, Any]) -> list[Callback]:
    """New ones, from the `callbacks` config group."""
    try:
        built = {name: each for name, each in build(configs).items() if each is not None}
    except MisconfigurationException as error:
        raise MoodbagError(f"Lightning refuses a callback: {error}") from error
    for name, callback in built.items():
        if not isinstance(callback, Callback):
            raise MoodbagError(f"callbacks.{name} must name a Lightning callback, by _target_.")
    return list(built.values())
