"""What a run stores so that it can be evaluated again: run.json and split.npz."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError

FORMAT = 2
SPLIT_FILE = "split.npz"


@dataclass(frozen=True)
class RunRecord:
    """run.json: what a run knows beyond its config and its model."""

    command: str
    choices: dict[str, str]  # the option of each config group
    task: str
    c: float | None
    majority: list[bool]  # the baseline's answer for each label
    fingerprints: dict[str, str]  # of each file's rows; in format 1, of each part's
    notes: list[str]
    version: str
    format: int = 1  # which had no split.npz

    @property
    def title(self) -> str:
        features = self.choices.get("features")
        return self.choices["model"] + (f" on {features} features" if features else "")

    @property
    def facts(self) -> dict[str, str]:
        return {"task": self.task} | ({} if self.c is None else {"c": f"{self.c:.3g}"})

    def save(self, folder: Path) -> None:
        (folder / "run.json").write_text(
            json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n", "utf-8"
        )


@dataclass(frozen=True, eq=False)
class FoldAnswers:
    """The answers of a cross-validated run, whose folds' models are not kept."""

    rows: np.ndarray  # positions among the pooled rows that the task can use
    predicted: np.ndarray  # bool [rows, labels]
    probabilities: np.ndarray
    folds: np.ndarray | None = None  # the fold that held each row out; format 1 does not say


@dataclass(frozen=True, eq=False)
class StoredSplit:
    """split.npz. With it, a run evaluates alike however later versions split."""

    positions: dict[str, np.ndarray]  # as in `Splits`
    folds: FoldAnswers | None = None

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {
            f"part.{name}": rows.astype(np.int32) for name, rows in self.positions.items()
        }
        np.savez(folder / SPLIT_FILE, **arrays, **(vars(self.folds) if self.folds else {}))

    @classmethod
    def load(cls, folder: Path) -> "StoredSplit":
        arrays = load_arrays(folder / SPLIT_FILE)
        parts = {
            key.removeprefix("part."): arrays.pop(key) for key in list(arrays) if key.startswith("part.")
        }
        return cls(parts, FoldAnswers(**arrays) if arrays else None)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as stream:
            return dict(np.load(stream))
    except (FileNotFoundError, EOFError, ValueError, BadZipFile) as error:
        raise damaged(path) from error


def damaged(path: Path) -> MoodbagError:
    return MoodbagError(f"{path} is missing or damaged. Restore it, or train again.")


def fingerprints(corpora: dict[str, Corpus]) -> dict[str, str]:
    return {name: corpus.fingerprint(corpus.votes) for name, corpus in corpora.items()}


def check_unchanged(folder: Path, recorded: dict[str, str], corpora: dict[str, Corpus]) -> None:
    now = fingerprints(corpora)
    if changed := [name for name, then in recorded.items() if now.get(name) != then]:
        raise data_changed(folder, f"its {' and '.join(changed)} rows differ")


def data_changed(folder: Path, how: str) -> MoodbagError:
    return MoodbagError(
        f"The data has changed since {folder} was trained: {how}. "
        "Restore it to reproduce the figures, or score a file as it is now with data.test=FILE."
    )
