"""The sides of a comparison, and how each is measured once."""

import json
import sys
import tempfile
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.corpora import Folders
from benchmarks.measuring import measure

Figures = dict[str, Any]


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
class WholeProcess:
    """Python with these arguments, in which {tenfold} is that set's folder and {out} a fresh one."""

    name: str
    corpus: str
    arguments: tuple[str, ...]

    def measure(self, folders: Folders) -> Figures:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "run")
            arguments = [argument.format(out=out, tenfold=folders.tenfold) for argument in self.arguments]
            seconds, megabytes = measure([sys.executable, *arguments], Path(scratch, "log"))
            scores = json.loads((out / "metrics.json").read_text()) if out.exists() else {}
        return {"fit": seconds, "memory": megabytes, "test/accuracy": scores.get("test/accuracy")}


Side = InProcess | WholeProcess
