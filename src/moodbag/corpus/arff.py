"""ARFF files for Weka: texts, or a sparse matrix of features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.replacing import replacing

ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "%": "\\%", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def write_texts(path: Path, corpus: Corpus, task: Task) -> None:
    """A string attribute `text`, then the class, or for presence a 0/1 attribute for each label."""
    attributes, targets = _targets(corpus, task, "")
    rows = pl.select(pl.concat_str(_quoted(corpus.texts), *targets, separator=",")).to_series()
    _write(path, ["text string", *attributes], rows)


def write_matrix(
    path: Path,
    offsets: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    names: Sequence[str],
    corpus: Corpus,
    task: Task,
) -> None:
    """Sparse ARFF from CSR arrays (rows + 1 `offsets`): an attribute a feature, then the class."""
    attributes, targets = _targets(corpus, task, "@@")
    rows = np.repeat(np.arange(len(corpus)), np.diff(offsets))
    features = pl.DataFrame({"row": rows, "id": np.asarray(ids, np.int64), "value": values})
    # Weka wants each id once, in rising order.
    entries = [features.group_by("row", "id").sum().cast({"value": pl.String})]
    for at, target in enumerate(targets, len(names)):
        entries.append(
            pl.DataFrame({"row": np.arange(len(corpus)), "id": np.full(len(corpus), at), "value": target})
        )
    pairs = pl.format("{} {}", "id", "value").str.join(",").alias("pairs")
    lines = pl.concat(entries).sort("row", "id").group_by("row", maintain_order=True).agg(pairs)["pairs"]
    numeric = (_quoted(pl.Series(list(names), dtype=pl.String)) + " numeric").to_list()
    _write(path, [*numeric, *attributes], "{" + lines + "}")


def _targets(corpus: Corpus, task: Task, fence: str) -> tuple[list[str], list[pl.Series]]:
    """The class attributes and their columns. As in Weka, `fence` keeps their names apart from words."""
    task = task.resolve(corpus)
    labels = pl.Series(corpus.labels)
    if task.exclusive:
        name = f"{fence}class{fence}" if fence else "label"
        return [f"'{name}' {{{','.join(_quoted(labels))}}}"], [_quoted(labels)[task.winners(corpus)]]
    columns = [pl.Series(column.astype(np.int8)).cast(pl.String) for column in task.present(corpus).T]
    return [f"{name} {{0,1}}" for name in _quoted(fence + labels + fence)], columns


def _quoted(strings: pl.Series) -> pl.Series:
    return "'" + strings.str.replace_many(ESCAPES) + "'"


def _write(path: Path, attributes: list[str], rows: pl.Series) -> None:
    head = ["@relation moodbag", *(f"@attribute {attribute}" for attribute in attributes), "@data", ""]
    with replacing(Path(path)) as stream:
        stream.write("\n".join(head).encode())
        rows.to_frame().write_csv(stream, include_header=False, quote_style="never")
