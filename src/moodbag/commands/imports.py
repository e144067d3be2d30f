"""The slow imports of a command."""

import gc
import sys
from importlib import import_module


def preload(module: str) -> None:
    """Import without the garbage collector, whose passes over the libraries would add a third, and more at exit."""
    if module in sys.modules or not gc.isenabled():
        return
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()
