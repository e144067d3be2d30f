"""All that a solver or the layer knows of the data: a sparse matrix that can be multiplied from both sides."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from moodbag.matrices.device_bags import add_rows
from moodbag.matrices.rows import RowRuns

CPU = torch.device("cpu")


class Operator(ABC):
    """A matrix X whose last column is all ones, so that the last row of a table is the bias.

    A product first raises each stored entry to `power`. The power 0 counts entries. The power 2 sets step
    sizes, and need only be roughly right.
    """

    height: int
    width: int
    device: torch.device

    @cached_property
    def runs(self) -> RowRuns | None:
        """The rows, if a kernel can read them."""
        return None

    @abstractmethod
    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        """X table: [width, outputs] -> [height, outputs]"""

    @abstractmethod
    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        """X' residuals: [height, outputs] -> [width, outputs]"""

    def transposed_once(self, residuals: Tensor, power: int = 1) -> Tensor:
        """The same, for a caller that needs too few products to repay the transposing of the bags."""
        if (runs := self.runs) is None or runs.scales is not None:
            return self.transposed(residuals, power)
        return torch.from_numpy(runs.transposed(runs.in_turn(residuals.numpy()), power))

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
