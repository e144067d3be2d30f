"""Where shipped files and caches live."""

import os
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path


def shipped(name: str) -> Path:
    """A file under `data/`, in a checkout or an installed wheel."""
    return Path(str(files("moodbag.data"))) / name


def cache_folder() -> Path:
    return Path(os.environ.get("MOODBAG_CACHE") or user_cache_path("moodbag"))
