import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from moodbag.corpus.schema import Schema
from moodbag.errors import MoodbagError
from moodbag.io import files
from moodbag.io.batches import batches

CLEAN = 'text,label\n"good, café",pos\nNA,neg\n007,neg\n'
ROWS = [("good, café", "pos"), ("NA", "neg"), ("007", "neg")]
FRAME = pl.DataFrame(ROWS, ["text", "label"], orient="row")


def pairs(path, **options):
    corpus, _ = Schema(**options).corpus(path)
    names = ["+".join(n for n, vote in zip(corpus.labels, row, strict=True) if vote) for row in corpus.votes]
    return list(zip(corpus.texts, names, strict=True))


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.jsonl", FRAME.write_ndjson())


def workbook(**sheets):
    def write(buffer):
        with xlsxwriter.Workbook(buffer) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    for position, cell in enumerate(row):
                        extra = (None, "#DIV/0!") if cell == "=1/0" else ()
                        sheet.write(number, position + 1, cell, *extra)

    return written(write)


SAME = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n Text ;LABEL;\ngood, café;pos;\n;;\nNA;Neg ;\n  \n007;neg;\n",
    "title.csv": "Survey, March\n\n" + CLEAN + "Total,3\n",
    "spaced.csv": 'text, label\n"good, café", "pos"\nNA, neg.\n007, neg',
    "joined.csv": 'label,text\npos,"good, café"\nlabel,text\nneg,NA\nneg,007\n#N/A,lost\nExported today\n',
    "excel (1)=é[a].txt": FRAME.write_csv(separator="\t"),
    "a.jsonl": FRAME.write_ndjson().replace('"text":"NA"', '"Text":"NA"') + "\n",
    "a.json": json.dumps(FRAME.to_dicts(), indent=1),
    "a.parquet": written(FRAME.write_parquet),
    "a.xlsx": workbook(notes=[["Read me"]], data=[["Survey"], [], ["Text", "Label"], *ROWS]),
    "fasttext.train": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "a.arff": "@relation r\n@attribute body string\n@attribute class {pos,neg}\n@data\n"
    + "".join(f"'{text}',{label}\n" for text, label in ROWS),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.jsonl.xz": lzma.compress(FRAME.write_ndjson().encode()),
    "a.jsonl.zst": pa.compress(FRAME.write_ndjson().encode(), "zstd", asbytes=True),
    "a.zip": written(zipped),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_rows(saved, name):
    path = saved(SAME[name], name)
    assert pairs(path) == ROWS
    if not name.endswith(".txt"):
        texts = [text for _, texts, _ in batches(path) for text in texts]
        assert [text for text in texts if text in FRAME["text"]] == FRAME["text"].to_list()


@given(
    st.lists(st.text('ab ,;\t"\né\x85', max_size=12).map(lambda text: f"x{text}"), min_size=1, max_size=8),
    st.sampled_from(",;|"),
    st.integers(12, 60),
)
def test_what_the_csv_module_writes_is_read_back_across_blocks(texts, mark, block):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=mark).writerows([("id", "text"), *enumerate(texts)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", block)
        read = batches(io.BytesIO(buffer.getvalue().encode()), format="csv")
        assert [text for _, batch, _ in read for text in batch] == texts


def test_an_unclosed_quotation_mark_swallows_no_rows(saved):
    path = saved('text\tlabel\n"open\ta\nhe is 6"\tb\n"two\nlines"\ta\n"so" good\tb\n"last\ta\n', "a.tsv")
    assert pairs(path) == [
        ('"open', "a"),
        ('he is 6"', "b"),
        ("two\nlines", "a"),
        ('"so" good', "b"),
        ('"last', "a"),
    ]


def test_the_twitter_papers_files(saved):
    line = "4;;2087;;Sat May 16 23:58:44 UTC 2009;;lyx;;someone;;Lyx is cool;; really\n"
    corpus, _ = Schema().corpus(saved(line + "0;;1;;;;NO_QUERY;;me;;bad\n", "test.data"))
    assert corpus.texts.to_list() == ["Lyx is cool;; really", "bad"]
    assert corpus.queries.to_list() == ["lyx", None] and corpus.labels == ("negative", "positive")
    paths = [saved("yes\n\na\x85b\n", "smiley.txt"), saved("no\n", "frowny.txt")]
    assert pairs(paths, label_map={"smiley": "pos"}) == [("yes", "pos"), ("a\x85b", "pos"), ("no", "frowny")]


def test_folders_and_patterns(saved, tmp_path):
    saved("two\nlines\n", "set/pos/1.txt"), saved("bad", "set/neg/1.txt"), saved(b"\xff", "set/neg/.DS_Store")
    assert pairs(tmp_path / "set") == [("bad", "neg"), ("two\nlines", "pos")]
    saved(CLEAN, "1.csv"), saved("LABEL;Text\nPOS;more\n", "2.csv")
    assert pairs(tmp_path / "*.csv") == [*ROWS, ("more", "pos")]


def test_labels_stay_strings(saved):
    labels = ["NA", "null", "None", "007", "7", "[removed]", "a, b=é"]
    path = saved("text,label\n" + "".join(f'x,"{label}"\n' for label in labels))
    assert [label for _, label in pairs(path)] == labels


def test_several_labels(saved):
    expected = [("a", "awe+joy"), ("b", "joy"), ("c", "")]
    assert pairs(saved('text,label\na,"joy, awe"\nb,joy\nc,[]\nd,\n'), label_separator=",") == expected
    assert pairs(saved("text,joy,awe\na,1,TRUE\nb,1.0,\nc,0,0\nd,,\n"), label=["joy", "awe"]) == expected
    lists = pl.DataFrame({"text": list("abcd"), "label": [["joy", "awe"], ["joy"], [], None]})
    assert pairs(saved(lists.write_ndjson(), "a.jsonl")) == expected
    assert pairs(saved(written(lists.write_parquet), "a.parquet")) == expected
    assert pairs(saved("__label__joy __label__awe a\n__label__joy b\n", "a.txt")) == expected[:2]


def test_votes(saved):
    path = saved('text,Sad,joy,awe\na,3.0,,1\nb,"1,200",2e0,1\nTotal,1203,2,2\n')
    corpus, notes = Schema(votes=["sad", "joy", "awe"], label_map={"awe": "joy"}).corpus(path)
    assert (corpus.labels, corpus.votes.tolist()) == (("joy", "sad"), [[1, 3], [3, 1200]])
    assert "totals" in notes[0]


def test_options_together(saved):
    path = saved(
        "title;body;stars;lang;w;n\nHi;nice #12;5.0;EN;1,5;2\n;bad;1;en;2;3\nx;meh;3;en;1;2\n"
        "x;gut;5;de;1;2\nx;y;;en;1;2\nx;few;5;en;1;0\n"
    )
    options = {"text": ["title", "body"], "label": "stars", "strip": r"#\d+", "weight": "w"}
    options |= {"filter": {"lang": "en", "n": ">=1"}, "label_map": {1: "neg", 3: None, 5: "pos"}}
    assert pairs(path, **options) == [("Hi nice", "pos"), ("bad", "neg")]
    corpus, notes = Schema(**options).corpus(path)
    assert corpus.weights.tolist() == [1.5, 2] and corpus.columns["lang"].to_list() == ["EN", "en"]
    assert "1 of 4 rows without a label" in notes[2]
    assert next(batches(path, **Schema(**options).fields()))[1][0] == "Hi nice"


@pytest.mark.parametrize(
    "spelled",
    [
        "2024-01-31 14:05:00",
        "2024-01-31T16:35:00+02:30",
        "2024-01-31T14:05:00.000Z",
        "31/01/2024 14:05",
        "1/31/24 2:05 PM",
        "31.01.2024, 14:05",
        "2024/01/31 14:05",
        "31-Jan-2024 14:05",
        "January 31st, 2024 2:05pm",
        "Wed Jan 31 06:05:00 PST 2024",
        "Wed Jan 31 14:05:00 +0000 2024",
        "Wed, 31 Jan 2024 09:05:00 -0500",
    ],
)
def test_dates(saved, spelled):
    corpus, _ = Schema(time="when").corpus(saved(f'text,label,when\na,x,"{spelled}"\nb,y,1970-01-02\n'))
    assert corpus.times.tolist() == [datetime(2024, 1, 31, 14, 5, tzinfo=UTC).timestamp(), 86400]


def test_ambiguous_dates_need_a_format(saved):
    path = saved("text,label,when\na,x,01/02/1970\nb,y,02/01/1970\n")
    with pytest.raises(MoodbagError, match=r"(?s)row 2.*day or the month first.*data.time_format=%m/%d/%Y"):
        pairs(path, time="when")
    assert Schema(time="when", time_format="%d/%m/%Y").corpus(path)[0].times.tolist() == [31 * 86400, 86400]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(MoodbagError, match=r"line [12], is not utf-8 text.*data.encoding"):
        pairs(path)
    assert pairs(path, encoding=encoding) == ROWS


VOTES = {"votes": ["a", "b"]}
BAD = [
    ("a.csv", "", {}, "is empty"),
    ("a.csv", "text,label\n", {}, "is empty"),
    (
        "a.csv",
        "body,stars\nlong text,1\n",
        {},
        "data.text=body",
    ),
    ("a.csv", "my body,label\nlong text,1\n", {}, "'data.text=\"my body\"'"),
    ("a.csv", "text,label,label\na,b,c\n", {}, 'several columns named "label"'),
    ("a.csv", "text,label\na,x\nb, c,y\n", {}, "row 3, has 3 cells for 2 columns"),
    ("a.csv", "text,label\na,\n", {}, "only rows without a label"),
    ("a.csv", "text,label\n,x\n,y\n", {}, "only empty texts"),
    ("a.csv", "text,label\na,x\nb,y\nc,x|y\n", {}, "data.label_separator"),
    ("a.csv", "text,a,b\nx,1,1\ny,1,-2\n", VOTES, 'row 3, column "b", holds "-2"'),
    ("a.csv", "text,a,b\nx,many,1\n", VOTES, 'holds "many"'),
    ("a.csv", "text,a,b\nx,1.000,1\n", VOTES, 'holds "1.000"'),
    ("a.csv", "text,a,b\nx,2,1\n", {"label": ["a", "b"]}, "data.votes"),
    (
        "a.xlsx",
        workbook(s=[["text", "a", "b"], ["x", "=1/0", 1]]),
        VOTES,
        'row 2, column "a", holds "#VALUE!"',
    ),
    ("a.xlsx", workbook(s=[["text", "label"]], t=[["text", "label"]]), {}, "data.sheet=s"),
    ("a.csv", "text,label\n" + "".join(f"x,id{n}\n" for n in range(30)), {}, "an id"),
    ("a.csv", "text,label\n" + "".join(f"x,${n % 40}.99\n" for n in range(400)), {}, "a price"),
    ("a.csv", "text,label\n" + "".join(f"x,id{n}\n" for n in range(5001)), {}, "limit is 5,000"),
    ("a.csv", "text,label\n" + "x" * 10_000_001 + ",a\n", {}, "row 2, is over the limit of 10 MB"),
    ("a.csv", "text,label,t\na,x,soon\n", {"time": "t"}, "not a date"),
    ("a.csv", CLEAN, {"strip": "("}, "not a usable pattern"),
    ("a.csv", CLEAN, {"encoding": "zip"}, "not an encoding"),
    ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], {}, "cannot be read"),
    ("a.csv.zst", b"not zstd", {}, "cannot be read"),
    ("a.jsonl", '{"text": "a"}\n{"text"\n', {}, "line 2, is not JSON"),
    ("a.parquet", CLEAN, {}, "cannot be read as Parquet"),
    ("a.arff", CLEAN, {}, "cannot be read as ARFF"),
]


@pytest.mark.parametrize(("name", "content", "options", "message"), BAD, ids=[case[3] for case in BAD])
def test_bad_files_name_the_cause(saved, name, content, options, message):
    with pytest.raises(MoodbagError) as raised:
        pairs(saved(content, name), **options)
    assert message in str(raised.value)


def test_rows_that_each_reopen_a_quotation_take_linear_time(saved):
    rows = pairs(saved("text\tlabel\n" + 'a"\t"b\n' * 50_000, "a.tsv"))
    assert rows == [('a"', '"b')] * 50_000


@pytest.mark.parametrize(
    "header", ["\ufefftext,label", '\ufeff"text","label"', "Text , LABEL ", "text,label,"]
)
def test_files_joined_end_to_end_gain_no_row(saved, header):
    assert pairs(saved(f"{header}\ngood,a\n{header}\nbad,b\n")) == [("good", "a"), ("bad", "b")]


def test_a_column_of_ids_is_refused_before_the_rest_is_read(saved, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 30_000)
    rows = (
        "text,label,kind\n" + "".join(f"x,id{n},log\n" for n in range(30_000)) + "good,a,post\nbad,b,post\n"
    )
    with pytest.raises(MoodbagError, match="limit is 5,000"):
        pairs(saved(rows.encode() + b"\xff"))
    assert pairs(saved(rows), filter={"kind": "post"}) == [("good", "a"), ("bad", "b")]


def test_a_spreadsheet_s_days_gain_no_time(saved):
    midnight, noon = datetime(2024, 1, 31), datetime(2024, 1, 31, 12)
    frame = pl.DataFrame({"text": ["a", "b"], "day": [midnight.date()] * 2, "at": [midnight, noon]})
    ((columns, _, _),) = batches(saved(written(frame.write_excel), "a.xlsx"))
    assert columns.row(0) == ("a", "2024-01-31", "2024-01-31 00:00:00")
