"""A fit's features, made ahead of it by a second process.

A thread would gain little, as it would share the interpreter's lock with what the first process does meanwhile.
The results come back under the keys of the fit's cache. So if the fit wants other features, or the process
fails, the fit finds nothing there and does the work itself, and reports any error.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, TypeVar

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.preparing.cache import DiskCache
from moodbag.preparing.features import FeatureFitter
from moodbag.preparing.fit_cache import FitCache, digest
from moodbag.preparing.holding_out import with_held_out
from moodbag.text.tokens import Tokens

T = TypeVar("T")

Results = dict[bytes, Any]  # for `FitCache.waiting`

PROGRAM = f"import gc; gc.disable(); from {__name__} import serve; serve()"


@dataclass(frozen=True)
class Preparation:
    train: Corpus
    val: Corpus | None
    task: Task  # resolved
    featurizer: Featurizer
    selection: Selection | None
    seed: int
    disk: DiskCache | None

    def results(self) -> Results:
        cache = _Recorder(self.disk)
        corpus, splits = with_held_out(self.task.usable(self.train)[0], self.val, self.task, self.seed, cache)
        truth = self.task.targets(corpus)
        features = FeatureFitter(corpus, truth, self.featurizer, self.selection, self.seed, cache)
        final = features.fitted(None)[0]
        for number, (rows, held) in enumerate(splits):
            featurizer = features.fitted(rows)[0]
            features.held_out(featurizer, rows, held)
            if number == 0:
                features.alignment(rows, featurizer, final)
        return {key: value for key, value in cache.results.items() if not isinstance(value, Tokens)}

    @contextmanager
    def started(self) -> Iterator[Callable[[], Results]]:
        """Gives a function that waits for the results. The process ends with the block."""
        with ExitStack() as stack:
            try:
                # Unlike a pipe, a file lets each process go on without waiting for the other to read.
                file = stack.enter_context(TemporaryFile())
                pickle.dump(self, file, pickle.HIGHEST_PROTOCOL)
                file.seek(0)
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", PROGRAM],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=file,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            except OSError:  # such as a full disk
                yield dict
                return
            stack.enter_context(process)
            stack.callback(process.kill)

            def wait() -> Results:
                if process.wait():
                    return {}
                file.seek(0)
                return pickle.load(file)

            yield wait


class _Recorder(FitCache):
    """Keeps every result, whatever its size."""

    def __init__(self, disk: DiskCache | None) -> None:
        super().__init__(disk=disk)
        self.results: Results = {}

    def get(self, inputs: tuple[Any, ...], make: Callable[[], T], size: object = None) -> T:
        self.results[digest(inputs)] = value = make()
        return value


def serve() -> None:
    """The second process. Its standard input is a file with a `Preparation`, which it overwrites with the results.

    Standard output would not do for them, since a library may print.
    """
    gc.freeze()
    gc.enable()
    with os.fdopen(sys.stdin.fileno(), "r+b") as file:
        results = pickle.load(file).results()
        file.seek(0)
        pickle.dump(results, file, pickle.HIGHEST_PROTOCOL)
    os._exit(0)  # the first process may be waiting, and there is nothing to tidy up
