"""The wheel holds everything, and works outside the checkout.

It goes into a fresh environment that borrows this one's libraries through a path file, so nothing is downloaded.
With LATEST_LIBRARIES=1, as in CI, pip installs the newest libraries that pyproject.toml allows instead, as it
does for a user. Only torch keeps its pin, to avoid gigabytes of CUDA.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

ROOT = Path(__file__).parents[1]
PACKAGED = {"src/moodbag": "moodbag", "conf": "moodbag/conf", "data": "moodbag/data"}
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command, **options):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, so that no stale build folder or file list has a part in it."""
    source = tmp_path_factory.mktemp("source")
    for name in PACKAGED:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE.md"):
        shutil.copy(ROOT / name, source)
    run(*PIP, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", source, source)
    return next(source.glob("*.whl"))


def test_the_wheel_holds_every_file(wheel):
    wanted = {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in PACKAGED.items()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name for name in names if name.startswith("moodbag/")} == wanted
    assert {"LICENSE", "NOTICE.md"} <= {Path(name).name for name in names if ".dist-info" in name}


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The Python of an environment that has the wheel."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    python = Path(shutil.which("python", path=paths["scripts"]))
    install = [*PIP, "--python", python, "install", "--no-compile"]
    if os.environ.get("LATEST_LIBRARIES"):
        (torch,) = re.findall(r"^torch==.*", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
        run(*install, torch, f"{wheel}[web,cluster,encoder]")
    else:
        run(*install, "--no-deps", "--no-index", wheel)
        # Such a path does not bring along an editable install of the checkout.
        libraries = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
        Path(paths["purelib"], "libraries.pth").write_text("\n".join(libraries))
    yield python
    shutil.rmtree(home)


def test_every_module_imports_from_the_wheel(installed, tmp_path):
    program = """
import importlib, pkgutil, moodbag
for module in pkgutil.walk_packages(moodbag.__path__, "moodbag."):
    print(importlib.import_module(module.name).__file__)
"""
    files = run(installed, "-c", program, cwd=tmp_path).splitlines()
    assert len(files) > 100 and all(Path(file).is_relative_to(installed.parents[1]) for file in files)


def test_the_installed_command_trains_predicts_and_explains(installed, tmp_path):
    moodbag = installed.with_name("moodbag")
    run(moodbag, "train", "model=svm", "features=synset_lexicon", "out=run", cwd=tmp_path)
    assert (tmp_path / "run" / "report.html").is_file()
    answers = run(moodbag, "predict", "run", input="a wonderful film\na dull mess\n", cwd=tmp_path)
    assert [line.split(",")[1] for line in answers.splitlines()] == ["label", "positive", "negative"]
    assert "dull.a.01" in run(moodbag, "explain", "run", "a dull mess", cwd=tmp_path)


def test_token_vectors_score_an_unseen_word_after_saving(installed, tmp_path):
    """Only their vectors tell zorp from blick. The tokenizer's padding and truncation must be ignored."""
    pieces = ["?", "good", "zorp", "bad", "blick"]
    tokenizer = Tokenizer(models.WordLevel({piece: i for i, piece in enumerate(pieces)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    settings = {"direction": "Right", "pad_id": 3, "pad_type_id": 0, "pad_token": "bad"}
    definition = json.loads(tokenizer.to_str()) | {
        "padding": settings | {"strategy": {"Fixed": 50}, "pad_to_multiple_of": None},
        "truncation": {"direction": "Right", "max_length": 1, "strategy": "LongestFirst", "stride": 0},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    save_file({"embeddings": np.float32([[0], [1], [1], [-1], [-1]])}, tmp_path / "model.safetensors")
    program = """
from moodbag import Classifier
model = Classifier(features="best", overrides={"features.vectors": "."})
texts = [f"{word} {day}" for word in ("good", "bad") for day in range(30)]
model.fit(texts, ["up"] * 30 + ["down"] * 30).save("saved.safetensors")
print(*Classifier.load("saved.safetensors").predict(["zorp", "blick", "qq-zorp", "qq-blick"]))
"""
    assert run(installed, "-c", program, cwd=tmp_path).split() == ["up", "down", "up", "down"]


def test_stored_models_score_as_recorded(installed, tmp_path):
    folder = ROOT / "tests/fixtures/v1"
    program = """
import json, pathlib, sys, numpy
from moodbag import Classifier
folder = pathlib.Path(sys.argv[1])
recorded = json.loads((folder / "scores.json").read_text())
for name, expected in recorded["models"].items():
    margins = Classifier.load(folder / f"{name}.safetensors").decision_function(recorded["texts"], recorded["queries"])
    print(numpy.abs(margins - expected["margins"]).max())
"""
    errors = [float(line) for line in run(installed, "-c", program, folder, cwd=tmp_path).split()]
    assert len(errors) == len(list(folder.glob("*.safetensors"))) and max(errors) < 1e-4
