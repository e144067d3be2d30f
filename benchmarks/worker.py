"""One side on one corpus, in a process of its own. Takes JSON as its argument, and writes metrics.json.

The clock and the memory's baseline start once the libraries are imported and the texts are in a list. The side
fits, predicts all test rows in one call, then (the tweets) all training rows, then some test rows one a call.
"""

import gc
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import CORPORA, Folders, columns
from benchmarks.measuring import peak, timed
from benchmarks.online import FastText, VowpalWabbit

SINGLE_TEXTS = 200


def moodbag(folders: Folders, out: Path, **options: Any) -> Any:
    from moodbag import Classifier, fitting, presets  # noqa: F401 (fit would import them while it is timed)
    from moodbag.runs import lineage  # noqa: F401

    model = Classifier(**options)
    if options["trainer"] == "gpu":
        _time_solving(model)
    return model


def _time_solving(model: Any) -> None:
    """Sum the time under Lightning into `model.solving`. Starting CUDA counts as an import."""
    import torch

    from moodbag.fitting.runner import Runner

    solve, model.solving = Runner.fit, 0.0

    def timed_solve(*arguments: Any, **options: Any) -> None:
        torch.cuda.synchronize()
        start = time.perf_counter()
        solve(*arguments, **options)
        torch.cuda.synchronize()
        model.solving += time.perf_counter() - start

    torch.zeros(1, device="cuda")
    Runner.fit = timed_solve


def scikit_learn(folders: Folders, out: Path, model: str, features: str, c: float) -> Any:
    from benchmarks import usual

    if features in usual.PLAIN:
        return usual.Usual(usual.PLAIN[features], model, c)
    from benchmarks import analyzers

    analyzers.install(folders.nltk, out)
    return usual.Usual(usual.with_nltk(out)[features], model, c)


LIBRARIES: dict[str, Callable[..., Any]] = {
    "moodbag": moodbag,
    "scikit-learn": scikit_learn,
    "fastText": lambda folders, out, **options: FastText(out, **options),
    "Vowpal Wabbit": lambda folders, out, **options: VowpalWabbit(out, **options),
}


def work(library: str, corpus: str, options: dict[str, Any], folders: Folders, out: Path) -> dict[str, float]:
    (texts, labels), (test, truth) = (columns(CORPORA[corpus](folders, part)) for part in ("train", "test"))
    if isinstance(labels[0], list):
        labels = np.array(labels, np.int8)
    model = LIBRARIES[library](folders, out, **options)
    baseline = peak()
    figures = {"rows": len(texts), "fit": timed(model.fit, texts, labels)[0], "memory": peak() - baseline}
    figures["solve"] = getattr(model, "solving", None)
    if from_files := isinstance(model, VowpalWabbit):
        model.save()
    gc.collect()  # or a pass that the fit has made due may fall in this short call, and nearly double it
    figures["predict"], decided = timed(model.predict, test)
    if (corpus, options.get("features", "ngram")) == ("tweets", "ngram"):
        figures["predict all"] = timed(model.predict, texts)[0]
    if not from_files:
        figures["one"] = statistics.median(timed(model.predict, [text])[0] for text in test[:SINGLE_TEXTS])
    return figures | {"test rows": len(test)} | scores(np.asarray(truth), np.asarray(decided))


def scores(truth: np.ndarray, decided: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import f1_score

    return {
        "test/accuracy": np.mean(decided == truth),
        "test/macro_f1": f1_score(truth, decided, average="macro", zero_division=0),
    }


if __name__ == "__main__":
    library, corpus, options, paths, out = json.loads(sys.argv[1])
    figures = work(library, corpus, options, Folders(*map(Path, paths)), Path(out))
    Path(out, "metrics.json").write_text(json.dumps(figures))
