"""Bags on a device, as the linear operator that every solver and the predictor use."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag.features.bags import Bags

CPU = torch.device("cpu")


class _Resident:
    """Bags as tensors. Their product with a table is one embedding-bag call."""

    def __init__(self, bags: Bags, device: torch.device) -> None:
        index = np.int32 if len(bags.ids) < 2**31 else np.int64
        self.ids = torch.from_numpy(bags.ids.astype(index, copy=False)).to(device)
        self.offsets = torch.from_numpy(bags.offsets.astype(index, copy=False)).to(device)
        self.values = torch.from_numpy(bags.values).to(device)

    def times(self, table: Tensor, squared: bool = False) -> Tensor:
        return torch.nn.functional.embedding_bag(
            self.ids,
            table.contiguous(),
            self.offsets,
            mode="sum",
            per_sample_weights=self.values.square() if squared else self.values,
            include_last_offset=True,
        )


class Matrix:
    """X = [bags, 1]: the last row of a table is the bias. `squared` uses the squares of X's entries."""

    def __init__(self, bags: Bags, device: torch.device = CPU) -> None:
        self.bags, self.device = bags, device
        self.height, self.width = len(bags), bags.width + 1
        self._rows = _Resident(bags, device)
        self._blocks: dict[tuple[int, int], list[Block]] = {}

    @cached_property
    def _columns(self) -> _Resident:
        return _Resident(self.bags.transposed(), self.device)

    def scores(self, table: Tensor, squared: bool = False) -> Tensor:
        """X table: [width, outputs] -> [height, outputs]"""
        return self._rows.times(table, squared).add_(table[-1])

    def transposed(self, residuals: Tensor, squared: bool = False) -> Tensor:
        """X' residuals: [height, outputs] -> [width, outputs]. A bag call too, 50 times faster than autograd's."""
        return torch.cat([self._columns.times(residuals, squared), residuals.sum(0, keepdim=True)])

    def blocks(self, count: int, seed: int) -> list["Block"]:
        """The rows, shuffled and dealt into blocks that stay on the device."""
        if (count, seed) not in self._blocks:
            self._blocks[count, seed] = list(self.deal(count, np.random.default_rng(seed)))
        return self._blocks[count, seed]

    def deal(self, count: int, random: np.random.Generator) -> Iterator["Block"]:
        for rows in np.array_split(random.permutation(self.height), min(count, self.height)):
            yield Block(self, np.sort(rows))


class Block(Matrix):
    """Some rows of a matrix. `transposed` gives only the `columns` that these rows use, the bias last."""

    def __init__(self, whole: Matrix, rows: np.ndarray) -> None:
        super().__init__(whole.bags.take(rows), whole.device)
        columns, transposed = self.bags.transposed_compactly()
        self.rows = torch.from_numpy(rows).to(self.device)
        self.columns = torch.from_numpy(np.append(columns, self.width - 1)).to(self.device)
        self._columns = _Resident(transposed, self.device)

    def add(self, table: Tensor, change: Tensor) -> None:
        """table[columns] += change"""
        if table.shape[1] == 1:  # index_add_ is quick only on vectors
            table.view(-1).index_add_(0, self.columns, change.view(-1))
        else:
            table.scatter_add_(0, self.columns[:, None].expand_as(change), change)
