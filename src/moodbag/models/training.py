"""One solve under a Lightning trainer, which says nothing and leaves the process as it found it."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

from moodbag.errors import MoodbagError, check_choice
from moodbag.models.data import BagDataModule
from moodbag.models.matrix import CPU
from moodbag.models.module import BagModule, Solution

Watcher = Callable[[BagModule], None]


GPU_WORK = 50_000_000  # bytes of text times outputs; for less, starting CUDA costs more than it saves


@dataclass(frozen=True)
class Hardware:
    """The `trainer` config group. `auto` never picks Apple's MPS, which lacks the bag operation."""

    accelerator: str = "auto"
    devices: int | str = 1  # processes on each node; "all" is one for each CUDA device
    nodes: int = 1
    sample_mb: float = 50
    memory_gb: float = 8
    checkpoint_seconds: float = 10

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

    def device(self, work: int) -> torch.device:
        wanted = self.accelerator == "gpu" or (self.accelerator == "auto" and work >= GPU_WORK)
        return torch.device("cuda", 0) if wanted and torch.cuda.is_available() else CPU

    def solve(self, module: BagModule, data: BagDataModule, watchers: list[Watcher]) -> Solution:
        """The arguments are used up."""
        device = data.train.matrix.device
        with quietly(), torch.enable_grad():
            trainer = Trainer(
                accelerator=device.type,
                devices=1 if device.index is None else [device.index],
                plugins=[LightningEnvironment()],  # or a cluster's variables would make this one rank of many
                max_epochs=1,
                callbacks=[_AfterStep(watchers)],
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            )
            try:
                trainer.fit(module, datamodule=data)
            except SystemExit:
                if trainer.interrupted:  # Lightning answers Ctrl-C with exit(1), which would end a notebook
                    raise KeyboardInterrupt from None
                raise
        solution = module.solution()
        # These and the trainer refer to each other, so their arrays would else wait for the garbage collector.
        vars(module).clear()
        vars(data).clear()
        watchers.clear()
        return solution


class _AfterStep(Callback):
    def __init__(self, watchers: list[Watcher]) -> None:
        self.watchers = watchers

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        for watch in self.watchers:
            watch(module)


@contextmanager
def quietly() -> Iterator[None]:
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
