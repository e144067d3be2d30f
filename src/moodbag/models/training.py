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
from moodbag.models.data import BagDataModule, BagDataset
from moodbag.models.matrix import CPU
from moodbag.models.module import BagModule, Solution

Watcher = Callable[[BagModule], None]


@dataclass(frozen=True)
class Hardware:
    """The `trainer` config group. `auto` never picks Apple's MPS, which lacks the bag operation."""

    accelerator: str = "auto"

    def __post_init__(self) -> None:
        check_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu"))
        if self.accelerator == "gpu" and not torch.cuda.is_available():
            raise MoodbagError("trainer=gpu needs a CUDA device, and torch finds none. Use trainer=cpu.")

    def device(self, dataset: BagDataset) -> torch.device:
        return torch.device("cuda", 0) if self.accelerator != "cpu" and torch.cuda.is_available() else CPU

    def solve(self, module: BagModule, data: BagDataModule, watch: Watcher | None = None) -> Solution:
        with _quietly(), torch.enable_grad():
            trainer = Trainer(
                accelerator=data.train.matrix.device.type,
                devices=1,
                plugins=[LightningEnvironment()],  # or a cluster's variables would make this one rank of many
                max_epochs=1,
                callbacks=[_AfterStep(watch)] if watch else [],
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
        return module.solution()


class _AfterStep(Callback):
    def __init__(self, watch: Watcher) -> None:
        self.watch = watch

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        self.watch(module)


@contextmanager
def _quietly() -> Iterator[None]:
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
