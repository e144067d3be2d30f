"""The one layer of every model: a table of weights, summed over a bag."""

from typing import Any

import torch
from torch import Tensor, nn

from moodbag.models.matrix import Block, Operator


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, used: Tensor, table: Tensor, matrix: Operator) -> Tensor:
        ctx.matrix = matrix
        return matrix.scores(table)

    @staticmethod
    def backward(ctx: Any, residuals: Tensor) -> tuple[Tensor, None, None]:
        return ctx.matrix.transposed(residuals), None, None


class BagLayer(nn.Module):
    """margins = X table. On a `Block` of rows the gradient is sparse: it has only the features they use."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = nn.Parameter(table)

    def used(self, matrix: Operator) -> Tensor:
        if isinstance(matrix, Block):
            return nn.functional.embedding(matrix.columns, self.table, sparse=True)
        return self.table

    def forward(self, matrix: Operator) -> Tensor:
        return _Scores.apply(self.used(matrix), self.table.detach(), matrix)
