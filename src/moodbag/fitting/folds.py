"""A corpus under one featurizer: fitted on each fold's rows alone, and on all."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch

from moodbag._native.threads import meanwhile
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.fitting.processes import ProcessGroup
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.sharding import Featurized, Sharder
from moodbag.matrices.matrix import Matrix
from moodbag.matrices.shards import Sharded
from moodbag.matrices.store import ShardStore
from moodbag.nn.datasets import BagDataset
from moodbag.paths import cache_folder
from moodbag.preparing.features import Alignment, FeatureFitter
from moodbag.preparing.fit_cache import FitCache, digest


@dataclass(frozen=True, eq=False)
class Fold:
    rows: np.ndarray
    train: BagDataset
    held: BagDataset


@dataclass(eq=False)
class Folds:
    """Past `trainer.sample_mb` of text, features are fitted on a sample of that size, which bounds them."""

    recipe: Recipe
    corpus: Corpus
    featurizer: Featurizer
    selection: Selection | None
    splits: list[Split]
    cache: FitCache
    processes: ProcessGroup

    def __post_init__(self) -> None:
        config = self.recipe.trainer
        self.truth = self.recipe.task.targets(self.corpus)
        self.held_rows = np.concatenate([np.empty(0, int), *(held for _, held in self.splits)])
        self._sizes = self.corpus.texts.str.len_bytes().to_numpy()
        self.sampled = int(self._sizes.sum()) > config.sample_mb * 1e6
        self.device: torch.device = self.processes.fabric.device if self.processes.fabric else config.device
        store = ShardStore(config.memory_gb * 1e9, cache_folder())
        self._sharder = Sharder(self.corpus, self._sizes, self.device, self.processes, store)
        self._features = FeatureFitter(
            self.corpus,
            self.truth,
            self.featurizer,
            self.selection,
            self.recipe.seed,
            self.cache,
            str(self.device),
            self.sampled,
        )

    @cached_property
    def folds(self) -> list[Fold]:
        return [
            Fold(rows, self._dataset(train, rows), self._dataset(self._held_out(train, rows, held), held))
            for (rows, held), train in zip(self.splits, self._fold_features, strict=True)
        ]

    @cached_property
    def everything(self) -> BagDataset:
        """All rows, for the refit."""
        if self.sampled and len(self.splits) == 1 and isinstance(self._fold_features[0].matrix, Sharded):
            # Another sample would be no better than the fold's, so its features and shards serve again.
            rows = self.splits[0][0]
            rest = np.delete(np.arange(len(self.corpus)), rows)
            extend = partial(self._sharder.extended, self._fold_features[0], rows, rest)
            return self._dataset(self._shared(self._key(rows, "extended"), extend), None)
        featurized = self._training(None)
        if featurized.matrix.width == 1 and self.featurizer.blocks:
            raise MoodbagError(
                "The training texts give no features. Check the text column, and lower features.min_df "
                "or the selection's threshold."
            )
        return self._dataset(featurized, None)

    @cached_property
    def alignment(self) -> Alignment:
        """For each block, the ids of the same features in the first fold and in `everything`."""
        fold = self.folds[0]
        return self._features.alignment(fold.rows, fold.train.featurizer, self.everything.featurizer)

    def preparing_refit(self) -> AbstractContextManager[None]:
        """Featurise all rows during the block. Shards, other processes and an encoder already use all there is."""
        if not self.splits or self.sampled or self.processes.size > 1 or self.featurizer.context:
            return nullcontext()
        return meanwhile(lambda: self.alignment)

    def notes(self) -> list[str]:
        sampled = (
            f"The vocabulary and its document counts come from a sample of "
            f"{self.recipe.trainer.sample_mb:g} MB of the texts (trainer.sample_mb); the weights come from all."
        )
        return self.everything.featurizer.notes() + [sampled] * self.sampled

    @cached_property
    def identity(self) -> bytes:
        """Stands for these rows, their labels and their features. The first of two stages may have its own."""
        corpus = self.corpus
        return digest((*self._key(), corpus.votes, corpus.weights) if self.cache.disk else ())

    def _key(self, *rows: object) -> tuple[object, ...]:
        return self._features.key(self.sampled and self.recipe.trainer.sample_mb, *rows)

    @cached_property
    def _fold_features(self) -> list[Featurized]:
        return [self._training(rows) for rows, _ in self.splits]

    def _dataset(self, featurized: Featurized, rows: np.ndarray | None) -> BagDataset:
        corpus = self.corpus if rows is None else replace(self.corpus, columns=None).take(rows)
        return BagDataset(corpus, self.recipe.task, featurized.featurizer, featurized.matrix)

    def _training(self, rows: np.ndarray | None) -> Featurized:
        def make() -> Featurized:
            if not self.sampled and self.processes.size == 1:
                featurizer, encoded = self._features.fitted(rows)
                return Featurized(featurizer, Matrix(encoded, self.device))
            wanted = np.arange(len(self.corpus)) if rows is None else rows
            sample = self._sample(wanted) if self.sampled else wanted
            return self._sharder.dataset(
                partial(self._features.fitted, sample if self.sampled else rows), sample, wanted
            )

        return self._shared(self._key(rows), make)

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        """Each row has the same chance, so that about `sample_mb` of text are drawn; and at least one row is."""
        draws = np.random.default_rng(self.recipe.seed).random(len(rows), np.float32)
        chance = self.recipe.trainer.sample_mb * 1e6 / max(self._sizes[rows].sum(dtype=np.int64), 1)
        return rows.compress(draws <= max(chance, draws.min()))

    def _held_out(self, train: Featurized, rows: np.ndarray, held_rows: np.ndarray) -> Featurized:
        def make() -> Featurized:
            if self._sizes[held_rows].sum() > self.recipe.trainer.sample_mb * 1e6:
                return self._sharder.held_out(train.featurizer, held_rows)
            encoded = self._features.held_out(train.featurizer, rows, held_rows)
            return Featurized(train.featurizer, Matrix(encoded, self.device))

        return self._shared(self._key(rows, held_rows), make)

    def _shared(self, key: tuple[object, ...], make: Callable[[], Featurized]) -> Featurized:
        """From the cache, or made by each process, which must all find the same features."""
        agreed = partial(self.processes.agreed, make, lambda made: digest((made.featurizer.names(),)))
        return self.cache.get(key, agreed, lambda made: made.size)
