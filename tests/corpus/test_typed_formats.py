"""Parquet and ARFF as other programs write them."""

import json
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from moodbag.corpus.schema import Schema
from moodbag.io.batches import batches

ODD_COLUMNS = {
    "binary": (pa.array([b"\xff\x00"] * 2), "ff00"),
    "uuid": (pa.array([UUID(int=255).bytes] * 2, pa.uuid()), str(UUID(int=255))),
    "duration": (pa.array([timedelta(days=1)] * 2), "P1D"),
    "image": (pa.array([{"bytes": b"\xff", "path": "a"}] * 2), json.dumps({"bytes": "ff", "path": "a"})),
    "decimal": (pa.array([Decimal("1.5")] * 2, pa.decimal256(50, 1)), "1.5"),
    "zoned": (pa.array([0] * 2, pa.timestamp("us", "+05:30")), "1970-01-01 05:30:00+05:30"),
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_parquet_with_a_column_of_any_type(tmp_path, name):
    values, cell = ODD_COLUMNS[name]
    table = pa.table({"text": ["café".encode(), b"bad"], "label": ["x", "y"], name: values})
    pq.write_table(table, tmp_path / "a.parquet")
    corpus, _ = Schema().corpus(tmp_path / "a.parquet")
    assert corpus.texts.to_list() == ["café", "bad"] and corpus.columns[name].to_list() == [cell] * 2


def test_a_partitioned_folder_is_one_table(tmp_path):
    table = pa.table({"text": list("abc"), "lang": ["en", "en", None], "label": ["so so", "x/y", "so so"]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["lang", "label"])
    (tmp_path / "_SUCCESS").touch()
    corpus, _ = Schema().corpus(tmp_path)
    assert corpus.labels == ("so so", "x/y") and corpus.columns.sort("text").equals(pl.DataFrame(table))
    assert sorted(text for _, texts, _ in batches(tmp_path) for text in texts) == list("abc")


def test_partitions_of_other_formats(saved, tmp_path):
    saved("text\ngood\n", "set/label=x/part-0.csv"), saved('{"text": "bad"}\n', "set/label=y/part-0.json")
    assert Schema().corpus(tmp_path / "set")[0].columns.rows() == [("good", "x"), ("bad", "y")]


WEKA = r"""% a comment
@relation 'my posts'

@attribute 'posted at' date 'yyyy-MM-dd HH:mm:ss'
@ATTRIBUTE body STRING
@attribute seen DATE
@attribute @@class@@ {neg,pos}

@data
'2024-01-31 10:00:00','a\u001Eb \\u001E {3}',?,pos,{2}
% another
'2024-02-01 10:00:00','ends in {3}',?,neg
{0 '2024-02-02 10:00:00',1 sparse,3 pos}, {0.5}
"""


def test_arff_with_dates_weights_and_escapes(saved):
    corpus, _ = Schema(time="posted at").corpus(saved(WEKA, "a.arff"))
    assert corpus.texts.to_list() == ["a\x1eb \\u001E {3}", "ends in {3}", "sparse"]
    assert corpus.weights.tolist() == [2, 1, 0.5] and corpus.votes[:, 1].tolist() == [1, 0, 1]
    assert corpus.times[1] - corpus.times[0] == 86400
