"""The wheel holds everything, and works outside the checkout.

It goes into a fresh environment that borrows this one's libraries through a path file, so nothing is
downloaded. Such a path does not bring along an editable install of the checkout.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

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


def test_the_installed_command_trains_predicts_and_explains(wheel, tmp_path):
    home = tmp_path / "environment"
    venv.create(home, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    python, moodbag = (shutil.which("python", path=paths["scripts"]), Path(paths["scripts"], "moodbag"))
    run(*PIP, "--python", python, "install", "--no-deps", "--no-index", wheel)
    libraries = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    Path(paths["purelib"], "libraries.pth").write_text("\n".join(libraries))

    places = "import moodbag.conf, moodbag.data; print(*moodbag.__path__, *moodbag.conf.__path__, sep='\\n')"
    found = run(python, "-c", places, cwd=tmp_path).splitlines()
    assert len(found) == 2 and all(Path(place).is_relative_to(home) for place in found)
    run(moodbag, "train", "model=svm", "features=synset_lexicon", "out=run", cwd=tmp_path)
    assert (tmp_path / "run" / "report.html").is_file()
    answers = run(moodbag, "predict", "run", input="a wonderful film\na dull mess\n", cwd=tmp_path)
    assert [line.split(",")[1] for line in answers.splitlines()] == ["label", "positive", "negative"]
    assert "dull.a.01" in run(moodbag, "explain", "run", "a dull mess", cwd=tmp_path)
