"""Featurising in chunks, for a corpus that is too large to take at once or that several processes share."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import torch

from moodbag.corpus.corpus import Corpus
from moodbag.features.featurizer import Featurizer
from moodbag.fitting.team import Team
from moodbag.models.matrix import Rows, deal
from moodbag.models.shards import Shard, Sharded
from moodbag.paths import cache_folder
from moodbag.threads import in_threads

SHARD_BYTES = 4_000_000  # of text
MIN_SHARDS = 32  # they are the solvers' blocks too


@dataclass(eq=False)
class ShardedDataset:
    featurizer: Featurizer
    sharded: Sharded

    @property
    def width(self) -> int:
        return self.sharded.width - 1

    @property
    def entries(self) -> int:
        return sum(shard.mine.nbytes for shard in self.sharded.shards) // 16

    def matrix(self, device: torch.device) -> Sharded:
        return self.sharded


@dataclass(eq=False)
class Sharder:
    corpus: Corpus
    sizes: np.ndarray  # of each text, in bytes
    device: torch.device
    team: Team
    room: float  # bytes of memory left for shards; the rest go to disk

    def dataset(self, featurizer: Featurizer, rows: np.ndarray, shared: bool) -> ShardedDataset:
        """`shared` divides the rows among the team."""
        return ShardedDataset(
            featurizer, self._joined(self._shards(featurizer, rows, MIN_SHARDS, shared), shared)
        )

    def extended(self, dataset: ShardedDataset, rows: np.ndarray, more: np.ndarray) -> ShardedDataset:
        """All of the corpus, from the shards of its `rows` and new ones for the rest."""
        shards = [_moved(shard, rows) for shard in dataset.sharded.shards]
        shards += [_moved(shard, more) for shard in self._shards(dataset.featurizer, more, 1, shared=True)]
        return ShardedDataset(dataset.featurizer, self._joined(shards, shared=True))

    def _joined(self, shards: list[Shard], shared: bool) -> Sharded:
        return Sharded(shards, self.team.total if shared and self.team.size > 1 else None)

    def _shards(self, featurizer: Featurizer, rows: np.ndarray, least: int, shared: bool) -> list[Shard]:
        rank, size = (self.team.rank, self.team.size) if shared else (0, 1)
        texts, queries = self.corpus.texts, self.corpus.queries

        def encode(dealt: np.ndarray) -> Shard:
            mine = dealt[rank::size].copy()
            tokens = featurizer.text.tokenize(
                texts[rows[mine]], None if queries is None else queries[rows[mine]]
            )
            return Shard(dealt, Rows(featurizer.transform(tokens), mine, self.device))

        shards = []
        count = max(least, int(self.sizes[rows].sum()) // SHARD_BYTES)
        for shard in in_threads(encode, deal(len(rows), count, seed=0)):
            self.room -= shard.mine.nbytes
            if self.room < 0 and self.device.type == "cpu":
                shard.mine.spill(cache_folder())
            shards.append(shard)
        return shards


def _moved(shard: Shard, rows: np.ndarray) -> Shard:
    """The shard of some rows, as a shard of the corpus. `rows` is sorted, so its own rows stay sorted."""
    mine = copy(shard.mine)
    mine.rows = torch.from_numpy(rows).to(mine.device)[mine.rows]
    return Shard(rows[shard.rows], mine)
