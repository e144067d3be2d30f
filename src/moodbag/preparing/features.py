"""A featurizer fitted on any rows of a corpus, and the bags that it makes."""

import time
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from moodbag._native.numbering import Numbering
from moodbag._native.threads import in_threads
from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError
from moodbag.features.blocks import Block
from moodbag.features.encoded import Encoded
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.preparing.cache import provenance
from moodbag.preparing.fit_cache import FitCache, digest
from moodbag.text.tokens import Tokens

MAX_WEIGHTS = 500_000_000  # of a table, which takes 4 bytes for each
WORTH_A_FILE = 1.0  # seconds; features that take less are not cached

Alignment = list[
    tuple[np.ndarray, np.ndarray]
]  # for each block, the ids of the same features in two featurizers


@dataclass(eq=False)
class FeatureFitter:
    """Where a method takes `rows`, None stands for all."""

    corpus: Corpus
    truth: np.ndarray  # bool [rows, labels]
    featurizer: Featurizer  # never fitted itself: each fit takes a copy
    selection: Selection | None
    seed: int
    cache: FitCache
    device: str = "cpu"  # an encoder's vectors depend on it
    large: bool = False  # too large to tokenise at once

    def fitted(self, rows: np.ndarray | None) -> tuple[Featurizer, Encoded]:
        """A featurizer fitted on these rows, and their bags."""
        return self.cache.get(self.key("fitted", rows), partial(self._fitted, rows))

    def held_out(self, featurizer: Featurizer, rows: np.ndarray, held: np.ndarray) -> Encoded:
        """The bags of the `held` rows, by the featurizer that was fitted on `rows`."""
        return self.cache.get(self.key("held", rows, held), lambda: featurizer.transform(self._tokens(held)))

    def alignment(self, rows: np.ndarray, featurizer: Featurizer, final: Featurizer) -> Alignment:
        """Between the featurizer that was fitted on `rows`, and that of the refit."""
        return self.cache.get(
            self.key("alignment", rows),
            partial(_aligned, featurizer, final),
            lambda pairs: sum(len(ids) for ids, _ in pairs),
        )

    def key(self, *details: object) -> tuple[object, ...]:
        """Stands for the corpus and the way in which it is featurised."""
        return self._tokens_key, self._features_key, *details

    @cached_property
    def _tokens_key(self) -> bytes:
        """All that the tokens depend on. A featurizer without blocks makes none, and an encoder adds the texts."""
        if not self.cache.keeps:
            return b""
        text, blocks, context = self.featurizer.text, self.featurizer.blocks, self.featurizer.context
        steps = text, *provenance(text), bool(blocks), bool(context)
        return digest((self.corpus.texts, self.corpus.queries, *steps))

    @cached_property
    def _features_key(self) -> bytes:
        """All else that fitted features depend on, but for the rows. `min_df=auto` looks at the number of labels."""
        if not self.cache.keeps:
            return b""
        supervision = (
            self.truth if self.selection else self.truth.shape,
            self.selection,
            *provenance(self.selection),
        )
        settings = self.seed, self.device, self.large
        return digest((self.featurizer, *provenance(self.featurizer), *supervision, *settings))

    @cached_property
    def _all_tokens(self) -> Tokens:
        return self.cache.get(
            (self._tokens_key,), lambda: self._tokenized(self.corpus), lambda tokens: len(tokens.ids)
        )

    def _tokenized(self, corpus: Corpus) -> Tokens:
        return self.featurizer.tokenize(corpus.texts, corpus.queries)

    def _tokens(self, rows: np.ndarray | None) -> Tokens:
        if rows is None:
            return self._all_tokens
        if self.large:
            return self._tokenized(replace(self.corpus, columns=None).take(rows))
        return self._all_tokens.take(rows)

    def _fitted(self, rows: np.ndarray | None) -> tuple[Featurizer, Encoded]:
        """From the disk cache, if it has them."""
        disk, started = self.cache.disk, time.monotonic()
        key = digest(self.key(rows)) if disk else b""
        if disk and (found := disk.get(key)):
            return found[0], found[1]
        featurizer, truth = deepcopy(self.featurizer), self.truth if rows is None else self.truth[rows]
        encoded = featurizer.fit(self._tokens(rows), truth, self.selection, self.seed)
        if encoded.width * truth.shape[1] > MAX_WEIGHTS:
            raise MoodbagError(
                f"{encoded.width:,} features for {truth.shape[1]:,} labels are more than {MAX_WEIGHTS:,} "
                "weights. Use fewer, with features.min_df=5 or selection=chi2."
            )
        size = 8 * (encoded.entries + encoded.width)
        if disk and time.monotonic() - started >= WORTH_A_FILE and size < disk.limit / 50:
            disk.put(key, [featurizer, encoded])
        return featurizer, encoded


def _aligned(first: Featurizer, second: Featurizer) -> Alignment:
    if first is second:
        return [(ids := np.arange(block.width), ids) for block in first.columns]
    return list(in_threads(_shared, zip(first.columns, second.columns, strict=True)))


def _shared(blocks: tuple[Block, Block]) -> tuple[np.ndarray, np.ndarray]:
    """The ids, in each of two fits of a block, of the features that both have."""
    old, new = (block.fingerprints() for block in blocks)
    places = Numbering.of(new).find(old)
    return (kept := (places >= 0).nonzero()[0]), places.take(kept)
