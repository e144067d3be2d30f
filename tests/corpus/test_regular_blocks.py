import csv
import io
from unittest.mock import patch

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from moodbag.errors import MoodbagError
from moodbag.io import delimited
from moodbag.io.files import Layout

CELLS = st.text('ab ,;\t|"#\\\ufeff\0é\x85', max_size=4)


def read(lines, many):
    with patch.object(delimited, "MANY_LINES", many):
        return pl.concat(
            chunk.frame for chunk in delimited.read(iter([lines]), "a.csv", ["text", "label"], Layout())
        )


@given(st.lists(st.tuples(CELLS, CELLS).map(",".join), min_size=1, max_size=3), st.integers(0, 3))
def test_carelessly_written_lines_among_regular_ones_are_read_as_the_standard_parser_does(careless, gap):
    lines = ["text,label", *["a,b"] * 12, *(line for odd in careless for line in [odd, *["c,d"] * gap])]

    def outcome(many):
        try:
            return read(lines.copy(), many).rows()
        except MoodbagError as error:
            return str(error)

    assert outcome(1) == outcome(10**9)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t|"), st.booleans())
def test_polars_reads_regular_blocks_as_the_standard_parser_does(rows, mark, quote_all):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=mark, lineterminator="\n", quoting=int(quote_all))
    writer.writerows([("text", "label"), *rows])
    lines = out.getvalue().split("\n")[:-1]
    assert read(lines.copy(), 1).rows() == read(lines.copy(), 10**9).rows()
    assert not quote_all or delimited._regular(lines * 1000, mark, ["text", "label"]) is not None
