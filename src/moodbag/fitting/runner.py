"""Each solve of a fit under a Lightning Trainer, which says nothing and leaves the process as it found it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.accelerators import CUDAAccelerator
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping, LambdaCallback, Timer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.trainer.connectors.checkpoint_connector import _CheckpointConnector
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from moodbag.errors import MoodbagError
from moodbag.fitting.checkpoints import CachedCheckpoint
from moodbag.fitting.curves import SolveLogger
from moodbag.fitting.processes import ProcessGroup, quietly
from moodbag.fitting.trainer import TrainerConfig, build_callbacks
from moodbag.nn import BagModule, TextDataModule
from moodbag.nn.datasets import ALL_ROWS
from moodbag.nn.module import monitors_training_loss
from moodbag.preparing.fit_cache import FitCache, digest

# While it asks for a fit's loaders, Lightning patches `DataLoader` for the whole process, without a lock.
_LOADERS = RLock()


@dataclass(eq=False)
class Runner:
    """Serves all solves of one fit. Of several processes, only the first has loggers, callbacks and a cache."""

    config: TrainerConfig
    callbacks: Mapping[str, Any]  # their configs, as each Trainer needs its own
    processes: ProcessGroup
    cache: FitCache
    identity: Callable[[], tuple[object, ...]]  # all that the fit depends on
    loggers: Sequence[Logger] = ()
    folder: Path | None = None
    show: Callable[[str], None] = lambda doing: None
    resumed: bool = False
    timed_out: bool = False
    _solves: int = 0
    _points: Counter[str] = field(default_factory=Counter)  # of each curve so far

    @cached_property
    def stops_early(self) -> bool:
        return any(isinstance(callback, EarlyStopping) for callback in self._callbacks(validating=True))

    def fit(
        self,
        module: BagModule,
        data: TextDataModule,
        key: object,
        curve: str | None,
        max_steps: int | None = None,
    ) -> None:
        """`key` stands for the data. `curve` names the logged curves: "", a blend's member, or None for none."""
        validating = "val" in data.splits
        callbacks = self._callbacks(validating) if self.processes.rank == 0 else []
        loggers, logger = () if curve is None else self.loggers, None
        if loggers or callbacks:  # some callbacks refuse to run without a logger
            logger = SolveLogger(
                loggers or [DummyLogger()],
                self._points if loggers else Counter(),
                curve or "",
                validating,
                module.c,
            )
        monitored = self.processes.from_first(monitors_training_loss(callbacks))
        module.role = replace(module.role, monitored=monitored, logged=logger is not None)
        checkpoint = self._checkpoint(key)
        # Lightning runs checkpoints last and in this order, so both see what the other callbacks decided.
        own: list[Callback] = [_StopTogether(self.processes)] * (self.processes.size > 1) + [checkpoint]
        if (time_left := self._time_left()) is not None:
            own.append(_RunTimer(time_left))
        options = {
            "max_epochs": -1,
            "min_steps": 1,  # even when the time is up, a model must come out
            "limit_val_batches": 1.0 if validating and logger else 0,
            "num_sanity_val_steps": 0,
            "log_every_n_steps": 1,
            "enable_progress_bar": False,
            "enable_model_summary": False,
            "default_root_dir": self.folder,
            "plugins": [LightningEnvironment()],  # or a cluster's variables would make this one rank of many
            **self.config.options,
            "logger": logger or False,
            "callbacks": callbacks + own,
            "enable_checkpointing": True,
        }
        if max_steps is not None:
            options["max_steps"] = max_steps
        with self._as_file(checkpoint.found) as path:
            _fit(module, data, options, path)
        if self.config.deadline is not None:
            self.timed_out = self.processes.from_first(not self._time_left())

    def _callbacks(self, validating: bool) -> list[Callback]:
        """A solve on all rows has no validation figure, so it gets no callback that monitors one."""
        built = build_callbacks(self.callbacks)
        return [
            each for each in built if validating or not str(getattr(each, "monitor", "")).startswith("val")
        ]

    def _time_left(self) -> timedelta | None:
        if self.config.deadline is None or self.processes.rank:
            return None
        return timedelta(seconds=max(self.config.deadline - time.monotonic(), 0))

    @cached_property
    def _key(self) -> bytes:
        return digest(self.identity())

    def _checkpoint(self, data: object) -> CachedCheckpoint:
        """A fit is deterministic, so its n-th solve can go on where the n-th solve of a killed one stopped."""
        self._solves += 1
        key = digest((self._key, self._solves, data)) if self.cache.disk else b""
        self.cache.checkpoints.add(key)
        return CachedCheckpoint(self.cache.disk, key, self.config.checkpoint_seconds)

    @contextmanager
    def _as_file(self, checkpoint: np.ndarray | None) -> Iterator[Path | None]:
        """The first process's checkpoint, for every process."""
        if (checkpoint := self.processes.from_first(checkpoint)) is None:
            yield None
            return
        self.resumed = True
        with TemporaryDirectory() as folder:
            checkpoint.tofile(path := Path(folder, "solve.ckpt"))
            yield path


def _fit(module: BagModule, data: TextDataModule, options: dict[str, Any], checkpoint: Path | None) -> None:
    device = data.dataset("train")[ALL_ROWS].matrix.device
    place: dict[str, Any] = {"accelerator": "cpu", "devices": 1}
    if device.type == "cuda":
        place = {"accelerator": _KeepingCache(), "devices": [device.index]}
    with quietly(), torch.enable_grad(), ExitStack() as held:
        locking = LambdaCallback(
            on_fit_start=lambda *_: held.enter_context(_LOADERS), on_train_start=lambda *_: held.close()
        )
        options["callbacks"].insert(0, locking)
        try:
            trainer = Trainer(**place, **options)
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise MoodbagError(f"Lightning refuses the trainer's settings: {error}") from error
        trainer._checkpoint_connector = _RestoringKeepingCache(trainer)
        try:
            trainer.fit(module, data, ckpt_path=checkpoint, weights_only=True)
        except SystemExit:
            if trainer.interrupted:  # Lightning answers Ctrl-C with exit(1), which would end a notebook
                raise KeyboardInterrupt from None
            raise
        except (MisconfigurationException, RuntimeError) as error:
            # EarlyStopping raises a plain RuntimeError for a figure that is not logged.
            if isinstance(error, RuntimeError) and "`EarlyStopping`" not in str(error):
                raise
            raise MoodbagError(
                f"Lightning refuses a callback or a setting of the trainer: {error}"
            ) from error
    # A Trainer's parts refer back to it, so the solver's arrays and the bags would wait for the garbage collector.
    module.trainer = None
    vars(trainer.strategy).clear()
    vars(trainer).clear()


class _RunTimer(Timer):
    """What is left of `trainer.max_time`. Lightning would ignore that option beside a user's own `Timer`."""

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The time that a killed run spent does not count against this one."""


class _StopTogether(Checkpoint):
    """The first process's callbacks and clock stop all processes."""

    def __init__(self, processes: ProcessGroup) -> None:
        self.processes = processes

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self.processes.from_first(trainer.should_stop)


# Lightning empties CUDA's memory cache three times in a fit. The next solve would allocate it all again.


class _KeepingCache(CUDAAccelerator):
    def setup(self, trainer: Trainer) -> None:
        self.set_nvidia_flags(trainer.local_rank)

    def teardown(self) -> None:
        pass


class _RestoringKeepingCache(_CheckpointConnector):
    def resume_end(self) -> None:
        self._loaded_checkpoint = {}
