"""A tokenizer and its token vectors, from a model on the Hugging Face hub or in a folder."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer, __version__

from moodbag.errors import MoodbagError
from moodbag.features.hub import ModelFiles

if TYPE_CHECKING:
    from torch import Tensor

LONGEST_WORD = 60  # characters; the rest of a word is ignored


def files(model: str) -> ModelFiles:
    return ModelFiles(
        model, "name a folder with features.vectors=DIR, or use features=rich, which needs none"
    )


def definition(model: str) -> bytes:
    """The content of the model's tokenizer.json, once it is known to load."""
    path = files(model).file("tokenizer.json")
    try:
        tokenizer(found := path.read_bytes())
    except MoodbagError as error:
        raise MoodbagError(f"{path} is damaged or too new. {error}") from error
    return found


class SubwordTokenizer:
    """Cuts words into piece ids, with no padding, truncation or special tokens.

    tokenizers 1.0 renamed these calls, and gives the same ids as the versions before it.
    """

    def __init__(self, definition: bytes) -> None:
        loaded: Any = Tokenizer.from_str(definition.decode())
        if hasattr(loaded, "compile"):
            loaded.padding = loaded.truncation = None
            loaded = loaded.compile()
            self._encode = loaded.encode_batch
        else:
            loaded.no_padding()
            loaded.no_truncation()
            self._encode = loaded.encode_batch_fast
        self.size: int = loaded.get_vocab_size()

    def cut(self, words: list[str]) -> list[list[int]]:
        # The space makes byte-level tokenizers read each word as they would in mid-sentence.
        spaced = [" " + word[:LONGEST_WORD] for word in words]
        return [encoding.ids for encoding in self._encode(spaced, add_special_tokens=False)]


@lru_cache(maxsize=2)
def tokenizer(definition: bytes) -> SubwordTokenizer:
    try:
        return SubwordTokenizer(definition)
    except Exception as error:  # before 1.0 it raises a bare Exception, and cannot read what 1.0 saves
        raise MoodbagError(
            f"tokenizers {__version__} cannot read the model's tokenizer ({error}). "
            "Run pip install --upgrade tokenizers, or download the model again."
        ) from error


def vectors(model: str, pieces: int, dimensions: int) -> np.ndarray:
    """[pieces, dimensions]: the input embeddings reduced by PCA, and scaled to a mean squared length of one."""
    paths = tuple(files(model).weights())
    return _components(paths, tuple(path.stat().st_mtime_ns for path in paths), pieces, dimensions)


@lru_cache(maxsize=2)
def _components(
    paths: tuple[Path, ...], modified: tuple[int, ...], pieces: int, dimensions: int
) -> np.ndarray:
    """`modified` is only a part of the cache's key, so that a changed file is read again."""
    import torch  # prediction needs only the tokenizer

    table = _embeddings(paths, pieces).float()
    table = table - table.mean(0)
    table = table @ torch.linalg.eigh(table.T @ table).eigenvectors.flip(1)[:, :dimensions]
    return (table / table.square().sum(1).mean().sqrt()).numpy()


def _embeddings(paths: tuple[Path, ...], pieces: int) -> "Tensor":
    """The input embeddings. Their name varies by architecture, so they are found by shape.

    They are the shortest matrix that has a row for each piece; any further rows are padding.
    """
    tall = []
    try:
        for path in paths:
            with safe_open(path, "pt") as weights:
                shapes = {name: weights.get_slice(name).get_shape() for name in weights.keys()}  # noqa: SIM118
            tall += [
                (shape[0], "head" in name, name, path)
                for name, shape in shapes.items()
                if len(shape) == 2 and shape[0] >= pieces
            ]
        if tall:
            *_, name, path = min(tall)
            with safe_open(path, "pt") as weights:
                return weights.get_tensor(name)[:pieces]
    except SafetensorError as error:
        raise MoodbagError(f"{path} is damaged ({error}). Download it again.") from error
    raise MoodbagError(f"{path} has no vectors for the {pieces:,} pieces of its tokenizer.json.")
