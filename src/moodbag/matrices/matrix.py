"""Bags as an operator: all rows at once, or a block of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.arrays import offsets_of
from moodbag._native.threads import in_threads
from moodbag.features.dense import Dense
from moodbag.features.encoded import Encoded, Nested
from moodbag.matrices.device_bags import DeviceBags, DeviceDense, TransposedBags, TransposedDense
from moodbag.matrices.operator import CPU, Operator, RowBlock, column_sums
from moodbag.matrices.rows import RowRuns
from moodbag.matrices.store import ShardStore

# The factors whose product is a group of columns, in the order in which they are applied.
Chain = Sequence[DeviceBags | TransposedBags | DeviceDense]


def _through(chain: Chain, values: Tensor, power: int) -> Tensor:
    for factor in chain:
        values = factor.times(values, power)
    return values


class _Bagged(Operator):
    """Both products are embedding-bag calls: X' uses transposed bags, as torch's own backward pass is far slower."""

    _backward: list[Chain]

    def __init__(self, encoded: Encoded, device: torch.device) -> None:
        self.encoded, self.height, self.width, self.device = encoded, len(encoded), encoded.width + 1, device
        self._widths = [*encoded.widths, 1]

    @cached_property
    def _forward(self) -> list[Chain]:
        return [
            [DeviceDense(chain, self.device)]
            if isinstance(chain, Dense)
            else [DeviceBags(bags, self.device) for bags in chain]
            for chain in self.encoded.factors
        ]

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
        super().__init__(encoded.merged(), device)
        self._blocks: dict[tuple[int, int], list[RowBlock]] = {}

    @cached_property
    def runs(self) -> RowRuns | None:
        return RowRuns.of([self.encoded], None) if self.device == CPU else None

    @cached_property
    def _backward(self) -> list[Chain]:  # type: ignore[override]
        return [
            [TransposedDense(chain, self.device)]
            if isinstance(chain, Dense)
            else [TransposedBags(bags, self.device) for bags in chain[::-1]]
            for chain in self.encoded.factors
        ]

    def blocks(self, count: int, seed: int) -> list[RowBlock]:
        def block(rows: np.ndarray) -> RowBlock:
            return BagRows(self.encoded.take(rows), rows, self.device).transpose()

        if (count, seed) not in self._blocks:
            self._blocks[count, seed] = list(in_threads(block, deal(self.height, count, seed)))
        return self._blocks[count, seed]


class BagRows(_Bagged, RowBlock):
    """The bags of some rows. A `store` decides where they are held, such as on disk.

    `columns` and `transposed` need a call of `transpose` first, which doubles the memory used.
    """

    def __init__(
        self,
        encoded: Encoded,
        rows: np.ndarray,
        device: torch.device,
        store: ShardStore | None = None,
    ) -> None:
        keep = store.keep if store else lambda factor: factor
        nested = [Nested(keep(level.words), keep(level.parts)) for level in encoded.merged().nested]
        context = None if encoded.context is None else keep(encoded.context)
        super().__init__(Encoded(keep(encoded.flat), nested, context), device)
        self.rows, self._keep, self._backward = torch.from_numpy(rows).to(device), keep, []

    def transpose(self) -> "BagRows":
        if self._backward:
            return self
        columns, backward = [], list[Chain]()
        firsts = offsets_of(self.encoded.widths)
        for first, factors in zip(firsts, self.encoded.factors, strict=False):
            if isinstance(factors, Dense):
                columns.append(first + np.arange(factors.width))
                backward.append([TransposedDense(factors, self.device)])
                continue
            used, compact = factors[0].transposed_compactly()
            columns.append(used + first)
            chain = [*(other.transposed() for other in factors[1:]), compact]
            backward.append([DeviceBags(self._keep(bags), self.device) for bags in chain])
        self.columns = torch.from_numpy(np.concatenate([*columns, firsts[-1:]])).to(self.device)
        self._backward = backward
        return self


def deal(height: int, count: int, seed: int) -> list[np.ndarray]:
    """Shuffle the rows into `count` sorted groups. Large groups take neighbours together, which are quicker to read."""
    stripe = max(1, min(16, height // (count * 1024)))
    shuffled = np.random.default_rng(seed).permutation(-(-height // stripe))
    groups = (np.sort(stripes) for stripes in np.array_split(shuffled, min(count, height)))
    return [
        rows[rows < height]
        for rows in ((group[:, None] * stripe + np.arange(stripe)).ravel() for group in groups)
    ]
