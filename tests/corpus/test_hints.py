"""Exports as their tools write them: each is read at once or by the command in its error, and read right."""

import csv
import io
import json
import shlex

import polars as pl
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from moodbag.corpus.schema import Schema
from moodbag.errors import MoodbagError
from moodbag.io.batches import batches
from moodbag.io.hints import NeedsOptions, as_override

THINGS = ["bus", "lamp", "garden", "ticket", "soup", "hotel", "chair"]
MOODS = [("negative", "positive")[n % 2] for n in range(60)]
TEXTS = [
    f"The {THINGS[n % 7]} by the {THINGS[n % 5]} was{',' * (n % 3 == 0)} {('bland', 'superb')[n % 2]} on visit {n}"
    for n in range(60)
]
ROWS = list(zip(range(60), TEXTS, MOODS, strict=True))
RIGHT = list(zip(TEXTS, MOODS, strict=True))
BINARY = [(text, str(n % 2)) for n, text, _ in ROWS]
REPLY = "Thank you for writing to our team about visit {}. We read every message and will pass yours on."


def table(header, rows, mark=","):
    csv.writer(buffer := io.StringIO(), delimiter=mark).writerows([*header, *rows])
    return buffer.getvalue()


def labelled(labels):
    return table([("text", "label")], zip(TEXTS, labels, strict=False))


def lines(form, rows=ROWS):
    return "".join(form.format(n=n, text=text, mood=mood, bit=n % 2) + "\n" for n, text, mood in rows)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def task(n, text, *annotations):
    def result(choices):
        return [{"value": {"choices": choices}, "from_name": "sentiment", "type": "choices"}]

    return {
        "id": n,
        "annotations": [{"completed_by": 1 + n % 3, "result": result(choices)} for choices in annotations],
        "predictions": [{"result": result([MOODS[n // 3]])}],
        "data": {"text": text, "note": "lovely charming superb greeting"},
    }


def resolved(value):
    return OmegaConf.to_container(OmegaConf.create([value]), resolve=True)[0]


def followed(path, reading=0, **options):
    """The corpus, after at most one error, whose command is parsed as the shell and Hydra would."""
    try:
        return Schema(**options).corpus(path)[0]
    except NeedsOptions as error:
        commands = [line for line in error.advice(["moodbag"]).splitlines() if line.startswith("  moodbag ")]
        assert commands, error
        for override in OverridesParser.create().parse_overrides(shlex.split(commands[reading])[1:]):
            options[override.key_or_group.removeprefix("data.")] = resolved(override.value())
    return Schema(**options).corpus(path)[0]


def pairs(corpus):
    names = ["+".join(n for n, vote in zip(corpus.labels, row, strict=True) if vote) for row in corpus.votes]
    return list(zip(corpus.texts, names, strict=True))


SINGLE_LABELS = {
    "store.csv": table(
        [("annotator", "content", "replyContent", "sentiment")],
        [(1 + n // 2 % 3, text, REPLY.format(n), mood) for n, text, mood in ROWS],
    ),
    "nameless.csv": table(
        [("a", "b", "c", "d", "e")],
        [(f"2024-01-0{1 + n % 3}", REPLY.format(n), THINGS[n % 3], text, mood) for n, text, mood in ROWS],
    ),
    "airlines.csv": table(
        [("tweet_id", "airline_sentiment_gold", "airline_sentiment", "airline", "retweet_count", "tweet")],
        [(57030 + n, mood * (n < 6), mood, THINGS[n % 3], n % 2, text) for n, text, mood in ROWS],
    ),
    "quoting.csv": table([('Say "why",\nplease ${x} \\', "true")], RIGHT),
    "pandas.csv": table([("", "0", "1")], ROWS),
    "european.csv": table([("Bewertung", "Preis", "Urteil")], [(t, f"{n},5", m) for n, t, m in ROWS], ";"),
    "no_header.csv": table([], [(mood, text) for text, mood in RIGHT]),
    "first_row_unlabelled.csv": table([], [("", "no label on this\nlong line"), *((m, t) for t, m in RIGHT)]),
    "sorted_latin1.csv": table(
        [], sorted((mood, 146781 + n, f"Mon Apr 06 22:19:{n:02} PDT 2009", f"é{n}", text) for n, text, mood in ROWS)
    ).encode("cp1252").replace(b"\xe91,", b"\x8d1,"),
    "utf16.txt": table([("Review", "Liked")], RIGHT, "\t").encode("utf-16"),
    "header.txt": "review\tliked\n" + lines("{text}\t{mood}"),
    "tabs.txt": lines("{text}\t{mood}"),
    "commas.txt": table([], RIGHT),
    "trailing_tab.tsv": lines("{n}\t{mood}\t{text}\t"),
    "at.txt": lines("{text}@{mood}"),
    "at_with_header.csv": "sentence@feeling\n" + lines("{text}@{mood}"),
    "colons.txt": lines("{n} ::: {mood} ::: {text}"),
    "fasttext.csv": lines("__label__{mood} {text}"),
    "fasttext_comma.txt": lines("__label__{mood}, {text}"),
    "fasttext_comma.csv": lines("__label__{mood}, {text}"),
    "fasttext_spaced_comma.txt": lines("__label__{mood} , {text}"),
    "fasttext_quoted.csv": table([], [[f"__label__{mood} {text}"] for text, mood in RIGHT]),
    "qualtrics.csv": table(
        [("Q1", "Q2"), ("How was it?", "Tell us more"), ('{"ImportId":"QID1"}', '{"ImportId":"QID2_TEXT"}')],
        [(mood, text) for text, mood in RIGHT],
    ),
    "qualtrics_legacy.csv": table(
        [("V1", "V8", "Finished", "Q1", "Q2"), ("ResponseID", "StartDate", "Finished", "How was it?", "Why?")],
        [(f"R_{n}x", f"2024-01-31 10:{n:02}:00", 1, mood, text) for n, text, mood in ROWS],
    ),
    "surveymonkey.csv": table(
        [("Respondent ID", "How was your visit?", "Which apply?", "What else would you like us to know?")],
        [("", "Response", "Price", "Open-Ended Response")]
        + [(1140 + n, mood, "Price" * (n % 3 == 0), text) for n, text, mood in ROWS],
    ),
    "label_studio.json": json.dumps([*(task(n, text, [mood]) for n, text, mood in ROWS), task(0, "not done")]),
    "doccano.jsonl": json_lines({"text": text, "label": [mood], "Comments": []} for text, mood in RIGHT),
    "doccano_unfinished.jsonl": json_lines(
        {"data": text, "label": labels} for text, labels in [*((t, [m]) for t, m in RIGHT), ("not done", [])]
    ),
    "page.json": json.dumps(
        {"data": [{"id": n, "text": text, "mood": mood} for n, text, mood in ROWS], "meta": {"count": 60}}, indent=1
    ),
    "listings.jsonl": json_lines(
        {"data": {"children": [{"kind": "t1", "data": {"body": t, "flair": m}} for t, m in RIGHT[at : at + 30]]}}
        for at in (0, 30)
    ),
    "columns.json": json.dumps({"text": dict(enumerate(TEXTS)), "label": dict(enumerate(MOODS))}),
    "split.json": json.dumps({"columns": ["text", "label"], "index": list(range(60)), "data": RIGHT}),
    "offered.jsonl": json_lines({"text": t, "options": MOODS[:2], "accept": [m]} for t, m in RIGHT),
    "lists.json": json.dumps({"text": TEXTS, "label": MOODS}),
    "by_id.json": json.dumps({f"r{n}": {"review": text, "mood": mood} for n, text, mood in ROWS}),
    "objects.txt": json_lines({"body": text, "mood": mood} for text, mood in RIGHT),
    "text_in_cell.csv": table([("text", "label")], [(json.dumps({"body": t}), m) for t, m in RIGHT]),
    "in_cell.csv": table([("text", "label")], [(t, json.dumps({"name": m, "by": 3})) for t, m in RIGHT]),
}  # fmt: skip


@pytest.mark.parametrize("name", SINGLE_LABELS)
def test_a_file_is_read_by_the_second_command(saved, name):
    corpus = followed(saved(SINGLE_LABELS[name], name))
    assert corpus.kind == "label" and sorted(pairs(corpus)) == sorted(RIGHT)


def test_nested_parquet_has_the_same_names_as_json(tmp_path):
    pl.DataFrame([task(n, text, [mood]) for n, text, mood in ROWS]).write_parquet(tmp_path / "a.parquet")
    assert pairs(followed(tmp_path / "a.parquet", text="data")) == RIGHT
    named = Schema(text="data.text", label="annotations.0.result.value.choices")
    assert pairs(named.corpus(tmp_path / "a.parquet")[0]) == RIGHT


SETS = [["price"], ["staff"], ["price", "staff"], ["staff", "price"]] * 15
SEVERAL_LABELS = {
    **{f"joined{ord(mark)}.csv": labelled(map(mark.join, SETS)) for mark in "#,;|+/ "},
    "choices.csv": labelled(s[0] if len(s) == 1 else json.dumps({"choices": s}) for s in SETS),
    "tuples.csv": labelled(str(tuple(s)) for s in SETS),
    "numpy.csv": labelled(str(s).replace(",", "") for s in SETS),
    "columns.csv": table(
        [("ID", "Tweet", "unclear", "price", "staff")],
        [(f"2017-En-{n}", text, n == 3, *(int(x in SETS[n]) for x in ("price", "staff"))) for n, text, _ in ROWS],
    ),
    "fasttext.txt": "".join(f"__label__{','.join(s)} {text}\n" for text, s in zip(TEXTS, SETS, strict=True)),
    "fasttext_each.txt": "".join(f"__label__{',__label__'.join(s)} {t}\n" for t, s in zip(TEXTS, SETS, strict=True)),
    "label_studio.json": json.dumps([task(n, text, SETS[n]) for n, text, _ in ROWS]),
}  # fmt: skip


@pytest.mark.parametrize("name", SEVERAL_LABELS)
def test_combinations_are_no_classes(saved, name):
    corpus = followed(saved(SEVERAL_LABELS[name], name))
    assert corpus.kind == "labels"
    assert pairs(corpus) == [(text, "+".join(sorted(names))) for text, names in zip(TEXTS, SETS, strict=True)]


@pytest.mark.parametrize("cells", [["price#staff", "price", "food"], ["price,staff", "price,food"]])
def test_one_shared_part_shows_a_combination(saved, cells):
    assert followed(saved(labelled(cells * 30))).labels == ("food", "price", "staff")


def test_numbered_labels_with_commas_are_no_prices(saved):
    cells = [str(n % 30) for n in range(60)] + [f"{n},{n + 1}" for n in range(29)]
    corpus = followed(saved(table([], zip(TEXTS * 2, cells, strict=False), "\t"), "a.tsv"))
    assert (corpus.kind, len(corpus), len(corpus.labels)) == ("labels", 89, 30)


@pytest.mark.parametrize("header", [[], [["Reviews"]]])
def test_one_column_of_texts_is_not_split(saved, header):
    texts = [*TEXTS[:3], "fish &amp;chips; a|b", *TEXTS[3:], "one;two;three"]
    path = saved(table(header, zip(texts, strict=True)))
    with pytest.raises(NeedsOptions) as raised:
        next(batches(path))
    assert next(batches(path, **raised.value.readings[0].options))[1].to_list() == texts


def test_labels_that_never_occur_alone(saved):
    path = saved("".join(f"__label__{mood},{THINGS[n % 3]} {text}\n" for n, text, mood in ROWS), "a.txt")
    assert followed(path).labels == ("bus", "garden", "lamp", "negative", "positive")
    assert len(followed(path, 1).labels) == 6
    assert followed(path, 2).labels == ("__label__negative", "__label__positive")


@pytest.mark.parametrize(
    "names",
    [
        ["very good", "very bad", "quite good", "quite bad", "good", "bad"],
        ["Yes, surely", "Yes, maybe", "No, surely", "No, maybe"],
        ["Yes, often", "Yes, rarely", "Yes, never", "No, often", "No, rarely", "No, never"],
        ["very good, really", "good", "bad"],
        ["Sales", "Marketing", "Sales & Marketing"],
        ["+", "-", "+/-"],
        ["1,2", "1,5", "2,0", "2,5"],
        ["(0, 1)", "(1, 2)", "('quoted')"],
        ["C", "C#", "C++", "N/A"],
        ["1/5", "2/5", "3/5", "4/5", "5/5"],
    ],
)
def test_ordinary_classes_are_no_combinations(saved, names):
    path = saved(labelled(names * 30))
    assert Schema().corpus(path)[0].labels == tuple(sorted(names))


def test_empty_lists_have_two_readings(saved):
    records = ({"text": text, "label": [mood] * (n < 30)} for n, text, mood in ROWS)
    path = saved(json_lines(records), "a.jsonl")
    assert [(corpus.kind, len(corpus)) for corpus in (followed(path, 0), followed(path, 1))] == [
        ("label", 30),
        ("labels", 60),
    ]


def test_several_annotators_vote(saved):
    tasks = [task(n, text, [mood], [mood], ["positive"]) for n, text, mood in ROWS]
    corpus = followed(saved(json.dumps(tasks), "a.json"))
    assert corpus.kind == "votes" and corpus.votes[:2].tolist() == [[2, 1], [0, 3]]


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0.25, 0.75)])
def test_a_vector_s_labels_are_its_positions(saved, low, high):
    records = ({"text": text, "label": [low, high] if n % 2 else [high, low]} for n, text, _ in ROWS)
    corpus = followed(saved(json_lines(records), "a.jsonl"))
    assert corpus.labels == ("label.0", "label.1") and corpus.votes[1].tolist() == [low, high]


@pytest.mark.parametrize(
    ("low", "high", "votes"),
    [("0.2", "0.8", [0.2, 0.8]), ("0,2", "1.000", [0.2, 1]), ("20%", "80%", [0.2, 0.8]), ("0", "7", [0, 7])],
)
def test_shares_and_counts(saved, low, high, votes):
    rows = [(text, *((low, high) if n % 2 else (high, low))) for n, text, _ in ROWS]
    corpus = followed(saved(table([("text", "bad", "good")], rows)))
    assert (corpus.kind, corpus.labels, corpus.counted) == ("votes", ("bad", "good"), high == "7")
    assert corpus.votes[1].tolist() == pytest.approx(votes)


def test_tabbed_text_files_have_two_readings(saved, tmp_path):
    saved(lines("{text}\t{bit}", ROWS[:30]), "set/cafe_labelled.txt")
    saved(lines("{text}\t{bit}", ROWS[30:]), "set/shop_labelled.txt")
    pattern = tmp_path / "set/*_labelled.txt"
    assert pairs(followed(pattern, 0)) == BINARY
    assert pairs(followed(pattern, 1)) == pairs(Schema().corpus(tmp_path / "set")[0])
    assert pairs(followed(pattern, 1))[0] == (f"{TEXTS[0]}\t0", "cafe_labelled")


def test_one_tabbed_file_is_not_offered_as_a_single_class(saved):
    with pytest.raises(NeedsOptions) as raised:
        Schema().corpus(saved(lines("{text}\t{bit}"), "a.txt"))
    assert [reading.options for reading in raised.value.readings] == [{"columns": ["text", "label"]}]


def test_a_tabbed_file_after_a_plain_one_has_both_readings(saved):
    paths = [saved(lines("{text}"), "a.txt"), saved(lines("{text}\t{bit}"), "b.txt")]
    assert followed(paths, 1).labels == ("a", "b")


def test_prose_is_no_table(saved):
    posts = "@ann well, {text}; see http://a.b/c at 12:30"
    paths = [
        saved(lines(posts), "a.txt"),
        saved(lines("{text}", ROWS[:8]) + lines("{text}\t1", ROWS[8:]), "b.txt"),
    ]
    assert Schema().corpus(paths)[0].labels == ("a", "b")


@pytest.mark.parametrize("ending", [" ;)", "~", ";", " ^_^", ", says a{n}@b.com", " for 1,{n}00 a night out"])
def test_posts_that_end_alike_are_no_table(saved, ending):
    posts = lines("{text}" + ending)
    assert next(batches(saved(posts, "a.txt")))[1].to_list() == posts.splitlines()


@pytest.mark.parametrize("posts", [lines("{text}\t{text}") + "a\tb\tc\n", lines("好,喜欢{n}")])
def test_plain_text_is_offered_wherever_a_table_was_only_guessed(saved, posts):
    assert followed([saved(posts, "a.txt"), saved(posts, "b.txt")], -1).labels == ("a", "b")


def test_a_separator_inside_a_text_stays(saved):
    path = saved('write to a@b.c@positive\n"no" way@negative\n', "a.txt")
    corpus, _ = Schema(separator="@", columns=["text", "label"]).corpus(path)
    assert pairs(corpus) == [("write to a@b.c", "positive"), ('"no" way', "negative")]


@pytest.mark.parametrize(
    "header", [("Review", "Liked"), ("What did you think of us?", "Mood"), ("text", "label")]
)
def test_named_columns_replace_a_file_s_own_header(saved, header):
    path = saved(table([header], RIGHT))
    assert pairs(Schema(columns=["text", "label"]).corpus(path)[0]) == RIGHT
    assert next(batches(path, columns=["text", "label"]))[1].to_list() == TEXTS


@pytest.mark.parametrize(
    "first", [("Thanks", "positive"), ("The only one of its kind", "rare"), ("Meh", "3")]
)
def test_named_columns_keep_a_first_row_of_data(saved, first):
    assert pairs(Schema(columns=["text", "label"]).corpus(saved(table([first], RIGHT)))[0]) == [first, *RIGHT]


def test_a_row_with_some_objects_is_data(saved):
    rows = [(text, mood, *['{"k": 1}' * (n == 1)] * 3) for n, text, mood in ROWS]
    assert pairs(Schema().corpus(saved(table([("text", "label", *"abc")], rows)))[0]) == RIGHT


def test_a_first_row_with_gaps_is_data(saved):
    rows = [("", "first", "rare", 3), *((n, text, mood, n % 5) for n, text, mood in ROWS)]
    assert len(Schema().corpus(saved(table([("id", "text", "label", "stars")], rows)))[0]) == 61


@pytest.mark.parametrize(
    ("first", "second", "hours"),
    [("24-02-2015 11.35", "25-02-2015 12.35", 25), ("2/24/15 11.35.10 AM", "2/24/15 1.35.10 PM", 2)],
)
def test_a_date_s_error_gives_a_format_that_works(saved, first, second, hours):
    corpus = followed(saved(f"body,mood,when\na b c,x,{first}\nd e f,y,{second}\n"), time="when")
    assert corpus.times[1] - corpus.times[0] == hours * 3600


def test_the_message_shows_the_columns(saved):
    with pytest.raises(NeedsOptions) as raised:
        Schema().corpus(saved(SINGLE_LABELS["airlines.csv"]))
    typed = ["moodbag", "train", "data.text=old", "out=my run"]
    *_, columns, command = raised.value.advice(typed).split("\n\n")
    assert ["airline_sentiment_gold", "10%", "negative"] in map(str.split, columns.splitlines())
    assert command == "Run:\n  moodbag train 'out=my run' data.text=tweet data.label=airline_sentiment"


def test_no_column_is_suggested_where_none_fits(saved):
    spans = json_lines({"text": text, "label": [[4, 7, "THING"]], "batch": n % 2} for n, text, _ in ROWS)
    tokens = json_lines({"text": text.split(), "label": mood} for text, mood in RIGHT)
    unlabelled = table([("id", "text")], enumerate(TEXTS))
    for path in (saved(unlabelled), saved(spans, "spans.jsonl"), saved(tokens, "tokens.jsonl")):
        with pytest.raises(NeedsOptions) as raised:
            Schema().corpus(path)
        assert not raised.value.readings


def test_a_text_that_is_a_list_in_one_row_is_refused(saved):
    path = saved(
        json_lines([{"text": "a", "label": "x"}, {"text": ["b", {"bold": "c"}], "label": "y"}]), "a.jsonl"
    )
    with pytest.raises(MoodbagError, match="objects or lists"):
        Schema().corpus(path)


@given(st.text("ab1 .,'\"\\${}[]=:é@%", min_size=1, max_size=8) | st.sampled_from(["null", "1e3", "True"]))
def test_hydra_reads_a_hint_s_value_as_it_was(name):
    (override,) = OverridesParser.create().parse_overrides(as_override("text", [name, name]))
    assert resolved(override.value()) == [name, name]


CELLS = [
    "",
    "a b c d",
    "text",
    "label",
    "0",
    "1",
    "0.5",
    '"',
    '"a\nb"',
    "[]",
    '["x"]',
    '{"k": [1]}',
    "x#y",
    "é",
]
VALUES = st.recursive(
    st.sampled_from([None, 0, 1, 0.5, "", "a b c", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "label", "a.b", ""]), inner)
    ),
    max_leaves=8,
)


@given(
    st.tuples(
        st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=12), st.sampled_from(",\t@")
    ).map(lambda drawn: "\n".join(map(drawn[1].join, drawn[0])))
    | st.lists(VALUES, max_size=4).map(json_lines),
    st.sampled_from(["a.csv", "a.txt", "a.json"]),
)
def test_any_file_is_read_or_refused_with_a_message(tmp_path_factory, content, name):
    (path := tmp_path_factory.getbasetemp() / name).write_text(content, "utf-8")
    for read in (lambda: Schema().corpus(path), lambda: list(batches(path))):
        try:
            read()
        except MoodbagError as error:
            assert name in str(error)
