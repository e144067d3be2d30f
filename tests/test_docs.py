"""The examples of README.md and docs/*.md run: each page from top to bottom, in a folder with a copy of data/.

The words after a fence's backticks say what happens to its block:

    sh                   each line is run, and must succeed
    python               run, with the names of the page's earlier blocks
    LANGUAGE file=NAME   saved as NAME, for later blocks to use; a .py file can be imported
    sh no-run            not run: it needs a download, a server or the reader's own files
    python no-run        only compiled
    anything else        shown only, such as `text` for output

moodbag's own commands run in this process, since each would spend seconds on imports. A line may have pipes and
end in `> FILE`. No example may open a connection, or start a program outside `TOOLS`.
"""

import io
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from unittest.mock import patch

import pytest

from moodbag.commands import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
STAGE = re.compile(r"""(?:'[^']*'|"[^"]*"|[^|'"])+""")
OURS = re.compile(r"(?:python -m )?moodbag |python (train|evaluate)\.py\b")
TOOLS = {"cat", "cp", "echo", "head", "ls", "printf", "tail"}


def run_stage(stage, stdin):
    if not (ours := OURS.match(stage)):
        assert stage.split()[0] in TOOLS, f"Mark the block with `{stage}` as `sh no-run`."
        return subprocess.run(stage, shell=True, input=stdin, stdout=subprocess.PIPE, check=True).stdout
    arguments = shlex.split(f"{ours[1] or ''} {stage[ours.end() :]}", comments=True)
    assert arguments[0] not in ("serve", "label") or "--help" in arguments, f"`{stage}` would never end."
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))), redirect_stdout(out):
        try:
            status = cli.main(arguments)
        except SystemExit as stop:
            status = stop.code
    assert not status, f"`{stage}` failed."
    return out.buffer.getvalue()


def run_line(line):
    line, target = re.fullmatch(r"(.*?)(?: > ([\w./-]+))?(?:\s+# .*)?", line).groups()
    data = b""
    for stage in STAGE.findall(line):
        data = run_stage(stage.strip(), data)
    if target:
        Path(target).write_bytes(data)


def run_page(page):
    module = sys.modules["page"] = ModuleType("page")
    for info, block in FENCE.findall(page):
        block, (language, *marks) = dedent(block), info.split() or [""]
        if name := next((mark[5:] for mark in marks if mark.startswith("file=")), None):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(block, "utf-8")
        elif language == "python":
            code = compile(block, "example", "exec")
            if "no-run" not in marks:
                exec(code, vars(module))
        elif language == "sh" and "no-run" not in marks:
            for line in map(str.strip, block.replace("\\\n", " ").splitlines()):
                if line and not line.startswith("#"):
                    run_line(line)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"An example reaches {host}.")
    )


@pytest.mark.skipif(os.name == "nt", reason="the examples are written for a POSIX shell")
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_run(path, scratch):
    run_page(path.read_text("utf-8"))


@pytest.mark.parametrize(
    "block", ["sh\necho a | moodbag predict nowhere", "sh\npython train.py modle=nb", "python\nassert 1 == 2"]
)
def test_a_wrong_example_fails(block, scratch):
    with pytest.raises(AssertionError):
        run_page(f"```{block}\n```\n")
    run_page("```" + block.replace("\n", " no-run\n") + "\n```\n")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", FENCE.sub("", path.read_text("utf-8")))
    assert [target for target in targets if not (path.parent / target).exists()] == []
