"""A matrix in shards of rows, which may lie on disk, and of which each process may hold only a part.

Only the bags are divided. Every process has the whole table and all margins, summed over the processes after
each product, so the solvers take the same steps as in one process and need not know.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.threads import in_threads
from moodbag.models.matrix import Block, Flat, Operator, Rows

Total = Callable[[Tensor], Tensor]  # the sum over all processes


@dataclass(frozen=True, eq=False)
class Shard:
    rows: np.ndarray  # sorted
    mine: Rows  # those of them that this process holds


class Sharded(Operator):
    def __init__(self, shards: list[Shard], total: Total | None = None) -> None:
        self.shards, self.total = shards, total
        self.height = sum(len(shard.rows) for shard in shards)
        self.width, self.device = shards[0].mine.width, shards[0].mine.device

    @cached_property
    def flat(self) -> Flat | None:
        rows = np.concatenate([shard.rows for shard in self.shards])
        return (
            None if self.total else Flat.of([shard.mine.encoded for shard in self.shards], rows, self.device)
        )

    @cached_property
    def _transposed(self) -> list[Rows]:
        return list(in_threads(lambda shard: shard.mine.transpose(), self.shards))

    def scores(self, table: Tensor, power: int = 1) -> Tensor:
        scores, table = table.new_zeros(self.height, table.shape[1]), table.contiguous()
        products = in_threads(lambda shard: shard.mine.scores(table, power), self.shards)
        for shard, product in zip(self.shards, products, strict=True):
            scores[shard.mine.rows] = product
        return self.total(scores) if self.total else scores

    def transposed(self, residuals: Tensor, power: int = 1) -> Tensor:
        table = residuals.new_zeros(self.width, residuals.shape[1])
        products = in_threads(
            lambda mine: mine.transposed(residuals.index_select(0, mine.rows), power), self._transposed
        )
        for mine, product in zip(self._transposed, products, strict=True):
            mine.add(table, product)
        return self.total(table) if self.total else table

    def blocks(self, count: int, seed: int) -> list[Block]:
        """The shards, which were dealt at random."""
        return self._blocks

    @cached_property
    def _blocks(self) -> list[Block]:
        pairs = zip(self.shards, self._transposed, strict=True)
        return [_Spread(shard, self.total) if self.total else mine for shard, mine in pairs]


class _Spread(Block):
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
