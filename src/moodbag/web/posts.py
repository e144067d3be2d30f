"""A file of posts, read whole."""

from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.batches import batches


class Posts(NamedTuple):
    columns: pl.DataFrame  # the file's own
    texts: pl.Series
    queries: pl.Series


def read_posts(source: Any, trained_on: list[str] | None = None, **options: Any) -> Posts:
    """The rows that have a text. `trained_on` are the text columns to try before `text`."""
    if trained_on and trained_on != ["text"] and not options.get("text"):
        with suppress(MoodbagError):
            return read_posts(source, **options | {"text": trained_on})
    parts = []
    for columns, texts, queries in batches(source, **options):
        filled = texts.str.strip_chars() != ""
        queries = texts.clear(len(texts)).alias("query") if queries is None else queries
        parts.append((columns.filter(filled), texts.filter(filled), queries.filter(filled)))
    if not any(len(part[1]) for part in parts):
        raise MoodbagError(f"{source} holds no texts. Name a file with posts.")
    frames, all_texts, all_queries = zip(*parts, strict=True)
    return Posts(pl.concat(frames, how="diagonal"), pl.concat(all_texts), pl.concat(all_queries))
