"""Lightning checkpoints in the disk cache, from which a killed run goes on."""

import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, Timer

from moodbag.errors import MoodbagError
from moodbag.preparing.cache import DiskCache


class CachedCheckpoint(Checkpoint):
    """Saves after every so many seconds of work. A solve that has been saved is also saved when it ends."""

    def __init__(self, disk: DiskCache | None, key: bytes, seconds: float) -> None:
        self.disk, self.key, self.seconds = disk, key, seconds
        self.found: np.ndarray | None = disk.get(key) if disk else None  # a checkpoint file's bytes
        self._saved, self._last = self.found is not None, time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.disk and (
            time.monotonic() - self._last >= self.seconds or (self._saved and trainer.should_stop)
        ):
            with (
                TemporaryDirectory() as folder,
                suppress(MoodbagError, OSError),
            ):  # only the checkpoint is lost
                trainer.save_checkpoint(path := Path(folder, "solve.ckpt"), weights_only=False)
                self.disk.put(self.key, np.fromfile(path, np.uint8))
            self._saved, self._last = True, time.monotonic()

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        timers = [each for each in trainer.callbacks if isinstance(each, Timer)]  # type: ignore[attr-defined]
        checkpoint["stopped"] = trainer.should_stop and all(
            (each.time_remaining() or 0) > 0 for each in timers
        )

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """A solve that had ended takes no further step, unless the clock ended it."""
        trainer.should_stop = checkpoint["stopped"]
