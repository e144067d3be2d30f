"""Where shipped files and caches live."""

import os
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

READY_MADE = ("sentiment", "sentiment-contextual")  # the models under data/


def shipped(name: str) -> Path:
    """A file under `data/`, in a checkout or an installed wheel."""
    return Path(str(files("moodbag.data"))) / name


def model_path(run: str | os.PathLike[str]) -> Path:
    """Where to read the model that a user names. An existing path wins over a ready-made model of its name."""
    name = os.fspath(run)
    return shipped(name) if name in READY_MADE and not os.path.lexists(name) else Path(name).expanduser()


def cache_folder() -> Path:
    return Path(os.environ.get("MOODBAG_CACHE") or user_cache_path("moodbag"))


def starts_as_a_model(path: Path) -> bool:
    """A model may be saved under any name. Its JSON header follows eight bytes that give the length."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[6:] == b"\0\0{"
