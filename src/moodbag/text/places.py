"""From places in a normalised chunk back to places in the chunk as written."""

from collections.abc import Callable

import numpy as np
import regex

from moodbag._native.arrays import offsets_of, owners, run_starts

# What is normalised as one: an entity, or a character with its marks, joiners and skin tone.
_UNIT = regex.compile(r"(?s)(?:&(?:amp;)?#?\w{1,32};|.)[\p{M}\u200c\u200d\U0001f3fb-\U0001f3ff]*")


def as_written(spans: np.ndarray, chunk: str, normalise: Callable[[str], str]) -> np.ndarray:
    """Spans are [tokens, 2]. Tokens that share a written character, as those of ½ do, share one place."""
    units = [part for unit in _UNIT.findall(chunk) for part in _parts(unit, normalise)]
    written = offsets_of(np.array([len(unit) for unit in units]))
    sources = owners(offsets_of(np.array([len(normalise(unit)) for unit in units])))
    if len(sources) != len(normalise(chunk)):  # characters merged across units, as Hangul's letters can
        return np.tile([0, len(chunk)], (len(spans), 1))
    starts, ends = written[sources[spans[:, 0]]], written[sources[spans[:, 1] - 1] + 1]
    groups = run_starts(np.append(0, starts[1:] >= ends[:-1]).cumsum())
    return np.column_stack([starts[groups[:-1]], ends[groups[1:] - 1]]).repeat(np.diff(groups), axis=0)


def _parts(unit: str, normalise: Callable[[str], str]) -> list[str]:
    """What only looks like an entity is so many characters."""
    return list(unit) if unit[0] == "&" and normalise(unit) == unit.lower() else [unit]
