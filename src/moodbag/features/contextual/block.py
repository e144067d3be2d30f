"""The block of features that a frozen encoder gives: the mean of a text's token vectors."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from moodbag._native.threads import own_threads
from moodbag.errors import MoodbagError, check_choice
from moodbag.features.blocks import Block, Hits
from moodbag.features.contextual import cache
from moodbag.features.contextual.encoding import encode
from moodbag.features.contextual.passages import Passage
from moodbag.features.dense import Dense
from moodbag.features.hub import ModelFiles
from moodbag.parts import fitted, register
from moodbag.text.tokens import Tokens

if TYPE_CHECKING:
    from moodbag.features.contextual.encoder import Encoder

COPY_VARIABLE = "MOODBAG_ENCODER"  # names a folder with a copy of a saved model's encoder
VARIANCE_FLOOR = 1e-3  # as a share of the mean variance; a nearly constant column must not be blown up
SAMPLE_ROWS = 20_000  # enough for means and variances

_loading = Lock()


@dataclass(frozen=True)
class Training:
    """How the fit that uses a block runs. It is not saved: a loaded model keeps no encodings."""

    cache_gb: float
    may_use_gpu: bool


@register("contextual")
@dataclass(kw_only=True)
class Contextual(Block):
    """x = gain * (sum over tokens of weight * (vector - mean)), with the vectors of some layers side by side.

    It is linear in the tokens' vectors, so each token has an exact share of a score. The gain standardises each
    column, and gives x a length of about `scale`.
    """

    encoder: str
    layers: list[int] | str = "auto"
    prefix: str = "auto"
    precision: str = "auto"
    scale: float = 1.0
    source_: str = fitted()  # the encoder at its revision, or its folder
    checksum_: str = fitted()  # SHA-256 over its config, tokenizer and weights
    layers_: list[int] = fitted()
    prefix_: str = fitted()
    mean_: np.ndarray = fitted()
    gain_: np.ndarray = fitted()

    summary = "its context"
    training = None  # type: Training | None

    def __post_init__(self) -> None:
        if not isinstance(self.encoder, str) or not self.encoder:
            raise MoodbagError(f"features.encoder={self.encoder} must name a model on the hub, or a folder.")
        is_list = isinstance(self.layers, list) and all(type(n) is int and n >= 0 for n in self.layers)
        if self.layers != "auto" and not (is_list and self.layers):
            raise MoodbagError(f"features.layers={self.layers} must be auto, or a list such as [6,9].")
        if not isinstance(self.prefix, str):
            raise MoodbagError(f"features.prefix={self.prefix} must be auto, or a text; '' is none.")
        check_choice("features.precision", self.precision, ("auto", "float32", "bfloat16"))
        if not isinstance(self.scale, int | float) or not 0 < self.scale < 1e6:
            raise MoodbagError(f"A block's scale={self.scale} must be a number above zero.")

    @property
    def width(self) -> int:
        return len(self.mean_)

    def names(self) -> pl.Series:
        return "context " + pl.int_range(self.width, eager=True).cast(pl.String)

    def notes(self) -> list[str]:
        return [
            f"Context from layers {', '.join(map(str, self.layers_))} of {self.source_}, which predicting needs."
        ]

    def hits(self, tokens: Tokens) -> Hits:
        """None, as every token has all features. `shares` traces them."""
        return Hits(np.empty(0, np.int64), np.empty(0, np.int64))

    def fit(self, tokens: Tokens) -> Dense:
        """Choose the encoder's files for good, learn the columns' scale, and return these rows' values."""
        from moodbag.features.contextual.encoder import default_layers  # fails early without the extra

        advice = "or name a folder with features.encoder=DIR"
        self.source_ = ModelFiles(self.encoder, advice).pinned
        folder, self.checksum_ = _folder_and_checksum(ModelFiles(self.source_, advice))
        self.layers_ = default_layers(folder) if isinstance(self.layers, str) else self.layers
        self.prefix_ = _usual_prefix(self.encoder) if self.prefix == "auto" else self.prefix
        means = self._means(_passages(tokens))
        rows = np.flatnonzero(means.any(1))
        sample = means[rows[:: 1 + len(rows) // SAMPLE_ROWS]] if len(rows) else means
        variances = sample.var(0, dtype=np.float32)
        spreads = np.sqrt((variances + VARIANCE_FLOOR * variances.mean()) * len(variances))
        self.mean_ = sample.mean(0, dtype=np.float32)
        self.gain_ = self.scale / np.where(spreads > 1e-4, spreads, np.inf)
        return self._standardised(means)

    def values(self, tokens: Tokens) -> Dense:
        return self._standardised(self._means(_passages(tokens)))

    def shares(self, passage: Passage, weights: np.ndarray, starts: list[int]) -> np.ndarray:
        """Each word's share of x . weights, given where the words start; then the share of no word.

        A token counts for the last word that starts before its end, so only a text without words leaves a rest.
        """
        with own_threads():
            ends, parts = self.load_encoder().projections(passage.text, self.mean_, self.gain_ * weights)
        shares = np.zeros(len(starts) + 1)
        if parts:
            words = np.searchsorted(starts, passage.origins[np.maximum(ends, 1) - 1], "right") - 1
            # Means are stored in float16, and what that rounds away is shared out evenly.
            whole = self._standardised(self._means([passage.text])).times(weights)[0]
            np.add.at(shares, words.clip(min=0), np.array(parts) + (whole - sum(parts)) / len(parts))
        return shares

    def load_encoder(self) -> "Encoder":
        """The encoder that this block was fitted with. Files with another checksum are refused."""
        from moodbag.features.contextual.encoder import load

        advice = f"or name a folder with a true copy of {self.source_} in {COPY_VARIABLE}"
        gpu = not self.training or self.training.may_use_gpu
        for source in filter(None, [os.environ.get(COPY_VARIABLE), self.source_]):
            folder, checksum = _folder_and_checksum(ModelFiles(source, advice))
            if checksum == self.checksum_:
                with _loading:
                    return load(folder, checksum, tuple(self.layers_), self.prefix_, self.precision, gpu)
        raise MoodbagError(
            f"The files of {self.source_} are not those that this model was trained with. Train it again, {advice}."
        )

    def _means(self, passages: list[str]) -> np.ndarray:
        return encode(
            self.load_encoder(), passages, cache.of_user(self.training.cache_gb) if self.training else None
        )

    def _standardised(self, means: np.ndarray) -> Dense:
        values = np.subtract(means, self.mean_, dtype=np.float32)
        values *= self.gain_
        values[~means.any(1)] = 0  # a text without tokens
        return Dense(values)


def _usual_prefix(encoder: str) -> str:
    """The E5 models were trained with a prefix before every text."""
    return "query: " if re.search(r"\be5\b", Path(encoder).name) else ""


def _passages(tokens: Tokens) -> list[str]:
    assert tokens.passages is not None, "the tokens must be `Featurizer.tokenize`'s"
    return tokens.passages.to_list()


def _folder_and_checksum(files: ModelFiles) -> tuple[Path, str]:
    paths = [files.file("config.json"), files.file("tokenizer.json"), *files.weights()]
    return paths[0].parent, _checksum(tuple((path, path.stat().st_ctime_ns) for path in paths))


@lru_cache
def _checksum(files: tuple[tuple[Path, int], ...]) -> str:
    """Each file comes with the time of its last change, so that a changed file is read again."""
    whole = sha256()
    for path, _ in files:
        with path.open("rb") as file:
            whole.update(file_digest(file, "sha256").digest())
    return whole.hexdigest()
