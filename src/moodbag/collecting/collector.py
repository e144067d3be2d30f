"""Pages of a search to a file: each post once, going on where the last run stopped."""

import json
from collections.abc import Callable, Iterator
from itertools import chain

import polars as pl

from moodbag.collecting.bluesky import Bluesky, Page, RefusedError
from moodbag.corpus.corpus import text_keys
from moodbag.io.journal import Journal, Record
from moodbag.replacing import replacing

LATEST_PAGES = 5


class Seen:
    """A post is a duplicate if its id is known, or its text but for case and spacing."""

    def __init__(self) -> None:
        self._known: set[object] = set()

    def new(self, posts: list[Record]) -> list[Record]:
        fresh = []
        keys = text_keys(pl.Series([post["text"] for post in posts], dtype=pl.String))
        for post, key in zip(posts, keys, strict=True):
            if self._known.isdisjoint(marks := {str(post["id"]), key}):
                fresh.append(post)
            self._known |= marks
        return fresh


def collect(
    service: Bluesky, journal: Journal, query: str, lang: str | None, limit: int, tell: Callable[[str], None]
) -> int:
    """Append up to `limit` new posts, and return their number."""
    seen, search = Seen(), json.dumps([query, lang])
    bookmark = journal.path.with_name(f".{journal.path.name}.cursors")
    has_posts = bool(seen.new(journal.read(["id"])))
    cursors = json.loads(bookmark.read_bytes()) if has_posts and bookmark.exists() else {}
    added = 0
    for page in _resumed(service, query, lang, cursors.get(search), tell):
        fresh = seen.new(page.posts)
        journal.append(fresh[: limit - added])
        # The cursor moves once the whole page is on disk: a crash repeats a page, and never skips one.
        if added + len(fresh) <= limit:
            cursors[search] = page.cursor
        with replacing(bookmark, durable=True) as stream:
            stream.write(json.dumps(cursors).encode())
        added = min(added + len(fresh), limit)
        if added == limit:
            break
        if page.cursor:
            tell(f"{added:,} new posts")
    return added


def latest(service: Bluesky, query: str, lang: str | None) -> list[Record]:
    pages = zip(range(LATEST_PAGES), service.pages(query, lang), strict=False)
    return Seen().new([post for _, page in pages for post in page.posts])


def _resumed(
    service: Bluesky, query: str, lang: str | None, cursor: str | None, tell: Callable[[str], None]
) -> Iterator[Page]:
    pages = service.pages(query, lang, cursor)
    try:
        return chain([next(pages)], pages)
    except RefusedError:
        if not cursor:
            raise
        tell("The service no longer knows where the last run stopped; starting from the newest post.")
        return service.pages(query, lang)
