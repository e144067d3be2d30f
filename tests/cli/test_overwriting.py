"""No command's output replaces what it reads, under whatever name."""

import shutil
from pathlib import Path

import pytest

from moodbag import MoodbagError
from moodbag.runs.overwriting import refuse_overwriting

COMMANDS = {
    "predict": ("predict run posts.jsonl --format csv", "never changed"),
    "label": ("label posts.jsonl --run run --guidelines guide.txt --port 0", "never changed"),
    "people export": ("people export run", "exists"),
    "people score": ("people score run posts.jsonl", "exists"),
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def files(moodbag, runs):
    shutil.copytree(runs["max_label"], "run")
    Path("posts.jsonl").write_text('{"body": "happy day"}\n')
    Path("guide.txt").write_text("Be quick.")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_or_a_file_of_the_run_is_refused(moodbag, files, command, link):
    line, message = COMMANDS[command]
    read = [path for path in contents() if path.name != "guide.txt" or command == "label"]
    assert len(read) > 6
    for path in read:
        link(alias := Path("alias.jsonl"), path)
        before = contents()
        for out in (path, alias):
            assert message in moodbag(*line.split(), "--out", out, status=1)
        assert contents() == before
        alias.unlink()


def test_a_model_file_protects_itself_and_its_run(moodbag, files):
    shutil.copy("run/model.safetensors", "m")
    for model, out in [("m", "m"), ("run/model.safetensors", "run/metrics.json")]:
        assert "a file of the model" in moodbag("predict", model, "-o", out, "--format", "csv", status=1)


def test_an_earlier_output_is_replaced_even_inside_the_run(moodbag, files):
    for text in ("happy", "awful"):
        moodbag("predict", "run", "-o", "run/mine.csv", stdin=text)
    assert "awful,sad" in Path("run/mine.csv").read_text()


def test_redirected_streams_and_the_files_of_a_folder_count_as_inputs(tmp_path):
    (file := tmp_path / "a.txt").write_text("a")
    with file.open("a") as stream:
        for out, read in [(stream.fileno(), file), (file, stream.fileno()), (file, tmp_path)]:
            with pytest.raises(MoodbagError, match="also the input"):
                refuse_overwriting(out, [read])


def test_compress_writes_a_model_of_its_own(moodbag, files):
    before = contents()
    for out in ("run", "run/model.safetensors"):
        assert "never changed" in moodbag("compress", "run", "--out", out, status=1)
    assert "between 0 and 1" in moodbag("compress", "run", "--out", "small", "--tolerance", "5", status=1)
    assert contents() == before
    assert "Wrote small" in moodbag("compress", "run", "--out", "small")
    assert moodbag("predict", "small", "posts.jsonl") == moodbag("predict", "run", "posts.jsonl")


def test_neither_another_run_nor_data_gives_way_to_a_compressed_model(moodbag, files):
    shutil.copytree("run", "other")
    before = contents()
    assert "a file of a run" in moodbag("compress", "run", "--out", "other", status=1)
    assert "a file of a run" in moodbag("predict", "run", "-o", "other/predictions.csv", status=1)
    assert "not a model" in moodbag("compress", "run", "--out", "posts.jsonl", status=1)
    assert contents() == before
    for tolerance in ("0.01", "0.1"):
        moodbag("compress", "run", "--out", "other/small", "--tolerance", tolerance)
    assert "moodbag compare other/small" in moodbag("evaluate", "other/small", status=1)
