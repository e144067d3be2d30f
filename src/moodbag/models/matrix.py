"""Bags on a device, as the linear operator that every solver and the predictor use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.arrays import offsets_of
from moodbag._native.threads import in_threads
from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded, Nested
from moodbag.models.resident import Resident, Transposed, add_rows

CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class Flat:
    """A matrix whose rows can be read one by one: some columns of these bags and the bias, each with a scale."""

    runs: list[Bags]
    rows: np.ndarray | None  # of each run in turn; None if they stand in order
    columns: np.ndarray  # int32
    scales: np.ndarray  # float32 [1 or outputs, columns]

    @classmethod
    def of(cls, runs: list[Encoded], rows: np.ndarray | None, device: torch.device) -> "Flat | None":
        if device != CPU or runs[0].nested:
            return None
        columns = np.arange(runs[0].width + 1, dtype=np.int32)
        return cls([run.flat for run in runs], rows, columns, np.ones((1, len(columns)), np.float32))

    @cached_property
    def square_norm(self) -> float:
        """The mean |x|^2 of the bags, without the scales."""
        return sum(float(np.einsum("i,i", bags.values, bags.values)) for bags in self.runs) / sum(
            map(len, self.runs)
        )


class Operator(ABC):
    """A matrix X whose last column is all ones, so that the last row of a table is the bias.

    `power` raises each stored entry: 0 counts them, and 2 serves to scale steps, where rough is enough.
    """

    height: int
    width: int
    device: torch.device

    @cached_property
    def flat(self) -> Flat | None:
        return None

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
        self.encoded, self.height, self.width, self.device = encoded, len(encoded), encoded.width + 1, device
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
        self._blocks: dict[tuple[int, int], list[Block]] = {}

    @cached_property
    def flat(self) -> Flat | None:
        return Flat.of([self.encoded], None, self.device)

    @cached_property
    def _backward(self) -> list[Chain]:  # type: ignore[override]
        return [[Transposed(bags, self.device) for bags in chain[::-1]] for chain in self.encoded.factors]

    def blocks(self, count: int, seed: int) -> list[Block]:
        def block(rows: np.ndarray) -> Block:
            return Rows(self.encoded.take(rows), rows, self.device).transpose()

        if (count, seed) not in self._blocks:
            self._blocks[count, seed] = list(in_threads(block, deal(self.height, count, seed)))
        return self._blocks[count, seed]


class Rows(_Bagged, Block):
    """It has no `columns` or `transposed` before `transpose`, which doubles its size. `keep` may move bags."""

    def __init__(
        self,
        encoded: Encoded,
        rows: np.ndarray,
        device: torch.device,
        keep: Callable[[Bags], Bags] = lambda bags: bags,
    ) -> None:
        nested = [Nested(keep(level.words), keep(level.parts)) for level in encoded.nested]
        super().__init__(Encoded(keep(encoded.flat), nested), device)
        self.rows, self._keep, self._backward = torch.from_numpy(rows).to(device), keep, []

    def transpose(self) -> "Rows":
        if self._backward:
            return self
        columns, backward = [], []
        firsts = offsets_of(self.encoded.widths)
        for first, (last, *others) in zip(firsts, self.encoded.factors, strict=False):
            used, compact = last.transposed_compactly()
            columns.append(used + first)
            chain = [*(other.transposed() for other in others), compact]
            backward.append([Resident(self._keep(bags), self.device) for bags in chain])
        self.columns = torch.from_numpy(np.concatenate([*columns, firsts[-1:]])).to(self.device)
        self._backward = list(backward)
        return self


def deal(height: int, count: int, seed: int) -> list[np.ndarray]:
    """Sorted hands of rows. Large hands get them a few neighbours at a time, which are quicker to fetch."""
    stripe = max(1, min(16, height // (count * 1024)))
    shuffled = np.random.default_rng(seed).permutation(-(-height // stripe))
    hands = (np.sort(stripes) for stripes in np.array_split(shuffled, min(count, height)))
    return [
        rows[rows < height]
        for rows in ((hand[:, None] * stripe + np.arange(stripe)).ravel() for hand in hands)
    ]


def column_sums(values: Tensor) -> Tensor:
    """`values.sum(0)`, which torch vectorises only over wide rows."""
    if values.shape[1] == 1 or len(values) < 1024:
        return values.sum(0)
    rows = len(values) // 64 * 64
    folded = values[:rows].reshape(-1, 64 * values.shape[1]).sum(0)
    return torch.cat([folded.view(-1, values.shape[1]), values[rows:]]).sum(0)
