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


class _Job(NamedTuple):
    texts: list[str]
    queries: list[str | None] | None
    size: int
    answer: asyncio.Future[bytes]


class Batcher:
    """A call of the model has a fixed cost, and works once on each distinct word however many texts hold it."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._waiting: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def predict(self, texts: list[str], queries: list[str | None] | None) -> bytes:
        """A JSON object a text, with commas between."""
        if not texts:
            return b""
        size = sum(map(len, texts)) + len(texts) * len(self._predictor.labels)
        size += sum(map(len, filter(None, queries or ())))
        self._waiting.append(job := _Job(texts, queries, size, asyncio.get_running_loop().create_future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.answer

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(0)  # lets requests that have arrived join
            jobs, size = [], 0
            while self._waiting and size < BATCH_CHARACTERS:
                jobs.append(self._waiting.popleft())
                size += jobs[-1].size
            await self._answer(jobs, size)

    async def _answer(self, jobs: list[_Job], size: int) -> None:
        try:
            if size < QUICK_CHARACTERS:
                answers = self._score(jobs)
            else:
                answers = await asyncio.wrap_future(self._thread.submit(self._score, jobs))
        except Exception as error:
            if len(jobs) > 1:  # one request's fault is not the others'
                for job in jobs:
                    await self._answer([job], job.size)
            elif not jobs[0].answer.done():
                jobs[0].answer.set_exception(error)
            return
        for job, answer in zip(jobs, answers, strict=True):
            if not job.answer.done():
                job.answer.set_result(answer)

    def _score(self, jobs: list[_Job]) -> list[bytes]:
        texts, queries = (
            pl.Series(list(chain.from_iterable(job.texts for job in jobs)), dtype=pl.String),
            None,
        )
        if any(job.queries for job in jobs):
            asked = chain.from_iterable(job.queries or [None] * len(job.texts) for job in jobs)
            queries = pl.Series(list(asked), dtype=pl.String)
        lines = as_json_lines(self._predictor, margins_of(self._predictor, texts, queries))
        line_ends = (np.frombuffer(lines, np.uint8) == ord("\n")).nonzero()[0]
        ends = line_ends[np.cumsum([len(job.texts) for job in jobs]) - 1].tolist()
        return [lines[start + 1 : end].replace(b"\n", b",") for start, end in pairwise([-1, *ends])]
