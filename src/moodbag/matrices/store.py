"""Where shards are kept: in memory while there is room, then in memory-mapped files."""

from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, TypeVar
from weakref import finalize

import numpy as np

from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.dense import Dense

Factor = TypeVar("Factor", Bags, Dense)

LEAST_FILE_BYTES = 64_000_000  # each mapped file holds descriptors, so there are few, and they grow


class ShardStore:
    """The files never have a name, so not even a killed run leaves one."""

    def __init__(self, room: float, folder: Path) -> None:
        self.room, self.folder, self.spilled = room, folder, 0
        self._lock, self._mapped, self._filled = Lock(), np.empty(0, np.uint8), 0
        self._file: IO[bytes]

    def keep(self, bags: Factor) -> Factor:
        with self._lock:
            self.room -= bags.nbytes
            if self.room >= 0:
                return bags
            try:
                if isinstance(bags, Dense):
                    return Dense(self._spill(bags.values.ravel()).reshape(bags.values.shape))
                return Bags(
                    self._spill(bags.ids), self._spill(bags.values), self._spill(bags.offsets), bags.width
                )
            except OSError as error:
                raise MoodbagError(
                    f"Cannot keep shards in {self.folder}: {error.strerror}. Point MOODBAG_CACHE at a larger "
                    "disk, or raise trainer.memory_gb."
                ) from error

    def _spill(self, array: np.ndarray) -> np.ndarray:
        start = -(-self._filled // 64) * 64
        if start + array.nbytes >= len(self._mapped):
            self._open(max(LEAST_FILE_BYTES, self.spilled // 4, array.nbytes + 1))
            start = 0
        # Written through the map, a full disk would kill the process instead of raising an error.
        self._file.seek(start)
        self._file.write(array.data)
        self._file.flush()
        self._filled, self.spilled = start + array.nbytes, self.spilled + array.nbytes
        return self._mapped[start : self._filled].view(array.dtype)

    def _open(self, size: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._file = TemporaryFile(dir=self.folder)  # noqa: SIM115 (it lasts as long as the store)
        finalize(self, self._file.close)
        self._mapped = np.asarray(np.memmap(self._file, np.uint8, "w+", shape=size))
