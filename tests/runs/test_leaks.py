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
    assert "possibly flattered" in Classifier("svm", c=1, init="b").fit(*unguessable(40, 1000)).notes_[-1]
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


@pytest.fixture
def dated(shell):
    """posts.csv runs from day 0 to 299, val.csv from 280 to 339, and test.csv from 330."""
    for name, first, rows in (("posts", 0, 300), ("val", 280, 60), ("test", 330, 50)):
        days = pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(first, first + rows))
        shell.posts(rows, seed=first).with_columns(day=days).write_csv(f"{name}.csv")
    return shell


def test_no_training_row_is_later_than_a_row_of_a_given_file(dated):
    with Path("test.csv").open("a") as file:
        file.write("9,a row without a date,sad,\n")
    shown = dated.train("data.time=day", "data.val=val.csv", "data.test=test.csv", "out=run").out
    split = np.load("run/split.npz")
    assert [len(split[f"part.{name}"]) for name in ("train", "val", "test")] == [281, 51, 51]
    assert "Left out 19 of 300 training rows" in shown and "Left out 9 of 60 validation rows" in shown
    assert "All equal metrics.json" in dated.run("evaluate", "run=run").out


def test_files_in_the_wrong_order_of_time_are_refused(dated):
    swapped = ("data.train=test.csv", "data.test=posts.csv")
    assert "50 of 50 training rows are later" in dated.train("data.time=day", *swapped, status=1).err
    assert (
        "60 of 60 validation rows are later" in dated.train("data.time=day", "data.val=val.csv", status=1).err
    )


def test_no_group_that_the_init_model_knows_is_held_out(base, held_out):
    known = unguessable(400).filter(~pl.col("text").is_in(scored_texts("a")))
    new = unguessable(400, 1000).with_columns(page=pl.int_range(400) % 20)
    everywhere = pl.concat([known[:1].with_columns(page=pl.lit(page, pl.Int64)) for page in range(20)])
    pl.concat([new, known[1:11].with_columns(page=pl.int_range(10)), everywhere]).write_csv("pages.csv")
    base.train(*MEMORISING, "init=a", "data.train=pages.csv", "data.group=page", "out=b")
    assert held_out and scored_texts("b") | held_out <= set(new.filter(pl.col("page") >= 10)["text"])


@pytest.mark.parametrize("name", ["train", "constant"])
def test_a_further_test_set_cannot_take_the_name_of_other_figures(shell, name):
    named = ("data=sentiment140", "data.root=.", f"+data.named.extra_tests.{name}=more.csv")
    assert f"{name}/* names other figures" in shell.train(*named, status=1).err


@pytest.mark.parametrize("new", [0, 60])
def test_validation_rows_that_repeat_other_rows_are_left_out(shell, new):
    unguessable(400).write_csv("posts.csv")
    unguessable(50, 2000).write_csv("test.csv")
    copies = pl.concat([unguessable(400).head(90), unguessable(50, 2000)]).with_columns(
        text="RT " + pl.col("text")
    )
    pl.concat([copies, unguessable(60, 1000).head(new)]).write_csv("val.csv")
    shown = shell.train(*MEMORISING, "data.val=val.csv", "data.test=test.csv", "out=run").out
    assert f"Left out 140 of {140 + new} validation rows" in shown
    assert shell.metrics("run")["val/accuracy"] < 0.7 > shell.metrics("run")["test/accuracy"]
    assert "All equal metrics.json" in shell.run("evaluate", "run=run").out
