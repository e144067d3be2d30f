"""`features=contextual` beside sentence-transformers with logistic regression, on the same encoder and tweets.

    python -m benchmarks.encoders --data DIR [--rows 5000]

Each side runs at its defaults in a fresh process, with no cached encodings. Loading the encoder counts; imports and
the download do not. CPU time is that of all threads, and changes little when other programs run.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.corpora import columns, tweets
from benchmarks.measuring import measure, table

ENCODER, REVISION = "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"
PREFIX = "query: "  # E5's authors ask for it, so every side gets it
TEST_ROWS = 2000
HEAD = ["side", "training rows", "fit, s", "its CPU, s", "predict, s", "its CPU, s", "accuracy, %"]

Predict = Callable[[list[str]], Any]
Fit = Callable[[list[str], list[str]], Predict]


def moodbag() -> Fit:
    from moodbag import Classifier, fitting  # noqa: F401 (fit would import it while it is timed)

    return lambda texts, labels: Classifier(features="contextual").fit(texts, labels).predict


def sentence_transformers() -> Fit:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    def fit(texts: list[str], labels: list[str]) -> Predict:
        encoder = SentenceTransformer(ENCODER, revision=REVISION)
        head = LogisticRegression().fit(encoder.encode(texts, prompt=PREFIX), labels)
        return lambda texts: head.predict(encoder.encode(texts, prompt=PREFIX))

    return fit


def setfit(steps: int) -> Fit:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    def fit(texts: list[str], labels: list[str]) -> Predict:
        model = SetFitModel.from_pretrained(ENCODER, revision=REVISION)
        rows = Dataset.from_dict({"text": [PREFIX + text for text in texts], "label": labels})
        with tempfile.TemporaryDirectory() as scratch:
            arguments = TrainingArguments(scratch, max_steps=steps, save_strategy="no", report_to="none")
            Trainer(model, arguments, train_dataset=rows).train()
        return lambda texts: model.predict([PREFIX + text for text in texts])

    return fit


SIDES: dict[str, Callable[..., Fit]] = {
    "moodbag": moodbag,
    "sentence-transformers": sentence_transformers,
    "SetFit": setfit,
}


def work(side: str, options: dict[str, Any], data: str, rows: int, test_rows: int, out: str) -> None:
    from huggingface_hub import snapshot_download
    from transformers import AutoModel, AutoTokenizer, BertModel  # noqa: F401 (it imports them at first use)

    def sample(part: str, size: int) -> tuple[list[str], list[str]]:
        every = list(tweets(Path(data), part))
        return columns(random.Random(0).sample(every, min(size, len(every))))

    def timed(phase: str, step: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter(), time.process_time()
        result = step(*arguments)
        figures[phase], figures[f"{phase} CPU"] = (
            time.perf_counter() - started[0],
            time.process_time() - started[1],
        )
        return result

    snapshot_download(ENCODER, revision=REVISION, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    (texts, labels), (test, truth) = sample("train", rows), sample("test", test_rows)
    figures = {"rows": len(texts)}
    answers = timed("predict", timed("fit", SIDES[side](**options), texts, labels), test)
    figures["accuracy"] = 100 * sum(a == b for a, b in zip(list(answers), truth, strict=True)) / len(truth)
    Path(out).write_text(json.dumps(figures, default=float))


def run(side: str, data: Path, rows: int, test_rows: int, **options: Any) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        job = json.dumps([side, options, str(data), rows, test_rows, str(out := Path(scratch, "figures"))])
        program = "import json, sys; from benchmarks.encoders import work; work(*json.loads(sys.argv[1]))"
        measure([sys.executable, "-c", program, job], Path(scratch, "log"))
        return json.loads(out.read_text())


def line(side: str, figures: dict[str, float]) -> list[str]:
    shown = ("fit", "fit CPU", "predict", "predict CPU", "accuracy")
    return [side, f"{figures['rows']:,}", *(f"{figures[key]:.1f}" for key in shown)]


def speeds(ours: dict[str, float], peer: dict[str, float]) -> list[str]:
    ratios = (f"{peer[key] / ours[key]:.1f}x" for key in ("fit", "fit CPU", "predict", "predict CPU"))
    return ["speed", "", *ratios, ""]


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(f"python -m benchmarks.{name}", description=description)
    made.add_argument("--data", type=Path, required=True, help="holds sentiment140/")
    made.add_argument("--test-rows", type=int, default=TEST_ROWS)
    return made


if __name__ == "__main__":
    (arguments := parser("encoders", __doc__)).add_argument("--rows", type=int, default=5000)
    options, sides = arguments.parse_args(), ("moodbag", "sentence-transformers")
    ours, peer = found = [
        run(side, options.data.resolve(), options.rows, options.test_rows) for side in sides
    ]
    print(table(HEAD, [*map(line, sides, found), speeds(ours, peer)]))
