import os
import subprocess
import sys

KERNEL = """
import numpy as np
from moodbag._native.compiled import Longs, kernel

@kernel
def first(values: Longs) -> int:
    return values[0]

print(first(np.array([7])), len(first.stats.cache_hits))
"""


def run(folder, **variables):
    command, given = [sys.executable, folder / "mine.py"], {"NUMBA_CACHE_DIR": str(folder)} | variables
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | given)
    return done.stdout.strip() or done.stderr


def test_a_damaged_cache_is_rebuilt_and_a_switched_off_compiler_is_named(tmp_path):
    (tmp_path / "mine.py").write_text(KERNEL)
    assert run(tmp_path) == "7 0"
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert [run(tmp_path), run(tmp_path)] == ["7 0", "7 1"]
    assert "Unset NUMBA_DISABLE_JIT" in run(tmp_path, NUMBA_DISABLE_JIT="1")
