"""`app.bsky.feed.searchPosts`, a page at a time, through rate limits and passing faults."""

import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from atproto import Client, exceptions

from moodbag.errors import MoodbagError
from moodbag.io.journal import Record

SERVICE = "https://bsky.social"
PAGE_POSTS = 100  # the most that the API allows
FAULTS = (exceptions.AtProtocolError, httpx.HTTPError, ValueError)  # the SDK lets the last two through


class Page(NamedTuple):
    posts: list[Record]
    cursor: str | None  # of the next page


class RefusedError(MoodbagError):
    """The service understood, and said no."""


def check_service(address: str) -> str:
    try:
        url = urlsplit(address)
        is_safe = url.scheme == "https" or (
            url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
        )
        if is_safe and url.hostname and url.port != 0 and "@" not in url.netloc:
            return address
    except ValueError:
        pass
    raise MoodbagError(f"BLUESKY_SERVICE must be an https address without a password, such as {SERVICE}.")


class Bluesky:
    """`patience` is the most seconds to wait for one page: for rate limits, and apart from that for faults."""

    def __init__(self, tell: Callable[[str], None], patience: float = 24 * 3600) -> None:
        self._handle = os.environ.get("BLUESKY_HANDLE", "").strip().removeprefix("@")
        self._password = os.environ.get("BLUESKY_PASSWORD", "")
        if not (self._handle and self._password):
            raise MoodbagError(
                "Bluesky's search needs an account. Set BLUESKY_HANDLE, and BLUESKY_PASSWORD to an app password."
            )
        self._service = check_service(os.environ.get("BLUESKY_SERVICE") or SERVICE)
        self._tell, self._patience = tell, patience
        self._client: Client | None = None

    def pages(self, query: str, lang: str | None, cursor: str | None = None) -> Iterator[Page]:
        """From the newest post, or from `cursor`, back to the oldest that the service gives."""
        visited = {cursor}
        while True:
            found = self._search({"q": query, "lang": lang, "cursor": cursor, "limit": PAGE_POSTS})
            cursor = found.cursor if found.cursor and found.cursor not in visited else None
            visited.add(cursor)
            yield Page([post for view in found.posts if (post := _post(view, query, lang))], cursor)
            if not cursor:
                return

    def _search(self, params: Any) -> Any:
        pauses = [pause for pause in (1, 2, 4, 8, 16, 32) if 2 * pause <= self._patience]
        waited, may_log_in_again = 0.0, True
        while True:
            try:
                return self._logged_in().app.bsky.feed.search_posts(params)
            except FAULTS as error:
                reply, why = getattr(error, "response", None), self._describe(error)
                status = reply.status_code if reply else None
                code = getattr(reply.content, "error", None) if reply else None
                limit = _seconds_left(error) if status == 429 else None
            # Raised out here, so that no traceback carries the request and its credentials.
            if limit is not None:
                if (waited := waited + limit) > self._patience:
                    raise MoodbagError(f"Bluesky's rate limit is reached. Try again in {limit:,.0f} s.")
                self._wait(limit, "The rate limit is reached")
            elif status is None or status >= 500 or status in (408, 409):
                if not pauses:
                    raise MoodbagError(f"{self._service} keeps failing ({why}). Try again later.")
                self._wait(pauses.pop(0), f"The request failed ({why})")
            elif not self._client:
                raise MoodbagError(
                    f"{self._service} refused the login ({why}). Check BLUESKY_HANDLE and BLUESKY_PASSWORD."
                )
            elif may_log_in_again and (status == 401 or code in ("ExpiredToken", "InvalidToken")):
                self._client, may_log_in_again = None, False
            else:
                raise RefusedError(f"{self._service} refused the search ({why}). Check the query and --lang.")

    def _logged_in(self) -> Client:
        if not self._client:
            client = Client(self._service)
            client.login(self._handle, self._password, fetch_bsky_profile=False)
            self._client = client
        return self._client

    def _wait(self, seconds: float, why: str) -> None:
        self._tell(f"{why}; waiting {seconds:,.0f} s.")
        time.sleep(seconds)

    def _describe(self, error: Exception) -> str:
        """The cause, without the credentials or a token, which a reply may repeat."""
        if not (reply := getattr(error, "response", None)):
            return type(error.__cause__ or error).__name__
        said = [reply.status_code, *(getattr(reply.content, key, None) for key in ("error", "message"))]
        secrets = rf"{re.escape(self._password)}|{re.escape(self._handle)}|eyJ[\w.-]+"
        why = re.sub(secrets, "…", " ".join(str(part) for part in said if part))
        return "".join(filter(str.isprintable, why))[:200]


def _seconds_left(error: Any) -> float:
    if error.retry_after is not None:
        return max(error.retry_after, 1)
    return max(error.reset_at.timestamp() - time.time(), 0) + 1 if error.reset_at else 60


def _post(view: Any, query: str, lang: str | None) -> Record | None:
    """None for a post without words, or one whose author names only other languages."""
    text, langs = getattr(view.record, "text", None), getattr(view.record, "langs", None)
    langs = [str(tag) for tag in langs] if isinstance(langs, list) else []
    if not isinstance(text, str) or not text.strip():
        return None
    if lang and langs and _primary(lang) not in map(_primary, langs):
        return None
    # An author's own `createdAt` can be any date.
    return {"text": text, "id": view.uri, "date": view.indexed_at, "author": view.author.did, "query": query}


def _primary(tag: str) -> str:
    return tag.partition("-")[0].lower()
