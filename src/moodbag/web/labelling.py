"""`moodbag label`'s routes. The server holds the one state, so any number of tabs agree."""

from collections.abc import Iterator
from contextlib import contextmanager
from secrets import token_hex
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from fastapi import FastAPI, HTTPException, Request
from pydantic import Field

from moodbag.errors import MoodbagError
from moodbag.evaluation.sheets import Answer
from moodbag.io import limits
from moodbag.web.answers import AnswerFile
from moodbag.web.bodies import Body, parse
from moodbag.web.posts import Posts
from moodbag.web.server import add_page, new_app

if TYPE_CHECKING:
    from moodbag.scoring.predictor import Predictor


class Given(Body):
    id: str = Field(max_length=100)
    labels: Annotated[list[str], Field(max_length=limits.LABELS, fail_fast=True)] | None


class Stamped(Given):
    """An answer as a tab saw it. The stamp tells it from an equal answer that was given later."""

    stamp: str | None = Field(max_length=100)


def least_certain_first(predictor: "Predictor", posts: Posts) -> np.ndarray:
    """By the gap between the two likeliest labels; with several a post, by the label nearest to even odds."""
    from moodbag.web.batching import margins_of

    margins = margins_of(predictor, posts.texts, posts.queries)
    probabilities = predictor.probabilities(margins)
    if predictor.exclusive:
        certainty = np.ptp(np.sort(probabilities)[:, -2:], axis=1)
    else:
        certainty = np.abs(probabilities - 0.5).min(1)
    return certainty.argsort(kind="stable")


class Desk:
    """An answer counts only after the store has it, and only undoing it makes room for another."""

    def __init__(self, store: AnswerFile) -> None:
        self._store, self._answers = store, store.load()
        self._stamps: dict[str, str] = {}  # of the answers given since the start
        self._version = self._file_version()

    def state(self, current: str | None = None, last: str | None = None) -> dict[str, Any]:
        """By default with the first post that has no answer, and the newest answer of any tab."""
        if current is None:
            current = next((name for name in self._store.ids if name not in self._answers), None)
        last = last or next(reversed(self._answers), None)
        skipped = len(self._skipped())
        return {
            "post": None if current is None else {"id": current, **self._store.post(current)._asdict()},
            "last": last and {"id": last, "labels": self._answers[last], "stamp": self._stamps.get(last)},
            "labelled": len(self._answers) - skipped,
            "skipped": skipped,
            "total": len(self._store.ids),
        }

    def answer(self, name: str, labels: Answer) -> None:
        self._check_known(name)
        question = self._store.question
        if labels is not None:
            if not {*labels} <= {*question.labels} or (question.exclusive and len(labels) != 1):
                raise MoodbagError(f"labels: give {question}; or null to skip.")
            labels = [label for label in question.labels if label in labels]
        if name not in self._answers:
            with self._saving():
                self._store.add(name, labels)
            self._answers[name], self._stamps[name] = labels, token_hex(8)
        elif (first := self._answers[name]) != labels:
            raise HTTPException(
                409, f"Not saved: that post was already {_described(first)} in another tab, which stands."
            )

    def undo(self, seen: Stamped) -> None:
        self._check_known(seen.id)
        if seen.id not in self._answers:
            raise HTTPException(
                409, "Nothing was undone: that answer is already undone, perhaps by another tab."
            )
        now = self._answers[seen.id]
        if now != seen.labels or self._stamps.get(seen.id, seen.stamp) != seen.stamp:
            raise HTTPException(
                409, f"Nothing was undone: that post has since been {_described(now)} in another tab."
            )
        self._remove({seen.id})

    def revisit(self) -> None:
        self._remove(self._skipped())

    def _skipped(self) -> set[str]:
        return {name for name, answer in self._answers.items() if answer is None}

    def _remove(self, names: set[str]) -> None:
        with self._saving():
            self._store.remove(names)
        for name in names:
            del self._answers[name]

    def _check_known(self, name: str) -> None:
        if name not in self._store.ids:
            raise HTTPException(404, "id: this file has no such post. Reload the page.")

    @contextmanager
    def _saving(self) -> Iterator[None]:
        """Writing to a file that was moved would start a new one; writing to an edited one could undo the edit."""
        if self._file_version() != self._version:
            raise HTTPException(
                409,
                f"Not saved: {self._store.path.name} was moved, deleted or changed by another program. "
                "Move it back, or start moodbag label again with --out naming it.",
            )
        try:
            yield
        except OSError as error:
            raise HTTPException(
                507, f"Not saved: {error.strerror}. Put that right, and try again."
            ) from error
        finally:
            self._version = self._file_version()

    def _file_version(self) -> tuple[int, int] | None:
        try:
            status = self._store.path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns


def _described(answer: Answer) -> str:
    return "skipped" if answer is None else f"labelled {', '.join(answer) or 'with nothing'}"


def labelling_app(
    store: AnswerFile, name: str, out: str, guidelines: str, examples: list[dict[str, Any]]
) -> FastAPI:
    # The routes do not yield between reading and writing the desk, so they need no lock.
    app, desk = new_app(openapi_url=None), Desk(store)

    @app.get("/state")
    async def state() -> dict[str, Any]:
        return desk.state() | {"examples": examples}

    @app.post("/answer")
    async def answer(request: Request) -> dict[str, Any]:
        given = await parse(request, Given)
        desk.answer(given.id, given.labels)
        return desk.state(last=given.id)

    @app.post("/undo")
    async def undo(request: Request) -> dict[str, Any]:
        seen = await parse(request, Stamped)
        desk.undo(seen)
        return desk.state(seen.id)

    @app.post("/revisit")
    async def revisit(request: Request) -> dict[str, Any]:
        await parse(request, Body)
        desk.revisit()
        return desk.state()

    model = {"labels": store.question.labels, "exclusive": store.question.exclusive}
    add_page(app, "/", "label", name=name, out=out, guidelines=guidelines, model=model)
    return app
