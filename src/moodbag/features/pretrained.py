"""Token vectors from a transformer on the Hugging Face hub or in a folder."""

from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from moodbag.paths import cache_folder


def file(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, name, local_files_only=True))


@lru_cache(maxsize=2)
def tokenizer(definition: bytes) -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_buffer(definition)
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


@lru_cache(maxsize=4)
def vectors(model: str, distil: bool) -> np.ndarray:
    path = cache_folder() / f"{sha256(f'{model}{distil}'.encode()).hexdigest()}.npy"
    if not path.exists():
        import torch
        from transformers import AutoModel

        cut = tokenizer(file(model, "tokenizer.json").read_bytes())
        net = AutoModel.from_pretrained(model).eval()
        size = cut.get_vocab_size()
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
            if distil:
                first, last = cut.encode("").ids
                ids = torch.tensor([[first, i, last] for i in range(size)])
                v = torch.cat([net(b).last_hidden_state.float().mean(1) for b in ids.split(512)])
            else:
                v = net.get_input_embeddings().weight[:size].clone()
        v = v - v.mean(0)
        v = v @ torch.linalg.eigh(v.T @ v).eigenvectors.flip(1)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, v.numpy())
    return np.load(path)
