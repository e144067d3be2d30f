"""What a user of Hydra expects to work: interpolations, other primary configs, folders and plug-ins."""

import json
import shlex
import sys
from pathlib import Path

import hydra
import polars as pl
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from hydra.plugins.sweeper import Sweeper

from moodbag import Classifier, MoodbagError, presets
from moodbag.commands.train import SHIPPED_CONF

DEFAULTS = {"model": "best", "features": "rich", "task": "auto", "text": "auto", "selection": "none"}
DEFAULTS |= {"solver": "exact", "trainer": "auto", "callbacks": "none"}


def config_of(run):
    return yaml.safe_load(Path(run, "config.yaml").read_text("utf-8"))


def command_of(run):
    return shlex.split(json.loads(Path(run, "run.json").read_text("utf-8"))["command"])


def folders(sweep):
    return sorted(path.parent.relative_to(sweep).as_posix() for path in Path(sweep).rglob("metrics.json"))


@pytest.mark.parametrize("group", DEFAULTS)
def test_the_classifier_composes_every_preset_as_hydra_does(group):
    with hydra.initialize_config_dir(str(SHIPPED_CONF), version_base="1.3"):
        for option in presets.options(group):
            cfg = hydra.compose("config", [f"{group}={option}", "logger=none"])
            ours = presets.compose(DEFAULTS | {group: option}, {}, {})
            theirs = {name: presets.as_dict(cfg[name], resolve=True) for name in ours}
            assert json.dumps(ours) == json.dumps(theirs)  # the order of blocks matters, and 1 is not true


def test_hydras_interpolations(shell):
    shell.train("data.train=${hydra:runtime.cwd}/posts.csv", "out=runs/${hydra:runtime.choices.model}")
    assert config_of("runs/nb")["data"]["train"] == str(shell.folder / "posts.csv")
    shell.train("-m", "model=nb,majority", "seed=${hydra:job.num}", "out=sweep")
    assert [config_of(f"sweep/{name}")["seed"] for name in ("0_nb", "1_majority")] == [0, 1]


def test_runs_and_sweeps_have_their_own_folder_keys(shell):
    places = ["hydra.run.dir=one", "hydra.sweep.dir=many", "hydra.sweep.subdir=${model.alpha}/${seed}"]
    shell.train(*places)
    shell.train("-m", "model.alpha=1,2", "data.text=text,missing", *places, status=1)
    assert folders("one") == ["."] and folders("many") == ["1/0", "2/0"]
    assert set(pl.read_csv("many/summary.csv")["run"].drop_nulls()) == {"1/0", "2/0"}
    assert 'href="../../summary.html"' in Path("many/1/0/report.html").read_text("utf-8")
    assert sorted(path.name for path in Path("many/1").iterdir()) == ["0"]


def test_a_subdir_that_one_job_cannot_resolve_fails_that_job_alone(shell):
    shell.train("-m", "model=majority,nb", "hydra.sweep.subdir=${model.alpha}", "out=sweep", status=1)
    assert folders("sweep") == ["1.0"]


def test_jobs_with_one_subdir_do_not_overwrite_each_other(shell):
    shell.train("-m", "seed=0,1", "hydra.sweep.subdir=same", "out=sweep")
    assert [config_of(f"sweep/{name}")["seed"] for name in folders("sweep")] == [0, 1]


@pytest.mark.parametrize(
    "flags",
    ["--config-dir mine --config-name quick", "-cp mine -cn quick.yaml", "--config-name mine/quick.yaml"],
)
def test_a_primary_config_of_ones_own(shell, flags):
    Path("mine").mkdir()
    Path("mine/quick.yaml").write_text(
        "defaults: [config, override /data: file, override /model: nb, override /features: unigram, _self_]\n"
        "data: {train: posts.csv}\nseed: 7\n"
    )
    assert "seed: 7" in shell.run("train", *flags.split(), "--cfg", "job", "--resolve").out
    shell.run("train", *flags.split(), "model.alpha=2", "out=run")
    assert (config_of("run")["seed"], config_of("run")["model"]["alpha"]) == (7, 2)
    shell.run(*command_of("run"), "out=again")
    assert shell.metrics("again") == shell.metrics("run")


def test_a_runs_config_trains_it_again_and_takes_overrides(shell):
    shell.train("model=best", "seed=3", "logger=csv", "+name=first", "out=${name}")
    before, flags = shell.files("first"), ["--config-path", "first", "--config-name", "config"]
    assert "best on unigram" in shell.run("train", *flags, "out=again").out
    assert shell.metrics("again") == shell.metrics("first") and Path("again/csv_logs/metrics.csv").exists()
    shell.run("train", "-m", *flags, "model.c=0.5,2", "out=sweep")
    assert config_of("sweep/1_2")["model"]["members"]["logistic"]["c"] == 2
    captured = shell.run("train", *flags, "model=nb", "features=ngram", "out=other")
    assert "nb on ngram" in captured.out and "name is left out" in captured.err
    assert config_of("first")["text"]["smile_classes"] and not config_of("other")["text"]["smile_classes"]
    assert shell.files("first") == before
    shell.run(*command_of("first"))


def test_a_config_that_the_first_release_stored_trains(shell):
    stored = Path(__file__).parents[1] / "fixtures" / "v1" / "config.yaml"
    shell.run("train", "--config-name", str(stored), "data.train=posts.csv", "out=run")
    assert shell.metrics("run")["test/accuracy"] > 0.8 and Path("run/tensorboard").is_dir()


class Bisection(Sweeper):
    """Keeps the better end of an interval, and tries the middle next."""

    __module__ = "hydra_plugins.bisection"
    figures: list

    def setup(self, *, hydra_context, task_function, config):
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

    def sweep(self, arguments):
        fixed = [argument for argument in arguments if "interval" not in argument]
        assert set(arguments) - set(fixed) == {"model.alpha=interval(1,9999)"}

        def figure(alpha):
            batch = [[*fixed, f"model.alpha={alpha}"]]
            self.figures.append(self.launcher.launch(batch, len(self.figures))[0].return_value)
            return self.figures[-1]

        figure((max(9999, 1, key=figure) + 5000) // 2)
        figure(-1)


def test_a_sweeper_plugin_gets_each_jobs_validation_figure(shell, monkeypatch):
    monkeypatch.setattr(Bisection, "figures", [], raising=False)
    monkeypatch.setitem(sys.modules, Bisection.__module__, sys.modules[__name__])
    monkeypatch.setattr("hydra_plugins.bisection", sys.modules[__name__], raising=False)
    Plugins.instance().register(Bisection)
    ConfigStore.instance().store(
        "bisection", {"_target_": "hydra_plugins.bisection.Bisection"}, "hydra/sweeper"
    )
    searched = ["-m", "model.alpha=interval(1,9999)", "metric=macro_f1", "out=sweep"]
    assert "hydra/sweeper=NAME" in shell.train(*searched, status=1).err
    assert "1 of 4 jobs failed" in shell.train(*searched, "hydra/sweeper=bisection", status=1).err
    assert folders("sweep") == ["0_9999", "1_1", "2_2500"]
    *finished, failed = Bisection.figures
    assert finished == [shell.metrics(f"sweep/{name}")["val/macro_f1"] for name in folders("sweep")]
    assert failed != failed
    assert pl.read_csv("sweep/summary.csv")["model.alpha"].sort().to_list() == [-1, 1, 2500, 9999]


class Noting(Callback):
    def on_job_end(self, config, job_return, **_):
        print("figure", job_return.return_value)


def test_hydras_callbacks_and_working_directory(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "noting", sys.modules[__name__])
    moving = ["hydra.job.chdir=true", "data.train=${hydra:runtime.cwd}/posts.csv"]
    shown = shell.train("+hydra.callbacks.a._target_=noting.Noting", *moving, "out=run").out
    assert f"figure {shell.metrics('run')['val/accuracy']}" in shown and Path.cwd() == shell.folder
    relative = "+logger.here={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:.}"
    shell.train("-m", "seed=1,2", "hydra.sweep.subdir=${seed}", *moving, relative, "out=sweep")
    assert Path("sweep/2/lightning_logs").is_dir()


IGNORED = [
    ("+outdir", "logs", "There is no setting outdir."),
    ("+features.mindf", 2, "Did you mean features.min_df?"),
    ("+features.topics", 2, "There is no setting features.topics."),
    ("+features.text.stemm", True, "There is no setting features.text.stemm."),
    ("+features.blocks.word.scale", 2, "there is no features.blocks.word."),
    ("+selection.k", 2, "There is no setting selection.k."),
    ("+callbacks.stop.patience", 2, "+callbacks.stop._target_=CLASS"),
    ("+callback.stop._target_", "a.B", "Did you mean callbacks?"),
    ("+model.gamma", 2, "gamma"),
]


@pytest.mark.parametrize(("key", "value", "said"), IGNORED)
def test_a_key_that_would_be_ignored_is_refused(shell, key, value, said):
    assert said in shell.train(f"{key}={value}", status=1).err
    assert [path.name for path in Path().iterdir()] == ["posts.csv"]
    with pytest.raises(MoodbagError) as error:
        Classifier("nb", "unigram", overrides={key: value}).fit(["good", "bad"], ["a", "b"])
    assert said in str(error.value)


def test_a_misspelt_key_in_an_experiment_is_refused(shell):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/typo.yaml").write_text("# @package _global_\nfeatures: {mindf: 2}\n")
    assert "features.mindf" in shell.train("--config-dir", "mine", "experiment=typo", status=1).err


def test_a_new_key_that_is_read_or_interpolated_is_kept(shell):
    overrides = {"+mine.alpha": 3, "model.alpha": "${mine.alpha}", "+features.least": 2}
    overrides |= {"features.min_df": "${.least}", "+features.text.stem": True, "+features.many_rows": 5}
    shell.train(*(f"{key}={value}" for key, value in overrides.items()), "+name=x", "hydra.run.dir=${name}")
    for config in (
        config_of("x"),
        presets.compose(DEFAULTS | {"model": "nb", "features": "unigram"}, {}, overrides),
    ):
        assert (config["model"]["alpha"], config["features"]["min_df"], config["text"]["stem"]) == (
            3,
            2,
            True,
        )


def test_callbacks_can_be_chosen_and_added_without_hydra():
    choices = {group: option for group, option in DEFAULTS.items() if group != "callbacks"}
    assert presets.compose(choices, {}, {})["callbacks"] == {}
    both = {"callbacks": "early_stopping", "+callbacks.timer": {"_target_": "a.Timer"}}
    assert list(presets.compose(choices, {}, both)["callbacks"]) == ["early_stopping", "timer"]


def test_a_presets_key_stays_known_when_its_block_is_left_out():
    assert presets.compose(DEFAULTS, {}, {"features.blocks.categories": None})["features"]["liwc"] is None


@pytest.mark.parametrize("tasks", ["max_label,presence", "presence,max_label"])
def test_jobs_with_different_metrics_are_ranked_by_macro_f1(shell, tasks):
    shell.train("-m", f"task={tasks}", "out=sweep")
    table = pl.read_csv("sweep/summary.csv")
    assert "val/macro_f1_low" in table and table["val/macro_f1"].is_sorted(descending=True)
    assert {config_of(f"sweep/{name}")["metric"] for name in table["run"]} == {"accuracy", "macro_f1"}
