"""A corpus under one featurizer: fitted on each fold's rows alone, and on all."""

import time
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import Split
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.fitting.cache import provenance
from moodbag.fitting.fit_cache import FitCache, digest
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.sharding import ShardedDataset, Sharder
from moodbag.fitting.team import Team
from moodbag.models.data import BagDataset
from moodbag.models.store import Store
from moodbag.paths import cache_folder
from moodbag.text.tokens import Tokens

Data = BagDataset | ShardedDataset

MAX_WEIGHTS = 100_000_000  # a fit takes up to 160 bytes for each
WORTH_A_FILE = 1.0  # seconds; features that take less are not cached


@dataclass(frozen=True, eq=False)
class Fold:
    rows: np.ndarray
    held_rows: np.ndarray
    train: Data
    held: Data


@dataclass(eq=False)
class Datasets:
    """Past `trainer.sample_mb` of text, features are fitted on a sample of that size, which bounds them."""

    recipe: Recipe
    corpus: Corpus
    featurizer: Featurizer
    selection: Selection | None
    splits: list[Split]
    cache: FitCache
    team: Team

    def __post_init__(self) -> None:
        hardware = self.recipe.hardware
        self.truth = self.recipe.task.targets(self.corpus)
        self.held_rows = np.concatenate([np.empty(0, int), *(held for _, held in self.splits)])
        self._sizes = self.corpus.texts.str.len_bytes().to_numpy()
        size = int(self._sizes.sum())
        self.sampled = size > hardware.sample_mb * 1e6
        work = size * (self.truth.shape[1] - self.recipe.task.exclusive)
        self.device: torch.device = self.team.fabric.device if self.team.fabric else hardware.device(work)
        store = Store(hardware.memory_gb * 1e9, cache_folder())
        self._sharder = Sharder(self.corpus, self._sizes, self.device, self.team, store)

    @cached_property
    def folds(self) -> list[Fold]:
        return [self._fold(*split) for split in self.splits]

    @cached_property
    def everything(self) -> Data:
        if (
            self.sampled
            and len(self.splits) == 1
            and isinstance(train := self.folds[0].train, ShardedDataset)
        ):
            # Another sample would be no better than the fold's, so its features and shards serve again.
            rows = self.folds[0].rows
            rest = np.delete(np.arange(len(self.corpus)), rows)
            extend = partial(self._sharder.extended, train, rows, rest)
            return self.cache.get(self._key(rows, "extended"), lambda: self.team.agreed(extend), _size)
        dataset = self._training(None)
        if not dataset.width and self.featurizer.blocks:
            raise MoodbagError(
                "The training texts give no features. Check the text column, and lower features.min_df "
                "or the selection's threshold."
            )
        return dataset

    @cached_property
    def alignment(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each block, the features that the first fold shares with all rows: their ids there and here."""

        def align() -> list[tuple[np.ndarray, np.ndarray]]:
            pairs = []
            featurizers = (self.folds[0].train.featurizer, self.everything.featurizer)
            if featurizers[0] is featurizers[1]:
                return [(ids := np.arange(block.width), ids) for block in featurizers[0].columns]
            for blocks in zip(*(featurizer.columns for featurizer in featurizers), strict=True):
                old, new = (block.names().hash().to_frame("name").with_row_index("id") for block in blocks)
                shared = old.join(new, on="name", maintain_order="left")
                pairs.append((shared["id"].to_numpy(), shared["id_right"].to_numpy()))
            return pairs

        return self.cache.get(
            self._key(self.splits[0][0], "alignment"), align, lambda _: self.everything.width
        )

    def notes(self) -> list[str]:
        sampled = (
            f"The vocabulary and its document counts come from a sample of "
            f"{self.recipe.hardware.sample_mb:g} MB of the texts (trainer.sample_mb); the weights come from all."
        )
        return self.everything.featurizer.notes() + [sampled] * self.sampled

    @property
    def identity(self) -> tuple[object, ...]:
        """Stands for these texts and their features."""
        return self._key()

    @cached_property
    def _source(self) -> bytes:
        """Stands for the tokens in the cache's keys."""
        return digest(
            (self.corpus.texts, self.corpus.queries, self.featurizer.text) if self.cache.keeps else ()
        )

    @cached_property
    def _recipe(self) -> bytes:
        """Stands for all else that fitted features depend on, but for the rows."""
        if not self.cache.keeps:
            return b""
        supervision = self.selection, self.truth if self.selection else None, *provenance(self.selection)
        sample = self.sampled and (self.recipe.hardware, self.device)
        return digest((self.featurizer, *provenance(self.featurizer), *supervision, self.recipe.seed, sample))

    def _key(self, *rows: object) -> tuple[object, ...]:
        return self._source, self._recipe, *rows

    @cached_property
    def _all_tokens(self) -> Tokens:
        return self.cache.get(
            (self._source,), lambda: self._tokenized(self.corpus), lambda tokens: len(tokens.ids)
        )

    def _tokenized(self, corpus: Corpus) -> Tokens:
        return self.featurizer.tokenize(corpus.texts, corpus.queries)

    def _tokens(self, rows: np.ndarray | None) -> Tokens:
        if rows is None:
            return self._all_tokens
        return (
            self._tokenized(replace(self.corpus, columns=None).take(rows))
            if self.sampled
            else self._all_tokens.take(rows)
        )

    def _fitted(self, rows: np.ndarray | None) -> BagDataset:
        """From the disk cache, if it has them."""
        disk, started = self.cache.disk, time.monotonic()
        key = digest(self._key(rows)) if disk else b""
        if disk and (found := disk.get(key)):
            return BagDataset(*found)
        truth = self.truth if rows is None else self.truth[rows]
        dataset = BagDataset.fitted(
            deepcopy(self.featurizer), self._tokens(rows), truth, self.selection, self.recipe.seed
        )
        if dataset.width * self.truth.shape[1] > MAX_WEIGHTS:
            raise MoodbagError(
                f"{dataset.width:,} features for {self.truth.shape[1]:,} labels are more than {MAX_WEIGHTS:,} "
                "weights. Use fewer, with features.min_df=5 or selection=chi2."
            )
        if disk and time.monotonic() - started >= WORTH_A_FILE and 8 * _size(dataset) < disk.limit / 50:
            disk.put(key, [dataset.featurizer, dataset.encoded])
        return dataset

    def _training(self, rows: np.ndarray | None) -> Data:
        def make() -> Data:
            if not self.sampled and self.team.size == 1:
                return self._fitted(rows)
            wanted = np.arange(len(self.corpus)) if rows is None else rows
            sample = self._sample(wanted) if self.sampled else wanted
            return self._sharder.dataset(self._fitted(sample if self.sampled else rows), sample, wanted)

        return self.cache.get(self._key(rows), lambda: self.team.agreed(make, _mark), _size)

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        """Each row has the same chance, so that about `sample_mb` of text are drawn; and at least one row is."""
        draws = np.random.default_rng(self.recipe.seed).random(len(rows), np.float32)
        chance = self.recipe.hardware.sample_mb * 1e6 / max(self._sizes[rows].sum(dtype=np.int64), 1)
        return rows.compress(draws <= max(chance, draws.min()))

    def _fold(self, rows: np.ndarray, held_rows: np.ndarray) -> Fold:
        def make() -> Data:
            if self._sizes[held_rows].sum() > self.recipe.hardware.sample_mb * 1e6:
                return self._sharder.held_out(train.featurizer, held_rows)
            return BagDataset(train.featurizer, train.featurizer.transform(self._tokens(held_rows)))

        train = self._training(rows)
        held = self.cache.get(self._key(rows, held_rows), lambda: self.team.agreed(make), _size)
        return Fold(rows, held_rows, train, held)


def _mark(dataset: Data) -> bytes:
    return digest((dataset.featurizer.names(),))


def _size(dataset: Data) -> int:
    return dataset.entries + dataset.width
