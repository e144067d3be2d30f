"""Bags as tensors on a device, or in a memory-mapped file."""

from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from moodbag.arrays import offsets_of
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags

# CUDA sums each bag in one thread, and a frequent word's transposed bag has most rows in it.
LONGEST_BAG = {"cuda": 256}


def raised(values: Tensor, power: int) -> Tensor:
    return values if power == 1 else values.pow(power)


class Resident:
    """Their product with a table is one embedding-bag call, and a second where long bags are cut in pieces."""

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
        weights = raised(values, power)
        sums = embedding_bag(
            ids, table.contiguous(), offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return (
            embedding_bag(joins[0], sums, joins[1], mode="sum", include_last_offset=True) if joins else sums
        )


def spill(holders: list[list[Tensor]], folder: Path) -> None:
    """Replace each tensor by a view of one mapped file, which has no name: not even a killed run leaves it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, prefix=".shard") as file:
            starts = []
            for tensor in (tensor for holder in holders for tensor in holder):
                file.write(bytes(-file.tell() % 64))
                starts.append(file.tell())
                file.write(tensor.numpy().data)
            file.flush()
            mapped = torch.from_file(file.name, shared=True, size=file.tell(), dtype=torch.uint8)
    except OSError as error:
        raise MoodbagError(
            f"Cannot keep shards in {folder}: {error.strerror}. Point MOODBAG_CACHE at a larger disk, "
            "or raise trainer.memory_gb."
        ) from error
    places = iter(starts)
    for holder in holders:
        holder[:] = [mapped[(start := next(places)) : start + old.nbytes].view(old.dtype) for old in holder]
