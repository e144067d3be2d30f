"""The files of a WordNet database, in a folder or a zip file."""

import zipfile
import zlib
from hashlib import file_digest
from pathlib import Path, PurePosixPath

from moodbag.errors import MoodbagError

PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
REQUIRED_FILES = [
    "lexnames",
    *(name.format(pos) for name in ("index.{}", "data.{}", "{}.exc") for pos in PARTS_OF_SPEECH.values()),
]
# These are optional. In both, a line starts with a sense key and ends with that sense's count.
COUNT_FILES = ["cntlist.rev", "index.sense"]
_FILES = REQUIRED_FILES + COUNT_FILES
_ADVICE = "Name the folder or zip file that holds data.noun, as NLTK's wordnet.zip does."


def read_files(path: Path) -> dict[str, bytes]:
    """The content of each file, by its name."""
    try:
        files = {file.name: file.read_bytes() for file in _in_folder(path)} if path.is_dir() else _unzip(path)
    except OSError as error:
        raise _unreadable(path, error) from error
    if "data.noun" not in files:
        below = sorted(path.glob("*/data.noun"))
        advice = f"Try features.wordnet={below[0].parent}." if below else _ADVICE
        raise MoodbagError(f"{path} holds no WordNet. {advice}")
    if missing := [name for name in REQUIRED_FILES if name not in files]:
        advice = "Copy it from NLTK's wordnet.zip." if missing == ["lexnames"] else "Download it again."
        raise MoodbagError(f"The WordNet in {path} lacks {', '.join(missing)}, which NLTK needs. {advice}")
    return files


def content_hashes(path: Path) -> dict[str, bytes]:
    """A hash of each file in the folder, or of the zip file as a whole, which is quicker than unpacking it."""
    hashes = {}
    try:
        for file in _in_folder(path) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                hashes["zip" if file == path else file.name] = file_digest(stream, "sha256").digest()
    except OSError as error:
        raise _unreadable(path, error) from error
    return hashes


def _in_folder(folder: Path) -> list[Path]:
    return [folder / name for name in _FILES if (folder / name).exists()]


def _unzip(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {PurePosixPath(name): name for name in archive.namelist()}
            folders = [entry.parent for entry in entries if entry.name == "data.noun"]
            if len(folders) > 1:
                raise MoodbagError(f"{path} holds {len(folders)} WordNets. Unpack it, and name one folder.")
            wanted = [folder / name for folder in folders for name in _FILES]
            return {entry.name: archive.read(entries[entry]) for entry in wanted if entry in entries}
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # RuntimeError: it needs a password
        raise MoodbagError(f"{path} cannot be read as a zip file ({error}). {_ADVICE}") from error


def _unreadable(path: Path, error: OSError) -> MoodbagError:
    return MoodbagError(f"features.wordnet={path} cannot be read ({error.strerror}). {_ADVICE}")
