"""Featurising in chunks, for a corpus that is too large to take at once or that several processes share."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch

from moodbag._native.threads import in_threads
from moodbag.corpus.corpus import Corpus
from moodbag.features.encoded import Encoded
from moodbag.features.featurizer import Featurizer
from moodbag.fitting.team import Team
from moodbag.models.data import BagDataset
from moodbag.models.matrix import Rows, deal
from moodbag.models.shards import Shard, Sharded
from moodbag.models.store import Store

SHARD_BYTES = 2_000_000  # of text
MIN_SHARDS = 64  # they are the solvers' blocks too


@dataclass(eq=False)
class ShardedDataset:
    featurizer: Featurizer
    sharded: Sharded

    @property
    def width(self) -> int:
        return self.sharded.width - 1

    @property
    def entries(self) -> int:
        return sum(shard.mine.encoded.entries for shard in self.sharded.shards)

    def matrix(self, device: torch.device) -> Sharded:
        return self.sharded


@dataclass(eq=False)
class Sharder:
    corpus: Corpus
    sizes: np.ndarray  # of each text, in bytes
    device: torch.device
    team: Team
    store: Store

    def dataset(self, fitted: BagDataset, sample: np.ndarray, rows: np.ndarray) -> ShardedDataset:
        """Training rows, divided among the team. The `sample` of them has been encoded by fitting on it."""
        count, is_sampled = self._count(rows, MIN_SHARDS), np.isin(rows, sample, kind="table")
        ready, rest = is_sampled.nonzero()[0], (~is_sampled).nonzero()[0]
        first = -(-count * len(ready) // len(rows))
        shards = self._shards(fitted.encoded.take, ready, first, self.team)
        featurizer = fitted.featurizer
        del fitted  # its bags are in the shards now
        if len(rest):
            shards += self._shards(self._encoder(featurizer, rows[rest]), rest, count - first, self.team)
        return self._joined(featurizer, shards, self.team)

    def held_out(self, featurizer: Featurizer, rows: np.ndarray) -> ShardedDataset:
        """Every process has all of these."""
        shards = self._shards(
            self._encoder(featurizer, rows), np.arange(len(rows)), self._count(rows), Team()
        )
        return self._joined(featurizer, shards, Team())

    def extended(self, dataset: ShardedDataset, rows: np.ndarray, more: np.ndarray) -> ShardedDataset:
        """All of the corpus, from the shards of its `rows` and new ones for the rest."""
        shards = [_moved(shard, rows) for shard in dataset.sharded.shards]
        shards += self._shards(self._encoder(dataset.featurizer, more), more, self._count(more), self.team)
        return self._joined(dataset.featurizer, shards, self.team)

    def _count(self, rows: np.ndarray, least: int = 1) -> int:
        return max(least, int(self.sizes[rows].sum()) // SHARD_BYTES)

    def _encoder(self, featurizer: Featurizer, rows: np.ndarray) -> Callable[[np.ndarray], Encoded]:
        def encode(some: np.ndarray) -> Encoded:
            texts, queries = self.corpus.texts[rows[some]], self.corpus.queries
            return featurizer.encode(texts, None if queries is None else queries[rows[some]])

        return encode

    def _shards(
        self, encode: Callable[[np.ndarray], Encoded], places: np.ndarray, count: int, team: Team
    ) -> list[Shard]:
        """Deal some rows, of which row i has the bags `encode([i])` and stands at `places[i]` in the matrix."""

        def build(dealt: np.ndarray) -> Shard:
            mine = dealt[team.rank :: team.size]
            return Shard(places[dealt], Rows(encode(mine), places[mine], self.device, self.store.keep))

        return list(in_threads(build, deal(len(places), max(count, 1), seed=0)))

    @staticmethod
    def _joined(featurizer: Featurizer, shards: list[Shard], team: Team) -> ShardedDataset:
        return ShardedDataset(featurizer, Sharded(shards, team.total if team.size > 1 else None))


def _moved(shard: Shard, rows: np.ndarray) -> Shard:
    """The shard of some rows, as a shard of the corpus. `rows` is sorted, so its own rows stay sorted."""
    mine = copy(shard.mine)
    mine.rows = torch.from_numpy(rows).to(mine.device)[mine.rows]
    return Shard(rows[shard.rows], mine)
