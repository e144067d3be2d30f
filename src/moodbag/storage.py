"""The model file: safetensors arrays, and JSON that names each part through the registry. No code, no pickle."""

import json
import lzma
import math
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from moodbag.errors import MoodbagError
from moodbag.migrations import current_state
from moodbag.parts import name_of, part_named
from moodbag.replacing import replacing

FORMAT_VERSION = 2
_LONG_LIST = 64  # longer lists of strings go in an array, as the JSON header may hold only 100 MB
# A matrix in which a smaller share is not zero is stored as those cells, with one bit for each cell of all.
_SPARSE = 1 / 2
_PACKED = "packed"
_THOROUGH = 8_000_000  # bytes; more are packed six times as fast, to a file that is an eighth larger


def dumps(part: object, packed: bool = False) -> bytes:
    """The bytes of a model file that holds `part`. A `packed` one is smaller, and slower to write and read."""
    arrays: dict[str, np.ndarray] = {}
    model = _dump(part, arrays)
    arrays = {_PACKED: _pack(arrays)} if packed else arrays
    header = {"format_version": FORMAT_VERSION, "checksum": _checksum(model, arrays), "model": model}
    return save(arrays, {"moodbag": json.dumps(header)})


def loads(data: bytes, name: object = "The stored model") -> Any:
    """The part that `dumps` was given, once its `check_loaded`, if it has one, accepts it. Errors call it `name`."""

    def damaged(cause: str = "") -> MoodbagError:
        return MoodbagError(
            f"{name} is damaged, or is not a moodbag model{cause}. Copy it again, or train it anew."
        )

    try:
        arrays = load(data)
        # safetensors reads metadata only from a path. The format: the length of a JSON header, then the header.
        end = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(json.loads(data[8:end])["__metadata__"]["moodbag"])
        if header["format_version"] > FORMAT_VERSION:
            raise MoodbagError(
                f"{name} has format version {header['format_version']}, and this moodbag reads up to "
                f"{FORMAT_VERSION}. Upgrade moodbag."
            )
        if header["checksum"] != _checksum(header["model"], arrays):
            raise damaged()
        part = _restore(header["model"], _unpack(arrays[_PACKED]) if _PACKED in arrays else arrays)
    except MoodbagError:
        raise
    except (SafetensorError, lzma.LZMAError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged() from error
    try:
        if hasattr(part, "check_loaded"):
            part.check_loaded()
    except Exception as error:  # whatever a malformed part makes the checks or their libraries raise
        raise damaged(f" ({str(error).rstrip('.')})") from error
    return part


def write(part: object, path: Path, packed: bool = False) -> None:
    """All or nothing: the file appears under its name only when it is whole."""
    data = dumps(part, packed)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=True) as file:
            file.write(data)
    except OSError as error:
        raise MoodbagError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error


def read(path: Path) -> Any:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise MoodbagError(f"Cannot read {path}: {error.strerror}.") from error
    return loads(data, path)


def _checksum(model: Any, arrays: dict[str, np.ndarray]) -> int:
    total = zlib.crc32(json.dumps(model).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), total)
        total = zlib.crc32(array.ravel().view(np.uint8).data, total)
    return total


def _pack(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """One LZMA stream. Like bytes compress best together, so each array's first bytes come first, and so on."""
    planes = {
        f"{name} {array.dtype.str}": np.ascontiguousarray(array[..., None].view(np.uint8).T)
        for name, array in arrays.items()
    }
    data = save(planes)
    return np.frombuffer(lzma.compress(data, preset=6 if len(data) < _THOROUGH else 1), np.uint8)


def _unpack(packed: np.ndarray) -> dict[str, np.ndarray]:
    arrays = {}
    for key, planes in load(lzma.decompress(packed.data)).items():
        name, dtype = key.split()
        arrays[name] = np.ascontiguousarray(planes.T).view(dtype)[..., 0]
    return arrays


def _dump(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    def stored(array: np.ndarray) -> str:
        if array.dtype.kind not in "biuf":
            raise MoodbagError(f"An array of {array.dtype} cannot be saved. Keep it in the part as a list.")
        arrays[str(len(arrays))] = np.asarray(array, order="C")
        return str(len(arrays) - 1)

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray):
        if value.ndim == 2 and value.dtype.kind == "f":
            filled = (value != 0).ravel()
            if np.count_nonzero(filled) < _SPARSE * value.size:
                cells, bits = value.ravel()[filled], np.packbits(filled)
                return {"sparse": stored(cells), "filled": stored(bits), "shape": value.shape}
        return {"array": stored(value)}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        if len(value) > _LONG_LIST and set(map(type, value)) == {str}:
            return {"strings": stored(np.frombuffer(json.dumps(list(value)).encode(), np.uint8))}
        return [_dump(item, arrays) for item in value]
    if isinstance(value, Mapping):
        if not all(isinstance(key, str | int | float | np.generic | None) for key in value):
            raise MoodbagError("A dict whose keys are not strings or numbers cannot be saved. Use a list.")
        return {"items": [[_dump(key, arrays), _dump(item, arrays)] for key, item in value.items()]}
    name = name_of(value)
    if not is_dataclass(value):
        raise MoodbagError(f'The part "{name}" cannot be saved. Make it a dataclass.')
    state = {f.name: _dump(getattr(value, f.name), arrays) for f in fields(value) if hasattr(value, f.name)}
    return {"part": name, "state": state}


def _restore(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [_restore(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "sparse" in value:
        cells, filled = arrays[value["sparse"]], np.unpackbits(arrays[value["filled"]]).view(bool)
        matrix = np.zeros(len(filled), cells.dtype)
        matrix[filled] = cells
        return matrix[: math.prod(value["shape"])].reshape(value["shape"])
    if "strings" in value:
        return json.loads(arrays[value["strings"]].tobytes())
    if "items" in value:
        return {key: _restore(item, arrays) for key, item in value["items"]}
    part: Any = object.__new__(part_named(value["part"]))
    state = current_state(value["part"], value["state"])
    for field in fields(part):
        if field.name in state:
            object.__setattr__(part, field.name, _restore(state[field.name], arrays))
    return part
