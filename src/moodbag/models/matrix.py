"""Bags on a device, as the linear operator that every solver and the predictor use."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag.arrays import offsets_of
from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded

CPU = torch.device("cpu")


class Operator(ABC):
    """A matrix X whose last column is all ones, so that the last row of a table is the bias.

    `power` raises each stored entry: 0 counts them, and 2 serves to scale steps, where rough is enough.
    """

    height: int
    width: int
    device: torch.device

    @abstractmethod
    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        """X table: [width, outputs] -> [height, outputs]"""

    @abstractmethod
    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        """X' residuals: [height, outputs] -> [width, outputs]"""

    @abstractmethod
    def blocks(self, count: int, seed: int) -> list["Block"]:
        """The rows, shuffled and dealt into about this many blocks."""


class Block(Operator):
    """Some rows of a matrix. `transposed` gives only the `columns` that these rows use, the bias last."""

    rows: Tensor
    columns: Tensor

    def blocks(self, count: int, seed: int) -> list["Block"]:
        return [self]

    def add(self, table: Tensor, change: Tensor) -> Tensor:
        """table[columns] += change"""
        if table.shape[1] == 1:  # index_add_ is quick only on vectors
            table.view(-1).index_add_(0, self.columns, change.view(-1))
            return table
        return table.scatter_add_(0, self.columns[:, None].expand_as(change), change)


class _Resident:
    """Bags as tensors. Their product with a table is one embedding-bag call."""

    def __init__(self, bags: Bags, device: torch.device) -> None:
        index = np.int32 if len(bags.ids) < 2**31 else np.int64
        self.ids = torch.from_numpy(bags.ids.astype(index, copy=False)).to(device)
        self.offsets = torch.from_numpy(bags.offsets.astype(index, copy=False)).to(device)
        self.values = torch.from_numpy(bags.values).to(device)

    def times(self, table: Tensor, power: int) -> Tensor:
        return torch.nn.functional.embedding_bag(
            self.ids,
            table.contiguous(),
            self.offsets,
            mode="sum",
            per_sample_weights=raised(self.values, power),
            include_last_offset=True,
        )


def raised(values: Tensor, power: int) -> Tensor:
    return values if power == 1 else values.pow(power)


Chain = list[_Resident]  # factors of some columns of X, in the order in which they meet a vector


def _through(chain: Chain, values: Tensor, power: int) -> Tensor:
    for factor in chain:
        values = factor.times(values, power)
    return values


class Matrix(Operator):
    def __init__(self, encoded: Encoded, device: torch.device = CPU) -> None:
        self.encoded, self.device = encoded, device
        self.height, self.width = len(encoded), encoded.width + 1
        self._factors = [[encoded.flat], *([level.parts, level.words] for level in encoded.nested)]
        self._forward = [[_Resident(bags, device) for bags in factors] for factors in self._factors]
        self._blocks: dict[tuple[int, int], list[Block]] = {}

    @cached_property
    def _backward(self) -> list[Chain]:
        """The gradient is a bag call too, on the transposed bags: 50 times faster than autograd's."""
        return [
            [_Resident(bags.transposed(), self.device) for bags in factors[::-1]] for factors in self._factors
        ]

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        *pieces, scores = table.split([*self.encoded.widths, 1])
        for chain, piece in zip(self._forward, pieces, strict=True):
            scores = _through(chain, piece, power).add_(scores)
        return scores

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        pieces = [_through(chain, residuals, power) for chain in self._backward]
        return torch.cat([*pieces, column_sums(residuals)[None]])

    def blocks(self, count: int, seed: int) -> list[Block]:
        if (count, seed) not in self._blocks:
            dealt = deal(self.height, count, seed)
            self._blocks[count, seed] = [Rows(self.encoded.take(rows), rows, self.device) for rows in dealt]
        return self._blocks[count, seed]


class Rows(Matrix, Block):
    def __init__(self, encoded: Encoded, rows: np.ndarray, device: torch.device) -> None:
        super().__init__(encoded, device)
        columns, self._backward = [], []
        firsts = offsets_of(np.array(encoded.widths))
        for first, (last, *others) in zip(firsts, self._factors, strict=False):
            used, compact = last.transposed_compactly()
            columns.append(used + first)
            self._backward.append(
                [_Resident(b, device) for b in (*(o.transposed() for o in others), compact)]
            )
        self.rows = torch.from_numpy(rows).to(device)
        self.columns = torch.from_numpy(np.concatenate([*columns, firsts[-1:]])).to(device)


def deal(height: int, count: int, seed: int) -> list[np.ndarray]:
    shuffled = np.random.default_rng(seed).permutation(height)
    return [np.sort(rows) for rows in np.array_split(shuffled, min(count, height))]


def column_sums(values: Tensor) -> Tensor:
    """`values.sum(0)`, which torch vectorises only over wide rows."""
    if values.shape[1] == 1 or len(values) < 1024:
        return values.sum(0)
    rows = len(values) // 64 * 64
    folded = values[:rows].reshape(-1, 64 * values.shape[1]).sum(0)
    return torch.cat([folded.view(-1, values.shape[1]), values[rows:]]).sum(0)
