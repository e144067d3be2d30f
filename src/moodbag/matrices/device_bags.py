"""Bags and dense columns as tensors on a device."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, linear

from moodbag._native.arrays import offsets_of
from moodbag._native.threads import cut, has_own_threads, in_threads, pieces
from moodbag.features.bags import Bags
from moodbag.features.dense import Dense

# CUDA sums each bag in one thread, and a frequent word's transposed bag has most rows in it.
LONGEST_BAG = {"cuda": 256}
RUN_ENTRIES = {"cpu": 700_000, "cuda": 2**30}
THREAD_ENTRIES = 200_000  # fewer are summed before another thread has woken
DENSE_RUN = 4_000_000  # how many values of a dense matrix one thread multiplies at a time


def raised(values: Tensor, power: int) -> Tensor:
    return values if power == 1 else values.pow(power)


class DeviceBags:
    """The product with a table is one embedding-bag call. If long bags were cut, a second call adds up their pieces."""

    def __init__(self, bags: Bags, device: torch.device) -> None:
        offsets, joins = bags.offsets, []
        if (longest := LONGEST_BAG.get(device.type)) and bags.lengths.max(initial=0) > longest:
            counts = -(-bags.lengths // longest)
            joins = [np.arange(counts.sum()), offsets_of(counts)]
            places = joins[0] - joins[1][:-1].repeat(counts)
            offsets = np.append(offsets[:-1].repeat(counts) + places * longest, offsets[-1])
        index = np.int32 if len(bags.ids) < 2**31 else np.int64
        arrays = [bags.values, *(array.astype(index, copy=False) for array in (bags.ids, offsets, *joins))]
        self.tensors = [torch.from_numpy(array).to(device) for array in arrays]

    def times(self, table: Tensor, power: int) -> Tensor:
        values, ids, offsets, *joins = self.tensors
        table = table.detach().contiguous()

        def product(rows: slice) -> Tensor:
            ends = offsets[rows.start : rows.stop + 1]
            entries = slice(int(ends[0]), int(ends[-1]))
            return _sums(ids[entries], ends - entries.start, table, raised(values[entries], power))

        # A few outputs cost what one does: the time goes to fetching the table's rows.
        least = THREAD_ENTRIES // (1 + table.shape[1] // 4)
        if len(ids) >= 2 * least and table.is_cpu and has_own_threads():
            sums = torch.cat(list(in_threads(product, pieces(offsets.numpy(), least + 1))))
        else:
            sums = _sums(ids, offsets, table, raised(values, power))
        return _sums(joins[0], joins[1], sums) if joins else sums


class TransposedBags:
    """Bags transposed a run of rows at a time, so that both the sort and the product stay in the cache."""

    def __init__(self, bags: Bags, device: torch.device) -> None:
        def transpose(rows: slice) -> tuple[slice, Tensor, DeviceBags]:
            columns, compact = bags.between(rows).transposed_compactly()
            return rows, torch.from_numpy(columns).to(device), DeviceBags(compact, device)

        self.width = bags.width
        self.runs = list(
            in_threads(transpose, cut(bags.offsets, 1 + len(bags.ids) // RUN_ENTRIES[device.type]))
        )

    def times(self, table: Tensor, power: int) -> Tensor:
        sums = table.new_zeros(self.width, table.shape[1])
        products = in_threads(lambda run: run[2].times(table[run[0]], power), self.runs)
        for (_, columns, _), product in zip(self.runs, products, strict=True):
            add_rows(sums, columns, product)
        return sums


class DeviceDense:
    """Products with a dense matrix, a run of its rows at a time. They put the tall matrix where BLAS is quickest."""

    def __init__(self, dense: Dense, device: torch.device) -> None:
        self.values = torch.from_numpy(dense.values).to(device)
        self.run_rows = max(1, DENSE_RUN // dense.width if device.type == "cpu" else len(dense))

    def times(self, table: Tensor, power: int) -> Tensor:
        if power != 1:
            return torch.outer(self.row_sizes.pow(power), table.detach().sum(0))
        columns = table.detach().T.contiguous()
        return torch.cat(list(in_threads(lambda run: linear(run, columns), self.values.split(self.run_rows))))

    @cached_property
    def row_sizes(self) -> Tensor:
        """Each row's root mean square. Squares only scale a solver's steps, so it may stand for each of
        the row's values: the columns are standardised, and no squared copy of the matrix is needed.
        """
        return torch.linalg.vector_norm(self.values, dim=1) / self.values.shape[1] ** 0.5


class TransposedDense(DeviceDense):
    def times(self, table: Tensor, power: int) -> Tensor:
        if power != 1:
            return (self.row_sizes.pow(power) @ table.detach()).repeat(self.values.shape[1], 1)
        runs = zip(table.detach().split(self.run_rows), self.values.split(self.run_rows), strict=True)
        products = in_threads(lambda run: run[0].T @ run[1], runs)
        return torch.stack(list(products)).sum(0).T.contiguous()


def add_rows(table: Tensor, rows: Tensor, change: Tensor) -> Tensor:
    """table[rows] += change"""
    if table.shape[1] == 1:  # index_add_ is quick only on vectors
        table.view(-1).index_add_(0, rows, change.view(-1))
        return table
    return table.scatter_add_(0, rows[:, None].expand_as(change), change)


def _sums(ids: Tensor, offsets: Tensor, table: Tensor, weights: Tensor | None = None) -> Tensor:
    return embedding_bag(
        ids, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
