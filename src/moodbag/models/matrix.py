"""Bags on a device, as the linear operator that every solver and the predictor use."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from moodbag.arrays import offsets_of
from moodbag.features.encoded import Encoded
from moodbag.models.resident import Resident, Transposed, add_rows, spill
from moodbag.threads import in_threads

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
        return add_rows(table, self.columns, change)


Chain = Sequence[
    Resident | Transposed
]  # factors of some columns of X, in the order in which they meet a vector


def _through(chain: Chain, values: Tensor, power: int) -> Tensor:
    for factor in chain:
        values = factor.times(values, power)
    return values


class _Bagged(Operator):
    """Each group of columns is a chain of bags. The gradient is a bag call too, on the transposed bags."""

    _backward: list[Chain]

    def __init__(self, encoded: Encoded, device: torch.device) -> None:
        self.height, self.width, self.device = len(encoded), encoded.width + 1, device
        self._widths = [*encoded.widths, 1]
        self._forward = [[Resident(bags, device) for bags in factors] for factors in encoded.factors]

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        *pieces, scores = table.split_with_sizes(self._widths)
        for chain, piece in zip(self._forward, pieces, strict=True):
            scores = _through(chain, piece, power).add_(scores)
        return scores

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        pieces = [_through(chain, residuals, power) for chain in self._backward]
        return torch.cat([*pieces, column_sums(residuals)[None]])


class Matrix(_Bagged):
    def __init__(self, encoded: Encoded, device: torch.device = CPU) -> None:
        super().__init__(encoded, device)
        self._encoded = encoded
        self._blocks: dict[tuple[int, int], list[Block]] = {}

    @cached_property
    def _backward(self) -> list[Chain]:  # type: ignore[override]
        return [[Transposed(bags, self.device) for bags in chain[::-1]] for chain in self._encoded.factors]

    def blocks(self, count: int, seed: int) -> list[Block]:
        def block(rows: np.ndarray) -> Block:
            return Rows(self._encoded.take(rows), rows, self.device)

        if (count, seed) not in self._blocks:
            self._blocks[count, seed] = list(in_threads(block, deal(self.height, count, seed)))
        return self._blocks[count, seed]


class Rows(_Bagged, Block):
    def __init__(self, encoded: Encoded, rows: np.ndarray, device: torch.device) -> None:
        super().__init__(encoded, device)
        columns, self._backward = [], []
        firsts = offsets_of(np.array(encoded.widths))
        for first, (last, *others) in zip(firsts, encoded.factors, strict=False):
            used, compact = last.transposed_compactly()
            columns.append(used + first)
            self._backward.append([Resident(b, device) for b in (*(o.transposed() for o in others), compact)])
        self.rows = torch.from_numpy(rows).to(device)
        self.columns = torch.from_numpy(np.concatenate([*columns, firsts[-1:]])).to(device)

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for holder in (*self._holders(), [self.columns]) for tensor in holder)

    def spill(self, folder: Path) -> None:
        spill([*self._holders(), columns := [self.columns]], folder)
        (self.columns,) = columns

    def _holders(self) -> list[list[Tensor]]:
        return [
            bags.tensors
            for chain in (*self._forward, *self._backward)
            for bags in chain
            if isinstance(bags, Resident)
        ]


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
