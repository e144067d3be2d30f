import html
import json
import re
import shlex
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
from PIL import Image
from sklearn.metrics import accuracy_score, f1_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG, parse_session_start_info_plugin_data

from moodbag.evaluation.metrics import FIGURES
from moodbag.features.topics.lda import Lda
from moodbag.reports.board import CELL, MARGIN
from moodbag.runs.folders import RUN_FILES
from moodbag.scoring.predictor import Predictor

ROOT = Path(__file__).parents[2]


def test_the_run_folder(shell):
    shown = shell.train("model=svm", "arff=true").out
    (run,) = Path("runs").iterdir()
    assert sorted(path.name for path in shell.folder.iterdir()) == ["posts.csv", "runs"]
    assert {path.name for path in run.iterdir()} == set(RUN_FILES) - {
        "lexicon.dic",
        "noisy_labels.csv",
        "effects.csv",
        "effects.svg",
        "by.csv",
        "csv_logs",
        "mlruns",
    }

    metrics = shell.metrics(run)
    parts = ("train", "val", "test", "baseline", "constant")
    assert list(metrics) == [f"{part}/{name}" for part in parts for name in FIGURES]
    assert metrics["test/accuracy"] > 0.7 > 0.45 > metrics["baseline/accuracy"]
    assert f"{100 * metrics['test/accuracy']:.1f}" in shown and "train-test gap" in shown

    rows = pl.read_csv(run / "predictions.csv", infer_schema=False)
    assert rows.select("id", "text", "label").join(shell.posts(), ["id", "text", "label"]).height == len(rows)
    assert metrics["test/accuracy"] == pytest.approx(accuracy_score(rows["label"], rows["predicted"]))
    assert metrics["test/macro_f1"] == pytest.approx(
        f1_score(rows["label"], rows["predicted"], average="macro")
    )
    model = Predictor.load(run)
    answers = model.decide(model.margins(rows["text"])).argmax(axis=1)
    assert [model.labels[answer] for answer in answers] == rows["predicted"].to_list()
    assert model.inputs["text"] == ["text"]

    mistakes = pl.read_csv(run / "mistakes.csv")
    assert len(mistakes) == (rows["correct"] == "false").sum()
    assert mistakes["confidence"].is_sorted(descending=True)
    assert mistakes["causes"][0].split(":")[0].split(" →")[0] in mistakes["text"][0].split()
    sad = pl.read_csv(run / "top_features.csv").filter(label="sad").head(2)
    assert set(sad["feature"]) <= {"awful", "gloomy", "miserable", "grieving"}
    assert sad["feature"][0] in sad["example"][0]
    assert "sad" in shell.posts().filter(text=sad["example"][0])["label"]
    assert len((run / "test.arff").read_text().split("@data\n")[1].splitlines()) == len(rows)

    events = EventAccumulator(str(run / "tensorboard")).Reload()
    assert events.Tags()["images"] == ["test/confusion_matrix"]
    assert events.Scalars("final/test/accuracy")[0].value == pytest.approx(metrics["test/accuracy"])
    assert any("loss" in tag for tag in events.Tags()["scalars"])
    started = parse_session_start_info_plugin_data(
        events.PluginTagToContent("hparams")[SESSION_START_INFO_TAG]
    )
    assert started.hparams["model"].string_value == "svm"


def test_the_reports_command_trains_the_same_model(shell):
    Path("posts.csv").rename("données (1), a=b.csv")
    shell.train("data.train=données (1), a=b.csv", "seed=3", "out=my run=é")
    command = re.search("<pre>(.*)</pre>", Path("my run=é/report.html").read_text("utf-8"))[1]
    shell.run(*shlex.split(html.unescape(command)), "out=again")
    assert Path("again/predictions.csv").read_bytes() == Path("my run=é/predictions.csv").read_bytes()


def test_users_text_stays_text(shell):
    label = "=1+1 [/b] <i>é</i> \x1b[2J"
    shell.posts().with_columns(
        pl.col("label").replace("sad", label), text="=SUM(A1) <script>x()</script> " + pl.col("text"), truth=1
    ).write_csv("posts.csv")
    shown = shell.train("out=run").out
    assert "[/b] <i>é</i>" in shown and "\x1b[2J" not in shown
    page = Path("run/report.html").read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "&lt;i&gt;é" in page
    assert not re.search('(src|href)="(?!data:)', page)
    for name in ("predictions.csv", "mistakes.csv", "top_features.csv"):
        cells = pl.read_csv(Path("run", name), infer_schema=False)
        assert not any(column.str.starts_with("=").any() for column in cells)
    assert {"truth", "moodbag_truth"} <= set(pl.read_csv("run/predictions.csv").columns)


def test_presence(shell):
    votes = {
        mood: pl.col("text").str.count_matches(words)
        for mood, words in [("up", "happy|great"), ("on", "day")]
    }
    shell.posts().with_columns(**votes).write_csv("posts.csv")
    shell.train("data.votes=[up,on]", "task=presence", "model=svm", "out=run")
    rows = pl.read_csv("run/predictions.csv")
    assert set(rows["truth"]) == {"on", "up", "on,up"}
    assert shell.metrics("run")["test/macro_f1"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["model=svn"], "model=svn is not an option. Use one of: "),
        (["data.txt=body"], "Did you mean data.text?"),
        (["model=1"], "such as model=svm"),
        (["sed=1"], "Did you mean seed?"),
        (["model=nb,svm"], "-m"),
        (["data.train=missing.csv"], "missing.csv"),
        (["data.text=body"], 'no column "body"'),
        (["data.text=${nothing}"], "nothing"),
        (["metric=f2"], "macro_f1"),
        (["cv=1"], "cv=10"),
        (["seed=x"], "seed=x"),
        (["arff=maybe"], "arff=maybe is not an option"),
        (["model=sigmoid", "task=max_label"], "task=presence"),
        (["out=posts.csv"], "is a file"),
        (["out=posts.csv/run"], "posts.csv"),
        (["~seed"], "seed"),
        (["-m", "seed=0,1", "data.train=missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(shell, arguments, said):
    before = shell.files()
    error = shell.train(*arguments, status=1).err
    assert error.count("Error: ") == 1 and said in error.split("Error: ")[1]
    assert shell.files() == before


def test_a_finished_run_is_never_overwritten(shell):
    shell.train("out=.")
    before = shell.files()
    assert "finished run" in shell.train("out=.", "seed=1", status=1).err
    assert "finished run" in shell.train("-m", "hydra.sweep.dir=.", "seed=1,2", status=1).err
    assert shell.files() == before


def test_cross_validation_answers_every_row_once_from_a_model_that_never_saw_it(shell):
    posts = shell.posts()
    # Only a model that had seen a row could know its label.
    posts.with_columns(text=pl.format("word{} word{} the", "id", "id")).write_csv("posts.csv")
    shell.train("cv=3", "out=run", "features=ngram", "model=svm", "model.c=10")
    assert sorted(pl.read_csv("run/predictions.csv", infer_schema=False)["id"]) == sorted(posts["id"])
    metrics = shell.metrics("run")
    assert metrics["train/accuracy"] > 0.9 and metrics["test/accuracy"] < 0.45
    assert "All equal metrics.json" in shell.run("evaluate", "run=run").out


def test_cross_validation_keeps_to_time_when_the_test_file_has_none(shell):
    shell.posts().with_row_index("day").write_csv("posts.csv")
    shell.posts(50, seed=1).write_csv("later.csv")
    assert (
        "leave out the 50 test rows"
        in shell.train("cv=2", "data.time=day", "data.test=later.csv", "out=run").out
    )
    days = pl.read_csv("run/predictions.csv")["day"]
    assert days.null_count() == 0 and days.min() > 50


def test_topics_are_shown_with_their_words(shell):
    shown = shell.train("features=lda", "features.topics=3", "model=maxent", "model.c=1", "out=run").out
    topic = re.search(r"Topic 1: (.+)", shown)[1]
    assert f"topic 1 ({', '.join(topic.split()[:3])})" in pl.read_csv("run/top_features.csv")["feature"]
    assert topic.replace(" ", ", ") in Path("run/report.html").read_text("utf-8")


def test_models_share_their_topics_in_a_sweep(shell):
    shell.posts(60, seed=1).write_csv("val.csv")
    with patch.object(Lda, "fit", autospec=True, side_effect=Lda.fit) as fit:
        shell.train("-m", "model=topic_votes,svm", "model.c=1", "features=lda", "data.val=val.csv")
    assert fit.call_count == 2  # without the validation rows, and with them


def test_the_default_model_shows_its_c_and_whole_features(shell):
    shown = shell.train("model=best", "features=bigram", "out=run").out
    c = json.loads(Path("run/run.json").read_text("utf-8"))["c"]
    page = Path("run/report.html").read_text("utf-8")
    assert f"logistic (c={c:g})" in shown and "Choice of c" in page and f"c = {c:.3g}:" in page
    assert " · ".join(pl.read_csv("run/top_features.csv")["feature"][:6]) in page


def test_tensorboard_tells_apart_labels_in_any_script(shell):
    shell.posts().with_columns(pl.col("label").replace({"glad": "好き", "sad": "嫌い"})).write_csv(
        "posts.csv"
    )
    shell.train("out=run")
    events = EventAccumulator("run/tensorboard").Reload()
    key = events.Tensors("test/confusion_labels/text_summary")[0].tensor_proto.string_val[0].decode()
    assert key.split() == ["#1", "calm", "#2", "好き", "#3", "嫌い"]
    picture = Image.open(BytesIO(events.Images("test/confusion_matrix")[0].encoded_image_string))
    names = {
        picture.crop((0, top, MARGIN, top + CELL)).tobytes() for top in range(MARGIN, picture.height, CELL)
    }
    assert len(names) == 3


def test_a_run_says_which_features_count(shell):
    assert "unigram features" not in shell.train("model=majority").out
    assert "selection leaves whole" in shell.train("features=rich", "selection=chi2").out
    shown = shell.train("selection=chi2").out
    assert "nb on unigram features" in shown and "selection leaves whole" not in shown


def test_the_presence_route_says_when_presence_means_little(shell):
    shell.posts().with_columns(up=1 + 5 * (pl.col("label") == "glad"), down=2).write_csv("posts.csv")
    shown = shell.train("data.votes=[up,down]", "model=svm", "model.c=1", "model.from_presence=true").out
    assert shown.count("Nearly all labels are present") == 1


def test_a_run_says_what_else_its_model_has_seen(shell):
    shell.posts(50, seed=1).write_csv("val.csv")
    assert "from the 50 validation rows" in shell.train("data.train_size=60", "data.val=val.csv", "out=a").out
    assert "The init model learned from 60 of" in shell.train("init=a", "model=svm", "model.c=1").out


def test_a_mark_among_counts_is_no_vote(shell):
    Path("posts.csv").write_text("text,up,down\nfine,12,3\npoor,1,x\n")
    assert 'column "down", holds "x"' in shell.train("data.votes=[up,down]", status=1).err


def test_help_lists_the_options(shell):
    assert "synset_lexicon" in shell.run("train", "--help").out
    assert "metric: auto" in shell.run("train", "--cfg", "job").out


def test_the_scripts_with_their_defaults(tmp_path):
    def run(script, *arguments):
        done = subprocess.run([sys.executable, ROOT / script, *arguments], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr
        assert b"Warning" not in done.stderr
        return done.stdout.decode()

    assert float(re.search(r"^ *test +[\d,]+ +([\d.]+)", run("train.py", "out=run"), re.MULTILINE)[1]) >= 73
    assert "All equal metrics.json" in run("evaluate.py", "run=run")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_each_top_feature_has_an_example_from_its_labels_rows_however_small_the_samples(shell, monkeypatch):
    monkeypatch.setattr("moodbag.scoring.top_features.SAMPLE_BYTES", 100)
    shell.train("model=nb", "features=unigram", "out=run")
    posts = pl.read_csv("posts.csv")
    rows = pl.read_csv("run/top_features.csv").select("label", "feature", "example").rows()
    assert len({label for label, _, _ in rows}) > 1
    for label, word, example in rows:
        assert word in example.lower() and example in posts.filter(label=label)["text"]
