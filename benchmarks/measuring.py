"""Time a process, read its peak memory and print a table. Needs Linux or macOS."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MOODBAG = [sys.executable, "-m", "moodbag"]


def peak(usage: resource.struct_rusage | None = None) -> float:
    """Megabytes; by default this process's."""
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(
    command: Sequence[object], out: Path, env: Mapping[str, str] | None = None
) -> tuple[float, float]:
    """Seconds and peak megabytes of a process with an empty cache, whose standard output goes to `out`.

    A child starts from its parent's peak, so the caller must stay small.
    """
    arguments = list(map(str, command))
    with tempfile.TemporaryDirectory() as cache, out.open("wb") as stream:
        variables = {**os.environ, **(env or {}), "MOODBAG_CACHE": cache}
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=stream, cwd=ROOT, env=variables)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return seconds, peak(usage)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Markdown, and an empty line. The columns after the first `left` are aligned to the right."""
    rule = ["---"] * left + ["--:"] * (len(head) - left)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (head, rule, *rows))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result
