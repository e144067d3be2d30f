"""The sides of a comparison, and how each is measured once."""

import json
import sys
import tempfile
from dataclasses import astuple, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.corpora import Folders, records
from benchmarks.measuring import MOODBAG, measure

Figures = dict[str, Any]
SCORES = ("test/accuracy", "test/macro_f1")
SCRIPT = [sys.executable, "-m", "benchmarks.script"]


@dataclass(frozen=True)
class InProcess:
    """Timed after its imports. The name, up to a comma, is one of worker.py's libraries."""

    name: str
    corpus: str
    options: dict[str, Any]
    env: dict[str, str] = field(default_factory=dict)

    def measure(self, folders: Folders) -> Figures:
        with tempfile.TemporaryDirectory() as out:
            library = self.name.partition(",")[0]
            job = json.dumps([library, self.corpus, self.options, astuple(folders), out], default=str)
            measure([sys.executable, "-m", "benchmarks.worker", job], Path(out, "log"), self.env)
            return json.loads(Path(out, "metrics.json").read_text())


@dataclass(frozen=True)
class Commands(InProcess):
    """The same work as two whole processes, from CSV files: training, then labelling the training file."""

    def measure(self, folders: Folders) -> Figures:
        files = _files(self.corpus, folders).name
        with tempfile.TemporaryDirectory() as scratch:
            run, log = Path(scratch, "run"), Path(scratch, "log")
            train, predict = (
                [*SCRIPT, "train", files, run, json.dumps(self.options)],
                [*SCRIPT, "predict", files, run],
            )
            if self.name.startswith("moodbag"):
                train = [sys.executable, "train.py", *self._arguments(files), f"out='{run}'"]
                predict = [*MOODBAG, "predict", run, Path(files, "train.csv")]
            seconds, megabytes = measure(train, log)
            figures = {"fit": seconds, "memory": megabytes, "predict all": measure(predict, log)[0]}
            rows = sum(1 for _ in records(log)) - self.name.startswith("moodbag")
            return figures | {"rows": rows} | _scores(run)

    def _arguments(self, files: str) -> list[str]:
        options, (_, *labels) = dict(self.options), next(records(Path(files, "train.csv")))
        keys = {"model.c": options.pop("c"), **options.pop("overrides", {})}
        keys |= {f"data.{part}": f"'{Path(files, part)}.csv'" for part in ("train", "test")}
        keys["data.label"] = f"[{','.join(labels)}]"
        return ["data=file", *(f"{key}={value}" for key, value in (options | keys).items())]


@cache
def _files(corpus: str, folders: Folders) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    measure(
        [*SCRIPT, "files", corpus, json.dumps(astuple(folders), default=str), folder.name],
        Path(folder.name, "log"),
    )
    return folder


@dataclass(frozen=True)
class WholeProcess:
    """Python with these arguments, in which {out} is a fresh folder."""

    name: str
    corpus: str
    arguments: tuple[str, ...]

    def measure(self, folders: Folders) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "run")
            arguments = [argument.format(out=out) for argument in self.arguments]
            seconds, megabytes = measure([sys.executable, *arguments], Path(scratch, "log"))
            return {"fit": seconds, "memory": megabytes} | (_scores(out) if out.exists() else {})


def _scores(run: Path) -> Figures:
    metrics = json.loads((run / "metrics.json").read_text())
    return {key: metrics.get(key) for key in SCORES}


Side = InProcess | WholeProcess
