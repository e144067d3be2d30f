"""Featurising in chunks, for a corpus that is too large to take at once or that several processes share."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch

from moodbag._native.threads import in_threads
from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError
from moodbag.features.encoded import Encoded
from moodbag.features.featurizer import Featurizer
from moodbag.fitting.processes import ProcessGroup
from moodbag.matrices.matrix import BagRows, Matrix, deal
from moodbag.matrices.shards import Shard, Sharded
from moodbag.matrices.store import ShardStore

SHARD_BYTES = 2_000_000  # of text
MIN_SHARDS = 64  # they are the solvers' blocks too


@dataclass(frozen=True, eq=False)
class Featurized:
    """Some rows under a fitted featurizer. It holds no labels, so that jobs can share it."""

    featurizer: Featurizer
    matrix: Matrix | Sharded

    @property
    def size(self) -> int:
        """In bag entries and features."""
        parts = (
            [shard.mine for shard in self.matrix.shards]
            if isinstance(self.matrix, Sharded)
            else [self.matrix]
        )
        return sum(part.encoded.entries for part in parts) + self.matrix.width


@dataclass(eq=False)
class Sharder:
    corpus: Corpus
    sizes: np.ndarray  # of each text, in bytes
    device: torch.device
    processes: ProcessGroup
    store: ShardStore

    def dataset(
        self, fit: Callable[[], tuple[Featurizer, Encoded]], sample: np.ndarray, rows: np.ndarray
    ) -> Featurized:
        """Training rows, divided among the processes. `fit` fits on the `sample` of them, and so encodes it."""
        featurizer, encoded = fit()
        count, is_sampled = self._count(rows, MIN_SHARDS), np.isin(rows, sample, kind="table")
        ready, rest = is_sampled.nonzero()[0], (~is_sampled).nonzero()[0]
        first = -(-count * len(ready) // len(rows))
        shards = self._shards(encoded.merged().take, ready, first, self.processes)
        del encoded  # its bags are in the shards now
        if len(rest):
            shards += self._shards(self._encoder(featurizer, rows[rest]), rest, count - first, self.processes)
        return self._joined(featurizer, shards, self.processes)

    def held_out(self, featurizer: Featurizer, rows: np.ndarray) -> Featurized:
        """Every process has all of these."""
        shards = self._shards(
            self._encoder(featurizer, rows), np.arange(len(rows)), self._count(rows), ProcessGroup()
        )
        return self._joined(featurizer, shards, ProcessGroup())

    def extended(self, dataset: Featurized, rows: np.ndarray, more: np.ndarray) -> Featurized:
        """All of the corpus, from the shards of its `rows` and new ones for the rest."""
        assert isinstance(dataset.matrix, Sharded)
        shards = [_moved(shard, rows) for shard in dataset.matrix.shards]
        shards += self._shards(
            self._encoder(dataset.featurizer, more), more, self._count(more), self.processes
        )
        return self._joined(dataset.featurizer, shards, self.processes)

    def _count(self, rows: np.ndarray, least: int = 1) -> int:
        return max(least, int(self.sizes[rows].sum()) // SHARD_BYTES)

    def _encoder(self, featurizer: Featurizer, rows: np.ndarray) -> Callable[[np.ndarray], Encoded]:
        def encode(some: np.ndarray) -> Encoded:
            texts, queries = self.corpus.texts[rows[some]], self.corpus.queries
            return featurizer.encode(texts, None if queries is None else queries[rows[some]])

        return encode

    def _shards(
        self, encode: Callable[[np.ndarray], Encoded], places: np.ndarray, count: int, processes: ProcessGroup
    ) -> list[Shard]:
        """Deal rows into `count` shards. Row i has the bag `encode([i])`, and is row `places[i]` of the matrix."""

        def build(dealt: np.ndarray) -> Shard:
            mine = dealt[processes.rank :: processes.size]
            return Shard(places[dealt], BagRows(encode(mine), places[mine], self.device, self.store))

        shards = list(in_threads(build, deal(len(places), max(count, 1), seed=0)))
        if self.store.spilled and self.device.type != "cpu":
            raise MoodbagError(
                "The features exceed trainer.memory_gb, and only the CPU reads them from disk. Raise that key if the "
                "GPU has twice as much memory, or use trainer=cpu."
            )
        return shards

    @staticmethod
    def _joined(featurizer: Featurizer, shards: list[Shard], processes: ProcessGroup) -> Featurized:
        return Featurized(featurizer, Sharded(shards, processes.total if processes.size > 1 else None))


def _moved(shard: Shard, rows: np.ndarray) -> Shard:
    """Renumber a shard's rows from places in `rows` to places in the corpus. `rows` is sorted, so they stay sorted."""
    mine = copy(shard.mine)
    mine.rows = torch.from_numpy(rows).to(mine.device)[mine.rows]
    return Shard(rows[shard.rows], mine)
