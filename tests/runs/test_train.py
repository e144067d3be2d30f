import html
import re
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG, parse_session_start_info_plugin_data

from moodbag.evaluation.metrics import FIGURES
from moodbag.folders import RUN_FILES
from moodbag.predictor import Predictor

ROOT = Path(__file__).parents[2]


def test_the_run_folder(shell):
    shown = shell.train("model=svm", "arff=true").out
    (run,) = Path("runs").iterdir()
    assert sorted(path.name for path in shell.folder.iterdir()) == ["posts.csv", "runs"]
    assert {path.name for path in run.iterdir()} == set(RUN_FILES) - {"lexicon.dic", "noisy_labels.csv"}

    metrics = shell.metrics(run)
    assert list(metrics) == [f"{p}/{name}" for p in ("train", "val", "test", "baseline") for name in FIGURES]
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
    pytest.importorskip("tomotopy")
    topic = re.search(r"Topic 0: (.+)", shell.train("features=lda", "out=run").out)[1]
    assert topic.replace(" ", ", ") in Path("run/report.html").read_text("utf-8")


def test_help_lists_the_options(shell):
    assert "synset_lexicon" in shell.run("train", "--help").out
    assert "metric: macro_f1" in shell.run("train", "--cfg", "job").out


def test_the_scripts_with_their_defaults(tmp_path):
    def run(script, *arguments):
        done = subprocess.run([sys.executable, ROOT / script, *arguments], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr
        assert b"Warning" not in done.stderr
        return done.stdout.decode()

    assert float(re.search(r"^ *test +[\d,]+ +([\d.]+)", run("train.py", "out=run"), re.MULTILINE)[1]) >= 73
    assert "All equal metrics.json" in run("evaluate.py", "run=run")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
