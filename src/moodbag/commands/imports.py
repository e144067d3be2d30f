"""The slow imports of a command."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


def preload(module: str) -> None:
    if module not in sys.modules:
        with without_collecting():
            import_module(module)


@contextmanager
def without_collecting() -> Iterator[None]:
    """For imports. The garbage collector's passes over the libraries would add a third, and more at exit."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
