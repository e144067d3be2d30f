"""A frozen transformer: passages in, the mean of their token vectors out.

It imports torch, so other modules import it only once an encoder is needed.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from moodbag.errors import MoodbagError
from moodbag.features.contextual.passages import TARGET_MARK
from moodbag.features.hub import ModelFiles

try:
    import transformers
except ImportError as error:
    raise MoodbagError(
        'Contextual features need transformers. Run pip install "moodbag[encoder]".'
    ) from error

DEPTHS = (7 / 12, 9 / 12, 11 / 12)  # the default layers; the top layer is too tuned to the pretraining task
TARGET_SHARE = 0.3  # this much of the mean goes to the query's tokens, and the rest to all tokens alike
LONGEST_WINDOW = 512  # tokens; attention costs the square of it
BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}  # on a CPU, a batch's activations should stay in its cache


@dataclass(frozen=True, eq=False)
class Window:
    """Some of a passage's tokens, between those that frame every input: special tokens and the prefix."""

    passage: int
    ids: list[int]
    own: slice  # the passage's tokens among the ids
    weights: np.ndarray  # of each in the passage's mean
    ends: list[int]  # of each in the passage's text, without its marks


class Encoder:
    """Layers count from 1, and 0 is the input embeddings. Those above the highest wanted are not even loaded."""

    def __init__(
        self, folder: Path, checksum: str, layers: tuple[int, ...], prefix: str, precision: str, gpu: bool
    ) -> None:
        self.layers, self.prefix = layers, prefix
        self.device = torch.device("cuda" if gpu and torch.cuda.is_available() else "cpu")
        if precision == "auto":
            precision = "bfloat16" if _is_quick_in_bfloat16(self.device) else "float32"
        with _loading(folder):
            config = _config(folder)
            if max(layers) > (depth := config.num_hidden_layers):
                raise MoodbagError(f"features.layers={list(layers)} must be at most {depth}, its depth.")
            config.num_hidden_layers = max(1, *layers)
            self.model = _model(folder, config, getattr(torch, precision)).eval().to(self.device)
            if self.device.type == "cpu" and torch.backends.mkldnn.is_available():
                _prepack(self.model)
            self.tokenizer = transformers.PreTrainedTokenizerFast(
                tokenizer_file=str(folder / "tokenizer.json"), split_special_tokens=True
            )
            # RoBERTa's first two positions are reserved.
            self.window = min(LONGEST_WINDOW, getattr(config, "max_position_embeddings", LONGEST_WINDOW) - 2)
            # This also sets the tokenizer up, which threads could not do at once.
            self.width = next(self._read(self._windows(["a"])))[1].shape[2]
        # All that a passage's mean depends on. A change to how it is computed must change this too.
        self.identity = repr((checksum, self.layers, prefix, precision, self.window, TARGET_SHARE)).encode()

    def means(self, passages: list[str]) -> np.ndarray:
        """float16 [passages, width]. A passage without tokens gets zeros."""
        means = np.zeros((len(passages), self.width), np.float32)
        for windows, vectors in self._read(self._windows(passages)):
            weights = np.zeros((len(windows), 1, vectors.shape[1]), np.float32)
            for row, window in zip(weights, windows, strict=True):
                row[0, window.own] = window.weights
            sums = (torch.from_numpy(weights).to(self.device) @ vectors)[:, 0].cpu().numpy()
            for window, row in zip(windows, sums, strict=True):
                means[window.passage] += row
        return means.clip(-(largest := np.finfo(np.float16).max), largest).astype(np.float16)

    def projections(
        self, passage: str, origin: np.ndarray, direction: np.ndarray
    ) -> tuple[list[int], list[float]]:
        """Where each token ends, and its part of (mean - origin) . direction."""
        ends, parts = [], []
        for windows, vectors in self._read(self._windows([passage])):
            for window, own in zip(windows, vectors.cpu().numpy(), strict=True):
                ends += window.ends
                parts += ((own[window.own] - origin) @ direction * window.weights).tolist()
        return ends, parts

    def _windows(self, passages: list[str]) -> list[Window]:
        """A long passage is cut into windows of about equal length, so that every token is read once."""
        plain = [self.prefix + passage.replace(TARGET_MARK, "") for passage in passages]
        cut, windows = self.tokenizer(plain, return_offsets_mapping=True, return_attention_mask=False), []
        for index, (ids, spans) in enumerate(zip(cut["input_ids"], cut["offset_mapping"], strict=True)):
            ends = [end - len(self.prefix) for _, end in spans]  # above zero for the passage's own tokens
            if not (own := [place for place, end in enumerate(ends) if end > 0]):
                continue
            first, last = own[0], own[-1] + 1
            if (room := self.window - first - (len(ids) - last)) < 1:
                raise MoodbagError(f"features.prefix leaves no room in a window of {self.window} tokens.")
            ends, count = ends[first:last], ceil((last - first) / room)
            weights = _weights(passages[index], ends)
            for start, stop in pairwise(len(ends) * step // count for step in range(count + 1)):
                framed = ids[:first] + ids[first + start : first + stop] + ids[last:]
                place = slice(first, first + stop - start)
                windows.append(Window(index, framed, place, weights[start:stop], ends[start:stop]))
        return windows

    def _read(self, windows: list[Window]) -> Iterator[tuple[list[Window], Tensor]]:
        """Batches, with their vectors [windows, tokens, width]. A batch has one length, so nothing is padded."""
        by_length = defaultdict(list)
        for window in windows:
            by_length[len(window.ids)].append(window)
        for length, alike in by_length.items():
            size = max(1, BATCH_TOKENS[self.device.type] // length)
            for start in range(0, len(alike), size):
                batch = alike[start : start + size]
                with torch.inference_mode():
                    ids = torch.tensor([window.ids for window in batch], device=self.device)
                    states = self.model(input_ids=ids, output_hidden_states=True).hidden_states
                    vectors = torch.cat([states[layer] for layer in self.layers], 2).float()
                yield batch, vectors


load = lru_cache(maxsize=2)(Encoder)


def default_layers(folder: Path) -> list[int]:
    with _loading(folder):
        depth = _config(folder).num_hidden_layers
    return sorted({ceil(share * depth) for share in DEPTHS})


def _config(folder: Path) -> "transformers.PreTrainedConfig":
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise ValueError("it has a decoder")
    return config


def _model(folder: Path, config: "transformers.PreTrainedConfig", dtype: torch.dtype) -> torch.nn.Module:
    """Transformers gets the tensors, not the folder: there it would also read pickles and adapters, unchecked."""
    files = ModelFiles(str(folder), "or another folder").weights()
    architecture: Any = transformers.MODEL_MAPPING[type(config)]
    model, report = architecture.from_pretrained(
        None,
        config=config,
        state_dict={name: tensor for file in files for name, tensor in load_file(file).items()},
        dtype=dtype,
        attn_implementation=None,  # the default, since a config.json could name a kernel on the hub
        output_loading_info=True,
    )
    if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
        raise ValueError(f"its weights lack {min(missing)}")
    return model


def _weights(passage: str, ends: list[int]) -> np.ndarray:
    """Each token's weight in the passage's mean, given where the tokens end. The weights add up to one."""
    weights = np.full(len(ends), 1 / len(ends), np.float32)
    if TARGET_MARK in passage:
        marks = list(accumulate(map(len, passage.split(TARGET_MARK))))
        if (in_target := np.searchsorted(marks, ends) % 2).any():
            weights += TARGET_SHARE * (in_target / in_target.sum() - weights)
    return weights


def _prepack(model: torch.nn.Module) -> None:
    """Lay the linear layers' weights out for oneDNN once. Torch would do it again for every batch."""
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), BATCH_TOKENS["cpu"])
            layer.forward = partial(_linear, weight, layer.bias)  # type: ignore[method-assign]


def _linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _is_quick_in_bfloat16(device: torch.device) -> bool:
    """Without instructions of its own, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    """With one message for any failure, and no report of the layers that were left out."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except MoodbagError:
        raise
    except Exception as error:  # transformers, tokenizers and safetensors each raise their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise MoodbagError(
            f"{folder} cannot be loaded as a text encoder ({cause}). Name one that needs no code of its own, "
            "such as a BERT, with features.encoder=NAME."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
