"""A run's rows, read and split. This needs no torch, so a wrong path or column is refused at once."""

from dataclasses import dataclass, field, replace
from typing import Any

from moodbag import parts
from moodbag.corpus.partition import Splits
from moodbag.corpus.source import Source
from moodbag.runs import inspection
from moodbag.runs.lineage import Lineage
from moodbag.runs.record import fingerprints


@dataclass(frozen=True)
class RunData:
    """A run's rows, which the jobs of a sweep share if their `data_key` is equal."""

    source: Source
    splits: Splits
    fingerprints: dict[str, str]  # of each file's rows
    base: Lineage  # what the init model has learned from
    _illustrations: dict[str, inspection.Illustrations] = field(default_factory=dict)

    def illustrations(self, config: dict[str, Any], task: str | None) -> inspection.Illustrations:
        """Examples of features, which a sweep's runs share if they differ only in how they weigh them."""
        key = repr([task, *(config[name] for name in ("task", "text", "features"))])
        return self._illustrations.setdefault(key, {})


def data_key(config: dict[str, Any]) -> str:
    """All of the config that `load` reads."""
    return repr(
        [config["data"], config["seed"], config["init"], bool(config["cv"]), _shows_training_rows(config)]
    )


def _shows_training_rows(config: dict[str, Any]) -> bool:
    """Whether a file of the run quotes training rows, with all their columns."""
    return bool(config["cv"] or config["noisy_labels"])


def load(config: dict[str, Any]) -> RunData:
    source, base = parts.build(config["data"]), Lineage.of(config["init"])
    files, notes = source.files(_shows_training_rows(config))
    marked = {name: base.mark(corpus) for name, corpus in files.items()}
    splits = source.split(marked, config["seed"], needs_test=not config["cv"])
    return RunData(source, replace(splits, notes=notes + splits.notes), fingerprints(files), base)
