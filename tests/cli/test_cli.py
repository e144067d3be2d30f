import signal
import subprocess
import sys
from importlib.metadata import version
from subprocess import PIPE

import pytest

from moodbag.commands import cli

HEAVY = {"lightning", "torchmetrics", "hydra", "tensorboard", "matplotlib", "pandas", "nltk"}


def start(*arguments, python=()):
    command = [sys.executable, *python, "-m", "moodbag", *map(str, arguments)]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)


def imported(*arguments):
    process = start(*arguments, python=["-X", "importtime"])
    out, err = process.communicate(b"a happy day\n")
    assert process.returncode == 0, err[-1000:]
    return out.decode(), {line.rpartition("|")[2].strip() for line in err.decode().splitlines()}


def test_help_lists_every_command_and_imports_no_library():
    out, modules = imported("--help")
    assert all(f"  {name} " in out for name in cli.COMMANDS)
    assert "argparse" in modules and not modules & {"torch", "polars", "numpy", *HEAVY}


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_predicting_imports_nothing_that_training_needs(runs, task):
    out, modules = imported("predict", runs[task])
    assert out.splitlines()[1].startswith("a happy day,")
    assert "numba" in modules and not modules & {"torch", *HEAVY}


@pytest.mark.parametrize("name", ["train", "evaluate", "predict", "analyze", "explain", "people"])
def test_a_command_has_its_own_help(moodbag, name):
    assert {"train": "features", "evaluate": "run=DIR"}.get(name, f"moodbag {name}") in moodbag(
        name, "--help"
    )


def test_no_command_a_wrong_one_and_the_version(moodbag):
    assert "commands:" in moodbag()
    assert "predict" in moodbag("perdict", status=2)
    assert moodbag("--version") == f"moodbag {version('moodbag')}\n"


def test_a_user_error_is_one_line(moodbag):
    message = moodbag("predict", "nowhere", status=1)
    assert message.startswith("Error: There is no model at nowhere") and message.count("\n") == 1


def test_a_missing_extra_names_the_install_step(moodbag, monkeypatch):
    def lacking(name):
        raise ModuleNotFoundError(name="fastapi")

    monkeypatch.setattr(cli, "import_module", lacking)
    assert "pip install '.[web]'" in moodbag("serve", "run", status=1)
    with pytest.raises(ModuleNotFoundError):
        moodbag("predict", "run")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX pipes and signals")
@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_each_line_is_answered_at_once_and_the_end_is_quiet(runs, ending):
    with start("predict", runs["max_label"], "--format", "jsonl") as process:
        for line, label in ((b"happy lovely\n", b'"glad"'), (b"gloomy awful\n", b'"sad"')):
            process.stdin.write(line)
            process.stdin.flush()
            assert label in process.stdout.readline()
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write(b"more\n")
            process.stdin.flush()
        expected = (130, b"Interrupted.\n") if ending == "interrupt" else (141, b"")
        assert (process.wait(30), process.stderr.read()) == expected
