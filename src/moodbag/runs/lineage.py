"""The texts that a run's model has learned from, through any chain of `init`, so that none is scored later.

Their keys stay in the run's folder. In the model file, they would tell whoever gets it which texts it was trained on.
"""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from moodbag._native.numbering import distinct
from moodbag.corpus.corpus import Corpus
from moodbag.paths import model_path
from moodbag.runs.record import load_arrays
from moodbag.scoring.predictor import model_file

LINEAGE_FILE = "learned.npz"
FLATTERED = (
    "The figures are possibly flattered: init goes back to a bare model file or a run of moodbag 0.1.0, "
    "whose training rows are unknown and may be among those scored."
)


@dataclass(frozen=True, eq=False)
class Lineage:
    keys: np.ndarray  # `Corpus.keys`, each once
    complete: bool  # false once a chain has begun from a model whose texts are unknown

    @classmethod
    def of(cls, model: str | os.PathLike[str] | None) -> "Lineage":
        """Of a run folder, model file or ready-made model. Without a model, nothing has been learned."""
        if model:
            file = model_file(model_path(model))
            if file.is_file() and (stored := file.with_name(LINEAGE_FILE)).is_file():
                arrays = load_arrays(stored)
                if arrays["model"] == _checksum(
                    file
                ):  # else another model has been saved in the run's folder
                    return cls(arrays["keys"], bool(arrays["complete"]))
        return cls(np.empty(0, np.int64), complete=not model)

    @property
    def cautions(self) -> list[str]:
        """For the figures of a run that continues from this model."""
        return [] if self.complete else [FLATTERED]

    def mark(self, corpus: Corpus) -> Corpus:
        """So that no split holds out a row that has been learned from."""
        return corpus.after_learning(self.keys) if len(self.keys) else corpus

    def extended(self, corpus: Corpus) -> "Lineage":
        return Lineage(distinct(np.concatenate([self.keys, corpus.keys]))[0], self.complete)

    def save(self, folder: Path) -> None:
        """Beside the model, which is saved already."""
        model = _checksum(model_file(folder))
        np.savez(folder / LINEAGE_FILE, keys=self.keys, complete=self.complete, model=model)


def _checksum(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()
