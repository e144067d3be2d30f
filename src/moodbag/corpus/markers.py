"""Labels from emoticons, after Go, Huang and Bhayani: a marker gives its class, and leaves the text."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from moodbag.corpus.corpus import text_keys
from moodbag.corpus.rows import Rows
from moodbag.errors import MoodbagError

# Matched first and kept, so that neither the ":/" nor an "=D" of a link is a marker.
LINK = r"(?:[a-z]+://|(?-u:\b)www\.)[a-z0-9_./~%?&=#+\-]*"
ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
EMOJI_MODIFIERS = r"[\x{FE0F}\x{1F3FB}-\x{1F3FF}]*"


def label_by_markers(
    rows: Rows,
    markers: Mapping[Any, Any],
    unmarked: str | None,
    reposts: str | None,
    holder: str,
    notes: list[str],
) -> Rows:
    if reposts:
        try:
            reposted = rows.cells["text"].str.contains(reposts)
        except pl.exceptions.PolarsError as error:
            raise MoodbagError(f"data.reposts={reposts} is not a pattern. Check its brackets.") from error
        rows = rows.without(reposted, "that are reposts", holder, notes)
    texts, found = find_markers(rows.cells["text"], markers)
    label = pl.coalesce(*(pl.when(has).then(pl.lit(has.name)) for has in found), pl.lit(unmarked, pl.String))
    marked: dict[str, Any] = {
        "text": texts,
        "label:marker": label,
        "classes": found.sum_horizontal(),
        "key": text_keys(texts),
    }
    rows = replace(rows, cells=rows.cells.with_columns(**marked))
    for unwanted, why in (
        (pl.col("label:marker").is_null(), "without a marker"),
        (pl.col("classes") > 1, "with markers of several classes"),
        (pl.col("text") == "", "with nothing but markers"),
        (pl.col("label:marker").n_unique().over("key") > 1, "whose copies have other markers"),
        (~pl.col("key").is_first_distinct(), "that are duplicates"),
    ):
        rows = rows.without(rows.cells.select(unwanted).to_series(), why, holder, notes)
    return rows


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
