"""What is known of the weights before training, as a map from the solver's parameters to the table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from moodbag.models.matrix import Block, Flat, Operator
from moodbag.models.resident import raised


@dataclass(frozen=True, eq=False)
class Piece:
    """One block's rows of the table: W = basis theta, or scale * theta, or theta itself."""

    width: int
    basis: Tensor | None = None  # [width, dimensions]; no dimensions leave these rows at zero
    scale: Tensor | None = None  # [width, outputs]
    rows: Tensor | None = None  # if the basis has only these; the rest are then zero

    @property
    def parameters(self) -> int:
        return self.width if self.basis is None else self.basis.shape[1]

    @cached_property
    def _squares(self) -> Tensor:
        assert self.basis is not None
        return self.basis.square()

    def times(self, values: Tensor, power: int, transposed: bool, out: Tensor) -> None:
        if self.basis is not None:
            # BLAS is several times faster with the tall matrix on these sides.
            basis = self.basis if power == 1 else self._squares
            if transposed:
                out.copy_(((values if self.rows is None else values[self.rows]).T @ basis).T)
            elif self.rows is None:
                out.copy_(linear(basis, values.T.contiguous()))
            else:
                out.zero_().index_copy_(0, self.rows, linear(basis, values.T.contiguous()))
        elif self.scale is not None:
            # Squares only scale steps, where one output may stand for all.
            scale = raised(self.scale, power)
            torch.mul(
                values, scale if values.shape[1] == scale.shape[1] else scale.mean(1, keepdim=True), out=out
            )
        else:
            out.copy_(values)


@dataclass(frozen=True, eq=False)
class Prior:
    """W = mean + R theta. The penalty falls on theta, so the weights are drawn to the mean and R's range."""

    pieces: list[Piece]  # the last is the bias
    mean: Tensor | None = None

    @property
    def reshapes(self) -> bool:
        """Whether R is anything but the identity."""
        return any(piece.basis is not None or piece.scale is not None for piece in self.pieces)

    def used_rows(self, matrix: Operator) -> list[Tensor | None]:
        """For each piece with a basis, the rows that this matrix reads: often a tenth of a pretrained table."""
        if all(piece.basis is None for piece in self.pieces):
            return [None] * len(self.pieces)
        if isinstance(matrix, Block):
            used = torch.zeros(matrix.width, device=matrix.device).index_fill_(0, matrix.columns, 1)
        else:
            ones = torch.ones(matrix.height, 1, dtype=torch.float32, device=matrix.device)
            used = matrix.transposed(ones, power=0)
        parts = used.split([piece.width for piece in self.pieces])
        return [
            None if piece.basis is None else part.nonzero()[:, 0]
            for piece, part in zip(self.pieces, parts, strict=True)
        ]

    def among(self, used: list[Tensor | None]) -> "Prior":
        """R with only these rows of its bases."""
        return Prior(
            [
                piece
                if piece.basis is None or rows is None
                else replace(piece, basis=piece.basis.index_select(0, rows), rows=rows)
                for piece, rows in zip(self.pieces, used, strict=True)
            ]
        )

    def table(self, theta: Tensor) -> Tensor:
        table = self.times(theta) if self.reshapes else theta
        return table if self.mean is None else table + self.mean

    def times(self, values: Tensor, power: int = 1, transposed: bool = False) -> Tensor:
        """R values, or R' values."""
        sizes = [[piece.parameters for piece in self.pieces], [piece.width for piece in self.pieces]]
        before, after = sizes[::-1] if transposed else sizes
        result = values.new_empty(sum(after), values.shape[1])
        for piece, part, out in zip(self.pieces, values.split(before), result.split(after), strict=True):
            piece.times(part, power, transposed, out)
        return result


class Mapped(Operator):
    """X R: the matrix as a solver sees it."""

    def __init__(self, inner: Operator, prior: Prior) -> None:
        self.inner, self.prior = inner, prior
        self.height, self.device = inner.height, inner.device
        self.width = sum(piece.parameters for piece in prior.pieces)

    @cached_property
    def flat(self) -> Flat | None:
        """If R is diagonal, but for blocks that it leaves out."""
        pieces, flat = self.prior.pieces, self.inner.flat
        if flat is None or any(piece.basis is not None and piece.parameters for piece in pieces):
            return None
        outputs = max(1 if piece.scale is None else piece.scale.shape[1] for piece in pieces)
        scales = self.prior.times(
            torch.ones(flat.columns.size, outputs, dtype=torch.float32), transposed=True
        )
        kept = np.repeat([piece.basis is None for piece in pieces], [piece.width for piece in pieces])
        return replace(flat, columns=flat.columns[kept], scales=scales.T.contiguous().numpy())

    @cached_property
    def _used(self) -> list[Tensor | None]:
        return self.prior.used_rows(self.inner)

    @cached_property
    def _narrow(self) -> Prior:
        return self.prior.among(self._used)

    def _times(self, values: Tensor, power: int, transposed: bool = False) -> Tensor:
        # Many blocks would together keep many copies of a basis.
        prior = self.prior.among(self._used) if isinstance(self, Block) else self._narrow
        return prior.times(values, power, transposed)

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        return self.inner.scores(self._times(table, power), power)

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        table = self.inner.transposed(residuals, power)
        if isinstance(self.inner, Block):
            table = self.inner.add(table.new_zeros(self.inner.width, table.shape[1]), table)
        return self._times(table, power, transposed=True)

    def blocks(self, count: int, seed: int) -> list[Block]:
        columns = torch.arange(self.width, device=self.device)
        return [_MappedRows(block, self.prior, columns) for block in self.inner.blocks(count, seed)]


class _MappedRows(Mapped, Block):
    def __init__(self, inner: Block, prior: Prior, columns: Tensor) -> None:
        super().__init__(inner, prior)
        self.rows, self.columns = inner.rows, columns
