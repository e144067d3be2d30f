import json
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import yaml
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.hparams import api_pb2, backend_context, get_experiment, list_session_groups

from moodbag.reports.board import FONT, MARGIN, _short


def hparams_tab(folder):
    """The columns and rows that TensorBoard's server sends to its page."""
    events = EventMultiplexer().AddRunsFromDirectory(folder)
    events.Reload()
    backend = backend_context.Context(SimpleNamespace(data_provider=MultiplexerDataProvider(events, folder)))
    context = RequestContext(), backend, ""
    experiment = get_experiment.Handler(*context, api_pb2.GetExperimentRequest()).run()
    request = api_pb2.ListSessionGroupsRequest(slice_size=99, allowed_statuses=api_pb2.Status.values())
    for column in experiment.hparam_infos:
        if column.type == api_pb2.DATA_TYPE_FLOAT64:  # the page filters these, which fails on text
            everything = api_pb2.Interval(min_value=float("-inf"), max_value=float("inf"))
            request.col_params.add(hparam=column.name, filter_interval=everything)
    return experiment, list_session_groups.Handler(*context, request).run().session_groups


def test_the_hparams_tab_has_every_jobs_columns_and_leads_with_the_swept_ones(shell):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/mixed.yaml").write_text(
        "# @package _global_\ngrids:\n- {model: nb, data.train_size: null}\n"
        "- {model: svm, model.c: 'auto,0.5', selection: chi2, selection.k: 9, data.train_size: 99}\n"
    )
    shell.run("train", "-m", "-cd", "mine", "experiment=mixed", *shell.quick[:3], "out=sweep")
    for folder in ("sweep", *map(str, Path("sweep").glob("0_*"))):
        experiment, _ = hparams_tab(folder)
        types = {column.name: column.type for column in experiment.hparam_infos}
        assert list(types)[:5] == ["data.train_size", "model", "model.c", "selection", "selection.k"]
        numbers = ("c", "model.c", "selection.k", "data.train_size", "selection.threshold", "model.alpha")
        assert {types[key] for key in numbers} == {api_pb2.DATA_TYPE_FLOAT64}
        first = [metric.name.tag.removeprefix("final/") for metric in experiment.metric_infos[:4]]
        assert first == ["val/accuracy", "test/accuracy", "val/macro_f1", "test/macro_f1"]
    rows = sorted(hparams_tab("sweep")[1], key=lambda row: row.name)
    assert [row.hparams["model"].string_value for row in rows] == ["nb", "svm", "svm"]
    assert [row.hparams["model.c"].number_value for row in rows if "model.c" in row.hparams] == [0.5]
    for row in rows:
        run = Path("sweep", row.name).parent
        figures = {value.name.tag: value.value for value in row.metric_values}
        assert figures["final/test/accuracy"] == pytest.approx(shell.metrics(run)["test/accuracy"])
        assert row.hparams["c"].number_value == (json.loads((run / "run.json").read_text())["c"] or 0)


def test_long_labels_stay_apart_and_inside_the_picture():
    names = [_short(f"extremely strongly {end}", row) for row, end in enumerate(["agree", "disagree"])]
    assert [name.split()[:2] for name in names] == [["#1", "extremely"], ["#2", "extremely"]]
    assert max(map(FONT.getlength, [*names, _short("W" * 16, 0)])) < MARGIN and _short("calm", 0) == "calm"


def test_csv_and_a_logger_by_target(shell):
    other = "+logger.other={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:logs}"
    shell.train("model=svm", "logger=csv", other, "out=run")
    for folder in Path("run/csv_logs"), Path("logs/lightning_logs/version_0"):
        curves = pl.read_csv(folder / "metrics.csv", infer_schema_length=None)
        assert curves["final/test/accuracy"].max() == shell.metrics("run")["test/accuracy"]
        assert any(column.endswith("loss") for column in curves.columns)
        assert yaml.safe_load((folder / "hparams.yaml").read_text())["model"] == "svm"
    assert not Path("run/tensorboard").exists()


def test_no_logger(shell):
    shell.train("logger=none", "out=run")
    assert not any(path.is_dir() for path in Path("run").iterdir())


def test_mlflow_in_a_local_folder(shell, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    shell.train("model=svm", "logger=mlflow", "model.class_weight={sad:2}", "out=my run #é%20")
    from mlflow import MlflowClient

    client = MlflowClient((shell.folder / "my run #é%20" / "mlruns").as_uri())
    (run,) = client.search_runs([client.get_experiment_by_name("moodbag").experiment_id])
    assert run.info.run_name == "my run #é%20"
    assert (run.info.status, run.data.params["model"]) == ("FINISHED", "svm")
    assert run.data.metrics["final/test/accuracy"] == shell.metrics("my run #é%20")["test/accuracy"]
    assert any(name.endswith("loss") for name in run.data.metrics)
    assert sorted(path.name for path in Path().iterdir()) == ["my run #é%20", "posts.csv"]


def test_a_logger_that_cannot_be_built_gets_a_message(shell, monkeypatch):
    assert "not a Lightning logger" in shell.train("+logger.a._target_=fractions.Fraction", status=1).err
    monkeypatch.setattr("lightning.pytorch.loggers.mlflow._MLFLOW_AVAILABLE", False)
    assert "not installed" in shell.train("logger=mlflow", status=1).err
    assert [path.name for path in Path().iterdir()] == ["posts.csv"]
