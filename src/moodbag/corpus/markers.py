"""Labels from emoticons, after Go, Huang and Bhayani: a marker gives its class, and leaves the text."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from moodbag.errors import MoodbagError

# Matched first and kept, so that neither the ":/" nor an "=D" of a link is a marker.
LINK = r"(?:[a-z]+://|www\.)[a-z0-9_./~%?&=#+\-]*"
ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
EMOJI_MODIFIERS = r"[\x{FE0F}\x{1F3FB}-\x{1F3FF}]*"


def find_markers(texts: pl.Series, markers: Mapping[Any, Any]) -> tuple[pl.Series, pl.DataFrame]:
    """The texts without markers, and for each class a column that says whether the text had one of its."""
    if not isinstance(markers, Mapping) or not all(isinstance(m, list | None) for m in markers.values()):
        raise MoodbagError(
            "data.markers needs a list for each class, as in {joy: ['#happy'], anger: ['#angry']}."
        )
    classes = {
        str(name): [str(m) for m in listed if str(m).strip()] for name, listed in markers.items() if listed
    }
    if not classes or not all(classes.values()):
        raise MoodbagError("data.markers has a class without a marker. Give each class one or more.")
    pattern = rf"(?i)({LINK})|{_any_of([marker for listed in classes.values() for marker in listed])}"
    texts = texts.str.replace_many(ENTITIES)
    found = pl.DataFrame({name: pl.repeat(False, len(texts), eager=True) for name in classes})
    # Taking a marker out can bring the halves of another together.
    for _ in range(4):
        matches = texts.str.extract_all(pattern)
        marked = pl.DataFrame(
            {
                name: matches.list.eval(pl.element().str.contains(rf"(?i)^(?:{_any_of(listed)})$")).list.any()
                for name, listed in classes.items()
            }
        )
        found = pl.DataFrame([found[name] | marked[name] for name in classes])
        # A double space would show where the marker stood.
        texts = texts.str.replace_all(pattern, " ${1}").str.replace_all(r"\s+", " ").str.strip_chars()
        remaining = pl.select(pl.any_horizontal(list(marked))).to_series()
        if not remaining.any():
            break
    return texts.zip_with(~remaining, pl.Series([""])), found


def _any_of(markers: list[str]) -> str:
    return "|".join(map(_pattern, sorted(markers, key=len, reverse=True)))


def _pattern(marker: str) -> str:
    """`:)` also matches `:)))`; `:D` does not match `:Dog`, nor `#sad` `#sadly`."""
    marker = marker.replace("\ufe0f", "")
    body = EMOJI_MODIFIERS.join(pl.escape_regex(letter) for letter in marker) + "+" + EMOJI_MODIFIERS
    start = r"(?-u:\b{start-half})" if re.match(r"\w", marker, re.ASCII) else ""
    end = r"(?-u:\b{end-half})" if re.search(r"\w$| ", marker, re.ASCII) else ""
    return start + body + end
