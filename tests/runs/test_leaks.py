import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from moodbag import Classifier, fitting
from moodbag.runs.lineage import Lineage

MEMORISING = ("features=ngram", "model=svm", "model.c=10")


def unguessable(rows, first=0):
    """Only a model that has seen a row can know its label."""
    texts = [f"word{row} term{row} the" for row in range(first, first + rows)]
    return pl.DataFrame({"text": texts, "label": np.random.default_rng(first).choice(["a", "b"], rows)})


def scored_texts(run):
    return set(pl.read_csv(f"{run}/predictions.csv")["text"])


@pytest.fixture
def base(shell):
    """A run that has learned posts.csv by heart, but for its test rows."""
    unguessable(400).write_csv("posts.csv")
    shell.train(*MEMORISING, "out=a")
    assert shell.metrics("a")["train/accuracy"] == 1
    return shell


@pytest.fixture
def held_out(monkeypatch):
    """The texts that any fit has held out."""
    texts = set()

    def fit(*arguments, fit=fitting.fit, **options):
        done = fit(*arguments, **options)
        texts.update(done.corpus.texts[done.held_rows])
        return done

    monkeypatch.setattr(fitting, "fit", fit)
    return texts


def test_reposts_do_not_flatter(shell):
    posts = unguessable(200)
    copies = [posts.with_columns(text=f"RT @u{n}: " + pl.col("text") + f" http://t.co/{n}") for n in range(3)]
    pl.concat(copies).write_csv("posts.csv")
    shell.train(*MEMORISING, "out=run")
    assert shell.metrics("run")["test/accuracy"] < 0.7 > shell.metrics("run")["val/accuracy"]


def test_time_and_groups_leave_rows_out_and_count_them(shell):
    shell.posts().with_row_index("day").with_columns(page=pl.col("day") % 6).write_csv("posts.csv")
    shown = shell.train("data.time=day", "data.group=page", "out=run").out
    split = np.load("run/split.npz")
    train, test = split["part.train"], split["part.test"]
    assert train.max() < test.min() and not set(train % 6) & set(test % 6)
    assert pl.read_csv("run/predictions.csv")["day"].to_list() == test.tolist()
    assert f"Left out {300 - len(train) - len(test)} of 300 rows" in shown
    assert "All equal metrics.json" in shell.run("evaluate", "run=run").out


@pytest.mark.parametrize("option", ["seed=1", "cv=2", "noisy_labels=drop", "init=a/model.safetensors"])
def test_what_the_init_model_learned_is_never_held_out_or_scored(base, held_out, option):
    init = [] if option.startswith("init") else ["init=a"]
    assert "flatter" not in base.train(*MEMORISING, *init, option, "out=b").out
    assert scored_texts("b") and held_out and scored_texts("b") | held_out <= scored_texts("a")
    assert "All equal metrics.json" in base.run("evaluate", "run=b").out


def test_a_chain_remembers_every_model_before_it(base):
    unguessable(100, 1000).write_csv("second.csv")
    base.train(*MEMORISING, "init=a", "data.train=second.csv", "out=b")
    pl.concat([unguessable(400), unguessable(100, 1000)]).write_csv("both.csv")
    base.train(*MEMORISING, "init=b", "data.train=second.csv", "data.test=both.csv", "out=c")
    assert scored_texts("c") == scored_texts("a") | scored_texts("b")
    keys = Lineage.of("a").keys
    assert len(keys) == 320 and keys[0].tobytes() not in Path("a/model.safetensors").read_bytes()


def test_a_sweep_splits_anew_for_each_init(base):
    base.train("-m", *MEMORISING, "init=null,a", "out=sweep")
    sizes = [len(scored_texts(run)) for run in sorted(Path("sweep").glob("[01]_*"))]
    assert sizes == [80, 16]


@pytest.mark.parametrize("option", ["noisy_labels=null", "noisy_labels=drop", "data.val=known.csv"])
def test_without_new_training_rows_nothing_is_tuned(base, option):
    unguessable(400).filter(~pl.col("text").is_in(scored_texts("a"))).write_csv("known.csv")
    known = ["model=svm", "init=a", "data.train=known.csv", option]
    assert "nothing is tuned" in base.train(*known, "data.test=posts.csv", "out=b").out
    assert scored_texts("b") == scored_texts("a") and "val/accuracy" not in base.metrics("b")
    assert "that the init model learned from" in base.train(*known, status=1).err
    assert "learned from every test row" in base.train(*known, "data.test=known.csv", status=1).err


def test_an_unknown_past_is_marked_down_the_chain(base):
    shutil.copy("a/model.safetensors", "bare.safetensors")
    assert "possibly flattered" in base.train(*MEMORISING, "init=bare.safetensors", "out=b").out
    assert "possibly flattered" in base.train(*MEMORISING, "init=b", "out=c").out
    assert "possibly flattered" in base.run("evaluate", "run=c").out
    assert "possibly flattered" in Path("c/report.html").read_text("utf-8")
    shutil.copy("b/model.safetensors", "a")
    assert not Lineage.of("a").complete


def test_the_classifier_holds_out_no_row_of_its_init_run(base, held_out):
    Classifier("svm", init="a").fit(*unguessable(400))
    assert held_out == scored_texts("a")


def test_figures_without_repeated_rows_stand_beside_the_usual_ones(base):
    new = unguessable(60, 1000)
    new.write_csv("new.csv")
    pl.concat([unguessable(400).head(140).with_columns(pl.col("text") + "!"), new]).write_csv("test.csv")
    assert "140 of 200 test rows also occur" in base.train(*MEMORISING, "data.test=test.csv", "out=run").out
    base.run("evaluate", "run=run", "data.test=new.csv", "out=new")
    base.run("evaluate", "run=run", "data.test=test.csv", "out=again")
    figures, honest = base.metrics("run"), base.metrics("new")["test/accuracy"]
    assert figures["test/accuracy"] == pytest.approx((140 + 60 * honest) / 200)
    assert figures["test_no_repeats/accuracy"] == honest == base.metrics("again")["test_no_repeats/accuracy"]


def test_a_sweep_ends_in_a_table_when_one_group_is_left_to_train_on(shell):
    shell.posts().with_columns(page=pl.int_range(pl.len()) % 2).write_csv("posts.csv")
    shell.train("-m", "model=nb,svm", "data.group=page", "out=sweep")
    assert pl.read_csv("sweep/summary.csv")["test/accuracy"].min() > 0.7
