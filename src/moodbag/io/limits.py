"""The sizes past which input is refused."""

from collections.abc import Callable

import polars as pl

from moodbag.errors import MoodbagError

TEXT_BYTES = 10_000_000
LABELS = 5_000
VOTE_CELLS = 1_000_000_000


def check_texts(texts: pl.Series, place: Callable[[int], str]) -> pl.Series:
    # The whole column's size is known at once, and is nearly always under the limit for one text.
    if texts.estimated_size() > TEXT_BYTES and (long := texts.str.len_bytes() > TEXT_BYTES).any():
        raise too_long(place(long.arg_true()[0]))
    return texts


def too_long(place: str) -> MoodbagError:
    return MoodbagError(f"{place} is over the limit of {TEXT_BYTES / 1e6:g} MB a text. Shorten or divide it.")


def check_labels(rows: int, labels: int, holder: str) -> None:
    if labels > LABELS:
        raise MoodbagError(
            f"{holder} has {labels:,} or more different labels, and the limit is {LABELS:,}. If they are ids or "
            "amounts, such as prices, use the column of classes, or sort the amounts into a few ranges."
        )
    if rows * labels > VOTE_CELLS:
        raise MoodbagError(
            f"{holder} has {rows:,} rows and {labels:,} labels, and the limit of their product is "
            f"{VOTE_CELLS:,}. Use fewer rows, or merge labels."
        )
