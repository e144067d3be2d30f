import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from moodbag import Classifier
from moodbag.commands import cli
from moodbag.reports.typesetting import latex, markdown
from moodbag.scoring.vader import Vader

STORED = Path(__file__).parents[1] / "fixtures/runs/0.1.0"


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory, posts):
    folder = tmp_path_factory.mktemp("sweeps")
    posts.write_csv(folder / "posts.csv")
    data = [
        "data=file",
        f"data.train={folder / 'posts.csv'}",
        "data.text=body",
        "features=unigram",
        "logger=none",
    ]
    for name, more in {"cv": ["cv=3", "model=majority,nb"], "split": ["model=nb"]}.items():
        assert not cli.main(["train", "-m", *data, "seed=0,1", *more, f"out={folder / name}"])
    return folder


@pytest.fixture
def compare(moodbag, capsys):
    """The table by system, and the notes."""

    def run(*arguments):
        notes = moodbag("compare", *arguments, "--out", "table.csv")
        return pl.read_csv("table.csv").rows_by_key("system", named=True, unique=True), notes

    return run


def recorded(run):
    return pl.read_csv(run / "predictions.csv", infer_schema=False)


def test_a_run_beside_a_file_in_another_order_and_spelling(compare, runs):
    test = recorded(runs["max_label"]).with_row_index()
    theirs = test.with_columns(
        answer=pl.when(pl.col("index") % 3 == 0).then(pl.lit("glad")).otherwise("predicted")
    )[5:]
    theirs.select(
        Text=pl.col("body").str.to_uppercase(), Label=pl.col("answer").str.to_titlecase()
    ).reverse().write_csv("b.csv")
    table, shown = compare(
        f"ours={runs['max_label']}", "b.csv", "--metric", "accuracy", "--differences", "rows.csv"
    )
    assert f"Left out 5 of {len(test)} rows, which b.csv does not answer" in shown
    for name, column in {"ours": "predicted", "b.csv": "answer"}.items():
        assert table[name]["rows"] == len(theirs)
        assert table[name]["macro_f1"] == pytest.approx(
            f1_score(theirs["truth"], theirs[column], average="macro")
        )
    a, b = (theirs[column] == theirs["truth"] for column in ("predicted", "answer"))
    assert table["b.csv"]["p_value"] == pytest.approx(
        stats.binomtest((a & ~b).sum(), (a ^ b).sum()).pvalue, abs=0.02
    )
    rows = pl.read_csv("rows.csv")
    assert set(rows["text"]) == set(theirs.filter(pl.col("answer") != pl.col("predicted"))["body"])
    assert ((rows["ours"] == rows["truth"]) | (rows["b.csv"] == rows["truth"])).is_sorted(descending=True)


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_a_run_equals_its_own_predictions(moodbag, compare, runs, task):
    run = runs[task]
    moodbag("predict", run, run.parent / "posts.csv", "--out", "all.csv")  # its column `label` is the truth
    table, _ = compare(run, "all.csv", run / "predictions.csv")
    expected = pl.read_json(run / "metrics.json")["test/macro_f1"].item()
    assert [row["macro_f1"] for row in table.values()] == pytest.approx([expected] * 3)


def test_no_system_is_scored_on_what_it_learned(moodbag, compare, runs, sweeps, posts):
    first, second = sweeps / "split/0_0", sweeps / "split/1_1"
    table, shown = compare(first, second)
    shared = len(recorded(first).join(recorded(second), "body"))
    assert [row["rows"] for row in table.values()] == [shared] * 2 and f"{second} learned from" in shown

    new = pl.DataFrame({"body": ["happy happy sky", "awful gloomy sky"], "label": ["glad", "sad"]})
    copies = posts.select("RT @ann: " + pl.col("body") + "!!", "label").rename({"literal": "body"})
    pl.concat([copies, new]).write_csv("more.csv")
    assert compare(first, "--truth", "more.csv")[0][str(first)]["rows"] == len(recorded(first)) + 2
    new.vstack(new.with_columns(pl.col("body") + " one")).vstack(
        new.with_columns(pl.col("body") + " two")
    ).write_csv("new.csv")
    moodbag(
        "train",
        "data=file",
        "data.train=new.csv",
        "data.text=body",
        "data.test_share=0.3",
        "data.extra_labels=[calm]",
        f"init={first}",
        "model=svm",
        "model.c=1",
        "out=next",
    )
    assert "They share no row" in moodbag("compare", second, "next", status=1)
    assert compare("next", "--truth", sweeps / "posts.csv")[0]["next"]["rows"] == len(recorded(first))


def test_a_sweep_is_compared_as_its_summary_ranks_it(compare, sweeps):
    table, _ = compare(sweeps / "cv")
    summary = pl.read_csv(sweeps / "cv/summary.csv")
    assert list(table) == ["model=nb", "model=majority"] and summary["rank"].to_list() == [1, 1, 2, 2]
    for (model,), runs in summary.group_by("model"):
        line = table[f"model={model}"]
        assert (line["accuracy"], line["accuracy_sd"]) == pytest.approx(
            (runs["test/accuracy"].mean(), runs["test/accuracy"].std())
        )
        assert [line["p_value"]] * 2 == pytest.approx(runs["p_value"].to_list())
    assert "Nadeau" in table["model=majority"]["test"] and table["model=majority"]["p_value"] < 0.01
    # The saved models know every row, so these can only be the folds' answers.
    assert compare(sweeps / "cv", "--truth", sweeps / "posts.csv")[0] == table


def test_a_sweep_meets_a_single_run_on_its_split(compare, sweeps):
    table, shown = compare(f"all={sweeps / 'split'}", f"one={sweeps / 'split/1_1'}")
    assert "other systems: 0." in shown and table["all"]["accuracy"] == table["one"]["accuracy"]


def test_only_keeps_some_runs_of_a_sweep(moodbag, compare, sweeps):
    whole, _ = compare(sweeps / "cv")
    assert compare(sweeps / "cv", "--only", "model=nb,other")[0]["model=nb"] == whole["model=nb"]
    (line,) = compare(sweeps / "cv", "--only", "model=nb", "--only", "seed=1")[0].values()
    figure = pl.read_csv(sweeps / "cv/summary.csv").filter(model="nb", seed=1)["test/accuracy"].item()
    assert (line["seeds"], line["accuracy"]) == (1, pytest.approx(figure))
    assert "It has: model=majority, model=nb" in moodbag("compare", sweeps / "cv", "--only", "nb", status=1)


def test_a_runs_labels_and_columns_are_read_back_as_they_were(moodbag, compare, posts):
    odd = {"glad": 'say "yes", or 5"', "sad": "=1+1"}
    posts.select(pl.col("label").replace(odd), **{'the"text': "body"}).write_csv("odd.csv")
    moodbag("train", "data=file", "data.train=odd.csv", "data.text='the\"text'", "model=nb", "out=odd")
    line, figures = compare("odd")[0]["odd"], pl.read_json("odd/metrics.json")
    assert line["rows"] == len(recorded(Path("odd")))
    assert line["macro_f1"] == pytest.approx(figures["test/macro_f1"].item())


def test_texts_learned_without_their_emoticons_are_not_scored_with_them(moodbag, compare, posts):
    faces = pl.when(label="glad").then(pl.lit(" :)")).otherwise(pl.lit(" :("))
    label = pl.when(label="glad").then(pl.lit("positive")).otherwise(pl.lit("negative"))
    rows = posts.select(text=pl.col("body") + faces, label=label)
    rows.write_csv("judged.csv")
    rows.drop("label").write_csv("raw.csv")
    moodbag("train", "data=emoticons", "data.train=raw.csv", "model=nb", "features=unigram", "out=faces")
    assert compare("faces", "--truth", "judged.csv")[0]["faces"]["rows"] == len(recorded(Path("faces")))


def test_the_first_of_two_stages_has_learned_its_texts_too(moodbag, compare, posts):
    other = posts.with_columns(pl.col("body") + " elsewhere")
    other.write_csv("first.csv")
    posts.write_csv("posts.csv")
    first = {"_target_": "moodbag.corpus.source.Source", "train": "first.csv", "text": "body"}
    moodbag(
        *["train", "data=file", "data.train=posts.csv", "data.text=body", "features=unigram", "out=two"],
        *["model=two_stage", "model.neutral=calm", "model.objective=calm"],
        "++model.first={" + ",".join(map(":".join, first.items())) + "}",
    )
    assert "which two learned from" in moodbag("compare", "two", "--truth", "first.csv", status=1)


def test_copies_of_a_text_are_paired_in_their_order(compare):
    Path("truth.csv").write_text("text,label\nfine,a\nfine,b\nfine,b\nother,a\n")
    Path("each.csv").write_text("text,label\nother,a\nfine,a\nfine,b\nfine,b\n")
    Path("once.csv").write_text("text,label\nfine,b\nother,c\n")
    table, shown = compare("each.csv", "once.csv", "--truth", "truth.csv")
    assert [(row["rows"], row["accuracy"]) for row in table.values()] == [(4, 1), (4, 0.5)]
    assert "once.csv: Its answers c are not among" in shown
    assert table["each.csv"]["accuracy_low"] is None and "there are no intervals" in shown
    assert (table["once.csv"]["f1_a"], table["once.csv"]["f1_b"]) == (0, 0.8)


def test_vader_gives_the_scores_of_nltk_with_its_own_lexicon():
    texts = [
        "VADER is smart, handsome, and funny.",
        "VADER is VERY SMART, handsome, and FUNNY!!!",
        "Today SUX!",
        ":) and :D",
        "Today kinda sux! But I'll get by, lol",
    ]
    assert Vader().compound(texts).tolist() == [0.8316, 0.9342, -0.5461, 0.7925, 0.5249]


def test_baselines_answer_in_the_labels_of_the_rows(moodbag, compare):
    rows = {
        "The zebra soup was wonderful": "POS",
        "The zebra soup was horrible": "NEG",
        "The zebra soup was cold": "NEG",
    }
    pl.DataFrame({"text": list(rows), "label": rows.values()}).write_csv("named.csv")
    table, shown = compare("vader", "sentiment", "--truth", "named.csv")
    assert (
        table["vader"]["accuracy"] == 1
        and table["sentiment"]["f1_POS"] > 0
        and "In place of neutral" in shown
    )
    Path("coded.csv").write_text(Path("named.csv").read_text().replace("POS", "4").replace("NEG", "0"))
    assert "--map" in moodbag("compare", "vader", "--truth", "coded.csv", status=1)
    assert (
        compare("vader", "--truth", "coded.csv", "--map", "0=negative,4=positive")[0]["vader"]["accuracy"]
        == 1
    )


def test_a_bare_model_file_is_marked(compare, runs, posts):
    Classifier.load(runs["max_label"]).save("bare.model")
    table, shown = compare(runs["max_label"], "bare.model")
    assert "bare.model: Not all the texts that it learned from are known" in shown
    assert table["bare.model"]["difference"] == 0


@pytest.mark.parametrize("run", sorted(path.parent.name for path in STORED.glob("*/run.json")))
def test_runs_of_the_first_release(compare, run):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    line, shown = (result := compare(run))[0][run], result[1]
    left_out = int(found[1]) if (found := re.search(r"Left out (\d+) of", shown)) else 0
    assert line["rows"] + left_out == len(recorded(Path(run)))
    if not left_out:
        assert line["macro_f1"] == pytest.approx(pl.read_json(f"{run}/metrics.json")["test/macro_f1"].item())


def test_an_old_runs_training_rows_are_found_in_its_data(compare):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    assert compare("plain", "--truth", "posts.csv")[0]["plain"]["rows"] <= len(recorded(Path("plain")))
    assert "Not all the texts" not in compare("plain")[1]
    Path("posts.csv").write_text("".join(Path("posts.csv").read_text().splitlines(True)[:-5]))
    assert "Not all the texts that it learned from are known" in compare("plain")[1]


def test_what_cannot_be_compared(moodbag, runs):
    run = runs["max_label"]
    Path("b.csv").write_text("text,guess\nx,glad\n")
    for arguments, message in [
        ([run, runs["presence"]], "one task at a time"),
        (["vader"], "--truth"),
        ([run, "vader"], "--map"),
        ([run, "typo"], "There is no typo"),
        ([run, "b.csv"], "--predicted"),
        ([run, "b.csv", "--predicted", "guess"], "They share no row"),
        ([run, "b.csv", "--out", "b.csv"], "also the input"),
        ([run, "--differences", run / "predictions.csv"], "a file of the model"),
        ([run, "--out", "table.docx"], "names no format"),
    ]:
        assert message in moodbag("compare", *arguments, status=1)


def test_cells_stay_text(moodbag):
    labels = ["=1+1", "a|b <i>*c*", "50% & $x_1^{2}$ #\\ é 😀"]
    pl.DataFrame({"text": list("xyz"), "label": labels}).write_csv("@a.csv")
    written = {
        kind: moodbag("compare", "@a.csv", "--truth", "@a.csv", "--format", kind)
        for kind in ("csv", "markdown", "latex")
    }
    assert pl.read_csv(io.StringIO(written["csv"])).row(0)[:4] == ("'@a.csv", 1, 3, 1)
    assert len({line.count("|") for line in written["markdown"].splitlines()[:3]}) == 1
    assert "a&#124;b &#60;i&#62;&#42;c&#42;" in written["markdown"]
    assert r"50\% \& \$x\_1\textasciicircum{}\{2\}\$ \#\textbackslash{} \'{e} {\ifdefined" in written["latex"]
    assert "\x1b" not in latex([[["a\x1b\nb"]]], "") + markdown([[["a\x1b\nb"]]], "")


def test_it_starts_without_the_libraries_of_training(runs):
    code = "import sys; from moodbag.commands.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "compare", runs["max_label"]], capture_output=True, text=True
    )
    assert "polars" in (loaded := set(done.stdout.split())) and not loaded & {"torch", "hydra", "nltk"}
