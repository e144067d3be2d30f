"""All that a solver or the layer knows of the data: a sparse matrix that can be multiplied from both sides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded
from moodbag.matrices.device_bags import add_rows

CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class FlatRows:
    """A matrix whose rows a kernel can read one by one: some columns of these bags and the bias, each scaled."""

    runs: list[Bags]  # each holds a run of the rows
    rows: np.ndarray | None  # which rows the runs hold, in turn; None if they are in order
    columns: np.ndarray  # int32
    scales: np.ndarray  # float32 [1 or outputs, columns]

    @classmethod
    def of(cls, runs: list[Encoded], rows: np.ndarray | None, device: torch.device) -> "FlatRows | None":
        if device != CPU or len(runs[0].factors) > 1:
            return None
        columns = np.arange(runs[0].width + 1, dtype=np.int32)
        return cls([run.flat for run in runs], rows, columns, np.ones((1, len(columns)), np.float32))

    @cached_property
    def square_norm(self) -> float:
        """The mean |x|^2 of the bags, without the scales."""
        squares = sum(float(np.einsum("i,i", bags.values, bags.values)) for bags in self.runs)
        return squares / sum(map(len, self.runs))


class Operator(ABC):
    """A matrix X whose last column is all ones, so that the last row of a table is the bias.

    A product first raises each stored entry to `power`. The power 0 counts entries. The power 2 sets step
    sizes, and need only be roughly right.
    """

    height: int
    width: int
    device: torch.device

    @cached_property
    def flat(self) -> FlatRows | None:
        return None

    @abstractmethod
    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        """X table: [width, outputs] -> [height, outputs]"""

    @abstractmethod
    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        """X' residuals: [height, outputs] -> [width, outputs]"""

    @abstractmethod
    def blocks(self, count: int, seed: int) -> list["RowBlock"]:
        """The rows, shuffled and dealt into about this many blocks."""

    def used_weights(self, table: Tensor) -> Tensor:
        """The rows of the table that a product reads."""
        return table

    def __matmul__(self, table: Tensor) -> Tensor:
        """`scores`, with a gradient."""
        return _Product.apply(self.used_weights(table), table.detach(), self)


class RowBlock(Operator):
    """Some rows of a matrix. `transposed` gives only the `columns` that these rows use, the bias last."""

    rows: Tensor
    columns: Tensor

    def blocks(self, count: int, seed: int) -> list["RowBlock"]:
        return [self]

    def used_weights(self, table: Tensor) -> Tensor:
        """Their gradient is sparse."""
        return torch.nn.functional.embedding(self.columns, table, sparse=True)

    def add(self, table: Tensor, change: Tensor) -> Tensor:
        """table[columns] += change"""
        return add_rows(table, self.columns, change)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, used_weights: Tensor, table: Tensor, matrix: Operator) -> Tensor:
        ctx.matrix = matrix
        return matrix.scores(table)

    @staticmethod
    def backward(ctx: Any, residuals: Tensor) -> tuple[Tensor, None, None]:
        return ctx.matrix.transposed(residuals), None, None


def column_sums(values: Tensor) -> Tensor:
    """`values.sum(0)`, which torch vectorises only over wide rows."""
    if values.shape[1] == 1 or len(values) < 1024:
        return values.sum(0)
    rows = len(values) // 64 * 64
    folded = values[:rows].reshape(-1, 64 * values.shape[1]).sum(0)
    return torch.cat([folded.view(-1, values.shape[1]), values[rows:]]).sum(0)
