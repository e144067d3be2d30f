"""`moodbag predict`: the rows of a file or of standard input, each with its label and probabilities."""

import argparse
import gc
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from moodbag.commands.imports import preload
from moodbag.commands.reading import add_queries, add_reading, check_is_no_data, reading
from moodbag.errors import MoodbagError
from moodbag.io.batches import CELLS_AT_ONCE, Flags, named_chunks
from moodbag.io.chunk import Chunk
from moodbag.io.files import is_pipe, matching
from moodbag.io.header import fold
from moodbag.io.parquet import as_cells, holds_bytes
from moodbag.io.writers import OBJECT, WRITERS, format_of, write
from moodbag.runs.overwriting import STDIN, STDOUT, refuse_overwriting

if TYPE_CHECKING:
    from moodbag.scoring.predictor import Predictor

DECIMALS = 6
AHEAD = 2

Scoring = Callable[[], pl.DataFrame]  # of one batch, still to be done


def main(arguments: list[str]) -> None:
    options = _parser().parse_intermixed_args(arguments)
    check_is_no_data("predict", options)
    options.format = format_of(options.out, options.format)
    files = [] if options.file == "-" else matching(options.file)
    refuse_overwriting(options.out or STDOUT, files or [STDIN], options.run)
    if options.format == "parquet" and not options.out and sys.stdout.isatty():
        raise MoodbagError("Parquet is not for a terminal. Name a file with --out.")

    preload("moodbag.scoring.predictor")  # only now: a typing error should not wait for it
    from moodbag.scoring.predictor import Predictor

    predictor = Predictor.load(options.run)
    gc.freeze()  # or the collector walks the model's many objects again and again as rows come and go
    if sys.platform != "win32":
        signal.siginterrupt(
            signal.SIGINT, True
        )  # Polars' handler would resume the wait for a line after Ctrl-C
    if not files and sys.stdin.isatty():
        print("Type a text a line, and end with Ctrl-D.", file=sys.stderr)
    jobs = _jobs(predictor, options)
    # A pipe's writer may be waiting for an answer, so only files are read ahead.
    rows = _overlapped(jobs) if files or not is_pipe(sys.stdin) else (job() for job in jobs)
    write(rows, options.out or sys.stdout.buffer, options.format)


def _overlapped(jobs: Iterator[Scoring]) -> Iterator[pl.DataFrame]:
    """In order. The cores go on scoring while one batch is written and the next is read."""
    with ThreadPoolExecutor(AHEAD) as pool:
        running: deque[Future[pl.DataFrame]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > AHEAD:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _jobs(predictor: "Predictor", options: argparse.Namespace) -> Iterator[Scoring]:
    def answered(
        given: pl.DataFrame, taken: list[str], texts: pl.Series, queries: pl.Series | None
    ) -> pl.DataFrame:
        return given.hstack(_apart(_answers(predictor, texts, queries, options), taken))

    flags = Flags.for_model(predictor.inputs, **reading(options), query=options.query, target=options.target)
    step = CELLS_AT_ONCE // len(predictor.labels)
    for chunk, holder in named_chunks(sys.stdin.buffer if options.file == "-" else options.file, flags):
        texts, queries = flags.texts(chunk, holder), flags.queries(chunk, holder)
        given = _given(chunk, options.format)
        for start in range(0, max(len(texts), 1), step):
            rows = slice(start, start + step)
            asked = None if queries is None else queries[rows]
            yield partial(answered, given[rows], chunk.frame.columns, texts[rows], asked)


def _given(chunk: Chunk, format: str) -> pl.DataFrame:
    """The input's columns, with their own types where the output can hold them."""
    if chunk.objects is not None and format == "jsonl":
        return pl.DataFrame({OBJECT: chunk.objects}, {OBJECT: pl.String})
    if chunk.typed is not None and format == "jsonl":
        return pl.DataFrame(
            [chunk.frame[cells.name] if holds_bytes(cells) else cells for cells in chunk.typed]
        )
    return chunk.typed if chunk.typed is not None and format == "parquet" else chunk.frame


def _answers(
    predictor: "Predictor", texts: pl.Series, queries: pl.Series | None, options: argparse.Namespace
) -> pl.DataFrame:
    """A blank text gets no answer: it would be the bias alone, and would skew any count of the labels."""
    margins = predictor.margins(texts, queries)
    decided, probabilities = predictor.decide(margins), predictor.probabilities(margins)
    labels, least = pl.Series(predictor.labels), options.min_confidence
    if predictor.exclusive:
        columns = {"label": labels.gather(best := decided.argmax(1))}
        if least:
            columns["label"].scatter(np.flatnonzero(probabilities[np.arange(len(best)), best] < least), None)
    else:
        unsure = np.where(decided, probabilities, 1 - probabilities) < least
        marks = {"labels": decided & ~unsure} | ({"unsure": unsure} if least else {})
        columns = {name: _listed(marked, labels, options.format) for name, marked in marks.items()}
    by_label = zip(labels, probabilities.round(DECIMALS).T, strict=True)
    answers = pl.DataFrame(columns | {f"probability_{label}": pl.Series(p) for label, p in by_label})
    filled = texts.str.contains(r"\S")
    return answers if filled.all() else answers.select(pl.when(filled).then(pl.all()))


def _listed(marked: np.ndarray, labels: pl.Series, format: str) -> pl.Series:
    """Each row's labels: a list, or in a table a cell such as `joy,awe`, or as JSON if a label has a comma."""
    import pyarrow

    offsets = pl.Series(np.append(0, marked.sum(1).cumsum())).to_arrow()  # from NumPy, Arrow imports pandas
    lists = pl.Series(pyarrow.LargeListArray.from_arrays(offsets, labels[marked.nonzero()[1]].to_arrow()))
    if format in ("jsonl", "parquet"):
        return lists
    return as_cells(lists) if labels.str.contains(",").any() else lists.list.join(",")


def _apart(added: pl.DataFrame, given: list[str]) -> pl.DataFrame:
    """With names that the input does not use. The probabilities share one prefix."""
    taken = set(map(fold, given))
    renamed: dict[str, str] = {}
    for is_probability in (False, True):
        names = [name for name in added.columns if name.startswith("probability_") == is_probability]
        prefix = ""
        while any(fold(prefix + name) in taken for name in names):
            prefix += "predicted_"
        renamed |= {name: prefix + name for name in names}
    return added.rename(renamed)


def _probability(value: str) -> float:
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{value} is not a probability. Use 0 to 1, such as 0.8.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "moodbag predict", description="Write each row of the input with its label and probabilities."
    )
    parser.add_argument(
        "run", metavar="RUN", help="a run's folder, a model file, sentiment or sentiment-contextual"
    )
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        default="-",
        help="a file, a pattern, or - for standard input (the default)",
    )
    add = parser.add_argument_group("output").add_argument
    add("-o", "--out", type=Path, metavar="FILE", help="default: standard output")
    add("--format", choices=WRITERS, help="default: by the suffix of --out, else csv")
    add(
        "--min-confidence",
        type=_probability,
        default=0.0,
        metavar="P",
        help="give no answer that is less probable than P",
    )
    add_queries(parser)
    add_reading(parser)
    return parser
