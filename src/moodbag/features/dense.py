"""A matrix without zeros, beside the bags."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Dense:
    """Every row has every feature, so no ids are stored, and a product is one call to BLAS.

    It is not registered as a part, so it cannot be saved. That keeps it out of the disk cache of fitted
    features, where it would only repeat the cache of encodings.
    """

    values: np.ndarray  # float32 [rows, width]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def times(self, table: np.ndarray) -> np.ndarray:
        """[width, outputs] -> [rows, outputs]"""
        return self.values @ table.astype(np.float32, copy=False)

    def take(self, rows: np.ndarray) -> "Dense":
        return Dense(self.values[rows])
