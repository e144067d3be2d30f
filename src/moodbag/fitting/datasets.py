"""A corpus under one featurizer: fitted on each fold's rows alone, and on all."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.fitting.memo import Memo, digest
from moodbag.models.data import BagDataset
from moodbag.text.tokens import Tokens

Split = tuple[np.ndarray, np.ndarray]  # rows to fit on, rows held out

MAX_WEIGHTS = 500_000_000


@dataclass(frozen=True, eq=False)
class Fold:
    rows: np.ndarray
    held_rows: np.ndarray
    train: BagDataset
    held: BagDataset


@dataclass(eq=False)
class Datasets:
    corpus: Corpus
    truth: np.ndarray  # bool [rows, labels], for the selection
    featurizer: Featurizer
    selection: Selection | None
    splits: list[Split]
    seed: int
    memo: Memo

    @cached_property
    def folds(self) -> list[Fold]:
        return [self._fold(*split) for split in self.splits]

    @cached_property
    def held_rows(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(held for _, held in self.splits)])

    @cached_property
    def everything(self) -> BagDataset:
        dataset = self._fitted(None)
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
            for blocks in zip(
                self.folds[0].train.featurizer.columns, self.everything.featurizer.columns, strict=True
            ):
                old, new = (block.names().hash().to_frame("name").with_row_index("id") for block in blocks)
                shared = old.join(new, on="name")
                pairs.append((shared["id"].to_numpy(), shared["id_right"].to_numpy()))
            return pairs

        return self.memo.get(
            (*self._key(self.splits[0][0]), "alignment"), align, lambda _: self.everything.width
        )

    @cached_property
    def _source(self) -> bytes:
        """Stands for the tokens in the memo's keys."""
        return digest(
            (self.corpus.texts, self.corpus.queries, self.featurizer.text) if self.memo.capacity else ()
        )

    @cached_property
    def _tokens(self) -> Tokens:
        return self.memo.get(
            (self._source,),
            lambda: self.featurizer.text.tokenize(self.corpus.texts, self.corpus.queries),
            lambda tokens: len(tokens.ids),
        )

    def _key(self, rows: np.ndarray | None) -> tuple[object, ...]:
        return (
            self._source,
            self.featurizer,
            self.selection,
            self.truth if self.selection else None,
            self.seed,
            rows,
        )

    def _fitted(self, rows: np.ndarray | None) -> BagDataset:
        def make() -> BagDataset:
            tokens, truth = (
                (self._tokens, self.truth) if rows is None else (self._tokens.take(rows), self.truth[rows])
            )
            return BagDataset.fitted(deepcopy(self.featurizer), tokens, truth, self.selection, self.seed)

        dataset = self.memo.get(self._key(rows), make, _size)
        if dataset.width * self.truth.shape[1] > MAX_WEIGHTS:
            raise MoodbagError(
                f"{dataset.width:,} features for {self.truth.shape[1]:,} labels are more than {MAX_WEIGHTS:,} "
                "weights. Use fewer, with features.min_df=5 or selection=chi2."
            )
        return dataset

    def _fold(self, rows: np.ndarray, held_rows: np.ndarray) -> Fold:
        train = self._fitted(rows)
        held = self.memo.get(
            (*self._key(rows), held_rows), lambda: train.alike(self._tokens.take(held_rows)), _size
        )
        return Fold(rows, held_rows, train, held)


def _size(dataset: BagDataset) -> int:
    return dataset.encoded.entries + dataset.width
