"""`analyze`, from Python and as a command."""

import io
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from moodbag import Classifier, MoodbagError, analyze
from moodbag.commands import cli

COLUMNS = ["by", "group", "period", "label", "rows", "share", "low", "high"]


def cells(analysis, **wanted):
    wanted = dict.fromkeys(["by", "group", "period"]) | wanted
    return analysis.shares.filter(pl.col(key).eq_missing(value) for key, value in wanted.items())


@pytest.fixture
def moodbag(tmp_path, monkeypatch, capsys, reviews):
    """Runs a command in a folder with reviews.csv, and gives all that it prints."""
    monkeypatch.chdir(tmp_path)
    reviews.write_csv("reviews.csv")

    def run(*arguments, status=0):
        try:
            code = cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run


def test_without_truth_the_shares_count_the_answers_and_have_no_interval(moodbag, saved, reviews):
    printed = moodbag("analyze", saved, "reviews.csv", "--by", "shop", "--time", "date", "--out", "new/out")
    shares = pl.read_csv("new/out/shares.csv")
    assert shares.columns == COLUMNS and not shares["low"].count() and not shares["high"].count()
    assert len(shares) == 3 * (1 + 12) * (1 + 3)
    for _, group, period, label, rows, share, *_ in shares.rows():
        part = reviews.filter(
            pl.col("shop").str.starts_with(group or ""), pl.col("date").str.starts_with(period or "")
        )
        assert (rows, share) == (len(part), pytest.approx((part["said"] == label).mean(), abs=1e-6))
    command = f"moodbag label reviews.csv --sample 200 --run {saved}"
    page = Path("new/out/analysis.html").read_text("utf-8")
    assert command in printed and command in page
    assert "the model's answers" in page and "95% interval:" not in page


def test_truth_corrects_a_biased_model(model, reviews):
    sample = reviews.head(300)
    found = analyze(model, reviews, by="shop", time="date", truth=sample["text", "label"])
    true, said = ((reviews[column] == "negative").mean() for column in ("label", "said"))
    [(*_, low, high)] = cells(found, label="negative").rows()
    assert said < low < true < high and not found.warnings
    assert cells(found)["share"].sum() == pytest.approx(1, abs=1e-5)

    few = sample.filter(shop="c")["label"] == "negative"
    exact = stats.binomtest(few.sum(), len(few)).proportion_ci()
    [row] = cells(found, by="shop", group="c", label="negative").rows()
    assert row[-3:] == pytest.approx((few.mean(), *exact), abs=1e-6)
    unlabelled = found.shares.filter(pl.col("share").is_null())
    assert len(unlabelled) and not unlabelled["low"].count()


def test_only_real_differences_are_told(model, reviews):
    found = analyze(model, reviews, by="shop", time="date").differences
    assert found[0].startswith("b (shop), from 2024-07 on: ") and "more negative" in found[0]
    assert any(line.startswith("b (shop): ") for line in found)
    assert not any(line.startswith(("a (shop),", "c (shop),")) for line in found)
    alarms = 0
    for seed in range(20):
        shuffled = reviews.head(600).with_columns(pl.col("shop", "date").shuffle(seed))
        alarms += bool(analyze(model, shuffled, by="shop", time="date").differences)
    assert alarms <= 2


def test_a_single_bad_period_is_found(model):
    days = [f"2024-03-{day:02}" for day in range(1, 11) for _ in range(60)]
    texts = ["awful" if day == "2024-03-04" or row % 10 == 0 else "great" for row, day in enumerate(days)]
    [found] = analyze(model, {"text": texts, "day": days}, time="day").differences
    assert found.startswith("All texts, in 2024-03-04: ") and "100.0% against 10.0% at other times" in found


def test_files_frames_and_lists_give_the_same(model, reviews, tmp_path):
    reviews, truth = reviews.head(400), reviews.head(100)["text", "label"]
    expected = analyze(model, reviews, by="shop", time="date", truth=truth)
    typed = reviews.with_columns(pl.col("date").str.to_date())
    typed.write_parquet(tmp_path / "rows.parquet")
    truth.write_ndjson(tmp_path / "truth.jsonl")
    untidy = reviews.with_columns(
        shop=pl.when(pl.int_range(pl.len()) % 9 == 0)
        .then(" " + pl.col("shop").str.to_uppercase())
        .otherwise("shop"),
        date=pl.col("date") + "T01:30:00+01:00",
    ).vstack(reviews.head(2).with_columns(text=pl.lit(" ")))
    untidy.rename({"shop": "Shop"}).write_csv(tmp_path / "untidy.csv", separator=";", include_bom=True)
    for data, labelled in [
        (tmp_path / "rows.parquet", tmp_path / "truth.jsonl"),
        (tmp_path / "untidy.csv", truth.with_columns(pl.col("label").str.to_titlecase())),
        (typed.to_pandas(), truth.to_pandas()),
        (reviews.to_dict(as_series=False), truth.with_columns(pl.col("text").str.to_uppercase())),
    ]:
        found = analyze(model, data, by=["shop"], time="date", truth=labelled)
        assert_frame_equal(found.shares, expected.shares)
        assert_frame_equal(found.phrases, expected.phrases)
    assert_frame_equal(analyze(model, reviews["text"].to_list(), truth=truth).shares, cells(expected))


def test_a_repeated_text_counts_for_the_group_that_the_sample_names(model):
    rows = pl.DataFrame({"text": ["great"] * 200, "shop": ["a", "b"] * 100})
    truth = rows.head(20).with_columns(label=pl.col("shop").replace({"a": "positive", "b": "negative"}))
    found = analyze(model, rows, by="shop", truth=truth)
    assert found.labelled == 20
    assert cells(found, by="shop", group="a")["share"].to_list() == [0, 0, 1]
    assert analyze(model, rows, by="shop", truth=truth["text", "label"]).labelled == 20


def test_skipped_rows_and_a_chosen_sample_are_told(model, reviews):
    skipped = reviews.head(50).with_columns(pl.col("label").replace("neutral", None))
    assert "no label" in analyze(model, reviews, truth=skipped).warnings[0]
    one_skipped = analyze(
        model, reviews, truth=pl.concat([reviews[50:99], skipped.filter(pl.col("label").is_null())[:1]])
    )
    assert "1 of the sample's 50 rows" in one_skipped.notes[0] and not one_skipped.warnings
    assert "random" in analyze(model, reviews, truth=reviews.filter(said="neutral").head(60)).warnings[0]


@pytest.mark.parametrize(
    "chosen", [pl.col("shop") == "a", pl.col("date") < "2024-07", pl.col("date") > "2024-07"]
)
def test_a_sample_of_one_group_or_season_is_told(model, reviews, chosen):
    rows = reviews.filter(pl.col("shop") != "b")  # whose texts are alike in all groups and months
    assert not analyze(model, rows, by="shop", time="date", truth=rows.head(400)).warnings
    found = analyze(model, rows, by="shop", time="date", truth=rows.filter(chosen).head(400))
    assert "random" in found.warnings[0]


def test_presence_and_votes(reviews):
    texts, has = (
        reviews["text"][:600],
        reviews[:600].select(sour=pl.col("said") == "negative", b=pl.col("shop") == "b"),
    )
    presence = Classifier("sigmoid", "unigram", c=1, calibrate=False).fit(texts, has.cast(int))
    assert cells(analyze(presence, texts))["share"].to_list() == pytest.approx(
        presence.predict(texts).mean(0)[::-1], abs=1e-6
    )
    sets = [[name for name, marked in row.items() if marked] for row in has.to_dicts()]
    for labels in (sets, list(map(",".join, sets))):
        found = analyze(presence, texts, truth={"text": texts, "label": labels})
        assert cells(found)["share"].to_list() == pytest.approx(
            [has["b"].mean(), has["sour"].mean()], abs=1e-6
        )
    votes = Classifier("best", "unigram", c=1).fit(texts, has.cast(int).select(pl.all() * 3 + 1))
    assert cells(analyze(votes, texts), label="sour")["share"][0] == pytest.approx(
        (votes.predict(texts) == "sour").mean(), abs=1e-6
    )
    assert "not of the votes" in analyze(votes, texts).html() and not analyze(presence, texts).notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "town"}, r'no column "town".*--by'),
        ({"time": "dates"}, "--time date"),
        ({"time": "shop"}, "is not a date"),
        ({"time": "date", "period": "minute"}, "limit is 1,000"),
        ({"time": "date", "period": "fortnight"}, "--period=fortnight .* Use one of: minute"),
        ({"period": "day"}, "Name it with --time"),
        ({"truth": {"text": ["unheard of"], "label": ["neutral"]}}, '1 of the 1 texts .* "unheard of"'),
        ({"truth": {"text": ["a"], "label": ["meh"]}}, '"meh", which the model lacks'),
        ({"truth": {"text": ["a"], "label": [["neutral", "positive"]]}}, "exactly one"),
        ({"truth": {"text": ["a"], "label": [None]}}, "no labelled row"),
        ({"truth": {"text": ["a"], "stars": [1]}}, 'no column "label"'),
        ({"truth": "nowhere.csv"}, "There is no file nowhere.csv"),
    ],
)
def test_bad_input(model, reviews, options, message):
    with pytest.raises(MoodbagError, match=f"(?s){message}"):
        analyze(model, reviews, **options)


def test_ids_blank_texts_and_an_unfitted_model_are_refused(model):
    with pytest.raises(MoodbagError, match="limit is 5,000 groups"):
        analyze(model, {"text": ["a"] * 5001, "id": range(5001)}, by="id")
    with pytest.raises(MoodbagError, match="holds no texts"):
        analyze(model, ["", None])
    with pytest.raises(MoodbagError, match="not fitted"):
        analyze(Classifier(), ["a"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["RUN", "body.csv"],
        ["RUN", "latin.csv"],
        ["RUN", "absent.csv"],
        ["body.csv", "RUN"],
        ["absent", "body.csv"],
    ],
)
def test_the_messages_are_those_of_predict(moodbag, saved, reviews, tmp_path, arguments):
    reviews.rename({"text": "body"}).write_csv("body.csv")
    (tmp_path / "latin.csv").write_bytes("text\ncafé au lait\n".encode("latin-1"))
    arguments = [saved if word == "RUN" else word for word in arguments] + ["--out", "out"]
    expected = moodbag("predict", *arguments, status=1).replace("moodbag predict", "moodbag analyze")
    assert moodbag("analyze", *arguments, status=1) == expected
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("inputs", [["shares.csv"], ["reviews.csv", "--truth", "shares.csv"], ["sha*.csv"]])
def test_no_output_replaces_an_input(moodbag, saved, reviews, inputs):
    reviews.write_csv("shares.csv")
    assert "also the input" in moodbag("analyze", saved, *inputs, "--out", ".", status=1)
    assert "is a file" in moodbag("analyze", saved, *inputs, "--out", "reviews.csv", status=1)
    with pytest.raises(MoodbagError, match="also the input"):
        analyze(saved, inputs[0], truth=inputs[2] if inputs[1:] else None).save(".")
    assert_frame_equal(pl.read_csv("shares.csv"), reviews)


def test_a_sample_that_the_model_learned_from_is_refused(moodbag, reviews):
    reviews.head(200).write_csv("learned.csv")
    reviews.sample(200, seed=0).write_csv("fresh.csv")  # it shares some rows by chance
    moodbag("train", "data=file", "data.train=learned.csv", "model=nb", "features=unigram", "out=run")
    command = ["analyze", "run", "reviews.csv", "--out", "out", "--truth"]
    assert "has learned from" in moodbag(*command, "learned.csv", status=1)
    assert "Corrected by 200 labels" in moodbag(*command, "fresh.csv")


def test_standard_input_and_a_target(moodbag, saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"great lovely awful\n")))
    assert "negative 100.0%" in moodbag("analyze", saved, "-", "--target", "great lovely", "--out", "out")


def test_names_stay_text_in_the_tables(model, tmp_path):
    rows = {"text": ["=great", "awful"] * 20, "@by": ["=1+1", ""] * 20}
    analyze(model, rows, by="@by").save(tmp_path)
    shares, phrases = pl.read_csv(tmp_path / "shares.csv"), pl.read_csv(tmp_path / "phrases.csv")
    assert {*shares["by", "group"].drop_nulls().rows()} == {("'@by", "'=1+1"), ("'@by", "(empty)")}
    assert "'=great" in phrases["quote"]


def test_it_imports_nothing_that_training_needs(saved, reviews, tmp_path):
    reviews.write_csv(file := tmp_path / "rows.csv")
    options = ["--by", "shop", "--time", "date", "--truth", file, "--out", tmp_path]
    command = [sys.executable, "-X", "importtime", "-m", "moodbag", "analyze", saved, file, *options]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines}
    assert "numba" in modules and not modules & {"torch", "lightning", "hydra", "nltk", "fastapi", "pandas"}
