"""Texts to predictions as JSON. Requests that wait at the same time share one call of the model."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from moodbag._native.arrays import offsets_of
from moodbag.io.fields import strip_texts
from moodbag.scoring.predictor import Predictor

BATCH_CHARACTERS = 2_000_000
QUICK_CHARACTERS = 20_000  # scored sooner than a thread could take them over


def margins_of(predictor: Predictor, texts: pl.Series, queries: pl.Series | None) -> np.ndarray:
    return predictor.margins(strip_texts(texts, predictor.inputs.get("strip")), queries)


def as_json_lines(predictor: Predictor, margins: np.ndarray) -> bytes:
    decided, names = predictor.decide(margins), pl.Series(predictor.labels, dtype=pl.String)
    chosen = names.gather(decided.nonzero()[1])
    if predictor.exclusive:
        answers = chosen.alias("label")
    else:
        answers = pl.Series(
            "labels", pa.LargeListArray.from_arrays(offsets_of(decided.sum(1)), chosen.to_arrow())
        )
    columns = zip(predictor.labels, predictor.probabilities(margins).T.copy(), strict=True)
    probabilities = pl.DataFrame([pl.Series(*column) for column in columns]).to_struct("probabilities")
    return pl.DataFrame([answers, probabilities]).write_ndjson().encode()


class _Request(NamedTuple):
    texts: list[str]
    queries: list[str | None] | None
    size: int
    answer: asyncio.Future[bytes]


class Batcher:
    """A call of the model has a fixed cost, and works once on each distinct word however many texts hold it."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._waiting: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def predict(self, texts: list[str], queries: list[str | None] | None) -> bytes:
        """A JSON object a text, with commas between."""
        if not texts:
            return b""
        size = sum(map(len, texts)) + len(texts) * len(self._predictor.labels)
        size += sum(map(len, filter(None, queries or ())))
        request = _Request(texts, queries, size, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answer

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(0)  # lets requests that have arrived join
            requests, size = [], 0
            while self._waiting and size < BATCH_CHARACTERS:
                requests.append(self._waiting.popleft())
                size += requests[-1].size
            await self._answer(requests, size)

    async def _answer(self, requests: list[_Request], size: int) -> None:
        try:
            if size < QUICK_CHARACTERS:
                answers = self._score(requests)
            else:
                answers = await asyncio.wrap_future(self._thread.submit(self._score, requests))
        except Exception as error:
            if len(requests) > 1:  # one request's fault is not the others'
                for request in requests:
                    await self._answer([request], request.size)
            elif not requests[0].answer.done():
                requests[0].answer.set_exception(error)
            return
        for request, answer in zip(requests, answers, strict=True):
            if not request.answer.done():
                request.answer.set_result(answer)

    def _score(self, requests: list[_Request]) -> list[bytes]:
        texts = pl.Series(list(chain.from_iterable(request.texts for request in requests)), dtype=pl.String)
        queries = None
        if any(request.queries for request in requests):
            asked = chain.from_iterable(
                request.queries or [None] * len(request.texts) for request in requests
            )
            queries = pl.Series(list(asked), dtype=pl.String)
        lines = as_json_lines(self._predictor, margins_of(self._predictor, texts, queries))
        line_ends = (np.frombuffer(lines, np.uint8) == ord("\n")).nonzero()[0]
        ends = line_ends[np.cumsum([len(request.texts) for request in requests]) - 1].tolist()
        return [lines[start + 1 : end].replace(b"\n", b",") for start, end in pairwise([-1, *ends])]
