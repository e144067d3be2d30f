import os
import signal
import stat
import subprocess
import sys

import polars as pl
import pytest

from moodbag import replacing as module
from moodbag import storage
from moodbag.io.journal import Journal
from moodbag.io.writers import write
from moodbag.replacing import replacing

WRITERS = {
    "model": lambda path: storage.write(["new"], path),
    "table": lambda path: write(pl.DataFrame({"a": ["new"]}), path, "csv"),
    "journal": lambda path: Journal(path).rewrite([{"text": "new"}]),
}
STALLED = """
import sys
from pathlib import Path
from moodbag.replacing import replacing
with replacing(Path(sys.argv[1])) as stream:
    stream.write(b"slow")
    print(flush=True)
    sys.stdin.read()
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("permissions", [0o600, 0o666])
def test_a_replaced_file_keeps_its_permissions_and_the_links_to_it(tmp_path, writer, permissions):
    (file := tmp_path / ("x" * 255)).write_text("old")
    (link := tmp_path / "link").symlink_to(file)
    file.chmod(permissions)
    WRITERS[writer](link)
    assert b"new" in file.read_bytes() and mode(file) == permissions and link.is_symlink()
    assert set(tmp_path.iterdir()) == {file, link}


def test_a_private_file_is_private_while_it_is_written_and_a_new_one_is_as_any_other(tmp_path):
    (tmp_path / "private").touch(0o600)
    with replacing(tmp_path / "private"):
        assert list(map(mode, tmp_path.iterdir())) == [0o600] * 2
    (tmp_path / "usual").touch()
    WRITERS["model"](tmp_path / "new")
    assert mode(tmp_path / "new") == mode(tmp_path / "usual")


def test_killed_writers_leave_nothing_for_long_and_a_live_one_is_left_alone(tmp_path):
    def stalled(name):
        command = [sys.executable, "-c", STALLED, tmp_path / name]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    (tmp_path / ".another-programs.partial").touch()
    with stalled("out") as live:
        for name in ("out", "other", "third"):
            with stalled(name) as killed:
                killed.send_signal(signal.SIGKILL)
                killed.wait()
            assert len(list(tmp_path.glob(".moodbag-*"))) == 2
        WRITERS["table"](tmp_path / "out")
        live.communicate()
    assert live.returncode == 0 and (tmp_path / "out").read_text() == "slow"
    assert {path.name for path in tmp_path.iterdir()} == {"out", ".another-programs.partial"}


def test_a_partial_file_removed_before_it_was_locked_is_made_again(tmp_path, monkeypatch):
    def too_late(stream, _):
        monkeypatch.undo()
        WRITERS["table"](tmp_path / "other")
        assert not os.fstat(stream.fileno()).st_nlink

    monkeypatch.setattr(module.fcntl, "flock", too_late)
    WRITERS["table"](tmp_path / "out")
    assert (tmp_path / "out").read_text() == "a\nnew\n"
