import csv
import io
import os
import subprocess
import sys
from types import SimpleNamespace

import arff
import numpy as np
import polars as pl
import pytest

from moodbag.corpus.arff import write_matrix, write_texts
from moodbag.corpus.columns import corpus_from
from moodbag.corpus.schema import Schema
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.io import files
from moodbag.io.batches import batches
from moodbag.io.writers import write


def texts(source, **options):
    return [text for _, batch, _ in batches(source, **options) for text in batch]


def test_a_row_comes_out_for_each_that_goes_in(saved):
    assert texts(io.BytesIO(b'text\n\n"a, b\r\nlast'), text=["title", "body"]) == [
        "text",
        "",
        '"a, b',
        "last",
    ]
    assert texts(saved('text\nhello, world\n\n"a, b"\n')) == ["hello, world", "", "a, b"]
    frame, batch, _ = next(batches(saved('{"text": "a\\ud83d"}\n\n{"id": 7}\n', "a.jsonl")))
    assert batch.to_list() == ["a\ufffd", "", ""] and frame["id"].to_list() == [None, None, "7"]
    with pytest.raises(MoodbagError, match="--text body"):
        texts(saved("id,body\n1,words\n"))


@pytest.mark.parametrize("platform", [sys.platform, "win32"])
def test_a_pipe_is_answered_while_it_is_open(monkeypatch, platform):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform=platform))
    out, into = os.pipe()
    with os.fdopen(out, "rb") as reader, os.fdopen(into, "wb", buffering=0) as writer:
        writer.write(b"first\n")
        assert next(batches(reader))[1].to_list() == ["first"]


def test_reading_imports_nothing_heavy():
    code = "import sys, moodbag.io.batches, moodbag.io.writers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "pyarrow", "pooch", "torch", "hydra"} & set(loaded.split())


def test_formulas_stay_text_and_numbers_stay_numbers():
    cells = ["=1+1", "@a", "-3", "+1.5e3", "-2+3", " =x", "\tx", "a=b"]
    write(pl.DataFrame({"=h": cells, "n": [-1] * 8}), stream := io.BytesIO())
    first, second = zip(*csv.reader(io.StringIO(stream.getvalue().decode())), strict=True)
    assert first == ("'=h", "'=1+1", "'@a", "-3", "+1.5e3", "'-2+3", "' =x", "'\tx", "a=b")
    assert set(second) == {"n", "-1"}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_batches_are_written_whole_or_not_at_all(tmp_path, suffix):
    path, frame = tmp_path / f"out.{suffix}", pl.DataFrame({"text": ['a\n"b"', "é"], "p": [0.5, 1.0]})
    write([frame, frame], path)
    if suffix != "jsonl":
        with pytest.raises(MoodbagError, match="cannot follow"):
            write([frame, frame.drop("p")], path)
    with pytest.raises(ZeroDivisionError):
        write((frame.head(1 // n) for n in (1, 0)), path)
    assert texts(path) == frame["text"].to_list() * 2 and list(tmp_path.iterdir()) == [path]


def test_arff_texts_read_back(tmp_path):
    corpus, _ = corpus_from(['it\'s "50%"\n\\n, {é}', "?", ""], ["a b", "c,d", "c,d"])
    write_texts(tmp_path / "a.arff", corpus, Task())
    back, _ = Schema().corpus(tmp_path / "a.arff")
    assert back.texts.to_list() == corpus.texts.to_list() and back.labels == corpus.labels
    assert (back.votes == corpus.votes).all()


@pytest.mark.parametrize(
    ("labels", "ends"), [(["x", "y"], [["x"], ["y"]]), ([["x", "y"], ["y"]], [["1", "1"], ["0", "1"]])]
)
def test_sparse_arff(tmp_path, labels, ends):
    matrix = np.array([0, 3, 3]), np.array([2, 0, 2]), np.array([1.0, 0.5, 2.0], np.float32)
    write_matrix(
        tmp_path / "a.arff", *matrix, ["so good", "x", "class"], corpus_from(["a", "b"], labels)[0], Task()
    )
    table = arff.loads((tmp_path / "a.arff").read_text())
    assert table["data"] == [[0.5, 0, 3, *ends[0]], [0, 0, 0, *ends[1]]]
    assert table["attributes"][0] == ("so good", "NUMERIC")
