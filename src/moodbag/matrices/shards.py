"""A matrix in shards of rows, which may lie on disk, and of which each process may hold only a part.

Only the bags are divided. Every process has the whole table and all margins, summed over the processes after
each product, so the solvers take the same steps as in one process and need not know.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.arrays import offsets_of
from moodbag._native.threads import in_threads
from moodbag.features.bags import Bags
from moodbag.features.dense import Dense
from moodbag.features.encoded import Encoded, Nested
from moodbag.matrices.matrix import BagRows
from moodbag.matrices.operator import CPU, Operator, RowBlock
from moodbag.matrices.rows import RowRuns

Total = Callable[[Tensor], Tensor]  # the sum over all processes

MERGED_ON = ("cuda",)  # devices where launching kernels for each shard would cost more than the products


@dataclass(frozen=True, eq=False)
class Shard:
    rows: np.ndarray  # sorted
    mine: BagRows  # those of them that this process holds


class Sharded(Operator):
    def __init__(self, shards: list[Shard], total: Total | None = None) -> None:
        self.shards, self.total = shards, total
        self.height = sum(len(shard.rows) for shard in shards)
        self.width, self.device = shards[0].mine.width, shards[0].mine.device

    @cached_property
    def runs(self) -> RowRuns | None:
        if self.total or self.device != CPU:
            return None
        rows = np.concatenate([shard.rows for shard in self.shards])
        return RowRuns.of([shard.mine.encoded for shard in self.shards], rows)

    @cached_property
    def _parts(self) -> list[BagRows]:
        """What a product runs over."""
        parts = [shard.mine for shard in self.shards]
        return [_merged(parts)] if self.device.type in MERGED_ON else parts

    @cached_property
    def _transposed_parts(self) -> list[BagRows]:
        return list(in_threads(BagRows.transpose, self._parts))

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        scores, table = table.new_zeros(self.height, table.shape[1]), table.contiguous()
        products = in_threads(lambda part: part.scores(table, power), self._parts)
        for part, product in zip(self._parts, products, strict=True):
            scores[part.rows] = product
        return self.total(scores) if self.total else scores

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        table, parts = residuals.new_zeros(self.width, residuals.shape[1]), self._transposed_parts
        products = in_threads(
            lambda part: part.transposed(residuals.index_select(0, part.rows), power), parts
        )
        for part, product in zip(parts, products, strict=True):
            part.add(table, product)
        return self.total(table) if self.total else table

    def blocks(self, count: int, seed: int) -> list[RowBlock]:
        """The shards, which were dealt at random."""
        return self._blocks

    @cached_property
    def _blocks(self) -> list[RowBlock]:
        list(in_threads(BagRows.transpose, [shard.mine for shard in self.shards]))
        return [_Spread(shard, self.total) if self.total else shard.mine for shard in self.shards]


def _merged(parts: list[BagRows]) -> BagRows:
    """The rows of all parts in turn. Each part numbers its nested words from zero, so they are renumbered."""

    def stacked(bags: list[Bags]) -> Bags:
        return Bags.stacked(bags, sum(len(each.ids) for each in bags))

    nested = []
    for levels in zip(*(part.encoded.nested for part in parts), strict=True):
        firsts = offsets_of([level.words.width for level in levels]).tolist()
        words = [
            replace(level.words, ids=level.words.ids + first, width=firsts[-1])
            for level, first in zip(levels, firsts, strict=False)
        ]
        nested.append(Nested(stacked(words), stacked([level.parts for level in levels])))
    rows = torch.cat([part.rows for part in parts]).cpu().numpy()
    contexts = [part.encoded.context.values for part in parts if part.encoded.context is not None]
    context = Dense(np.concatenate(contexts)) if contexts else None
    flat = stacked([part.encoded.flat for part in parts])
    return BagRows(Encoded(flat, nested, context), rows, parts[0].device)


class _Spread(RowBlock):
    """A shard whose rows are divided among the processes."""

    def __init__(self, shard: Shard, total: Total) -> None:
        self.mine, self.total = shard.mine, total
        self.height, self.width, self.device = len(shard.rows), shard.mine.width, shard.mine.device
        self.rows = torch.from_numpy(shard.rows).to(self.device)
        used = torch.zeros(self.width, device=self.device).index_fill_(0, self.mine.columns, 1)
        self.columns = total(used).nonzero()[:, 0]
        self._my_rows = torch.searchsorted(self.rows, self.mine.rows)
        self._my_columns = torch.searchsorted(self.columns, self.mine.columns)

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        return self._summed(self.mine.scores(table, power), self._my_rows, self.height)

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        return self._summed(
            self.mine.transposed(residuals[self._my_rows], power), self._my_columns, len(self.columns)
        )

    def _summed(self, values: Tensor, places: Tensor, size: int) -> Tensor:
        whole = values.new_zeros(size, values.shape[1])
        whole[places] = values
        return self.total(whole)
