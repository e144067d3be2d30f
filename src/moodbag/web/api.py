"""`moodbag serve`'s routes."""

import json
from dataclasses import asdict
from typing import Any

import polars as pl
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.fields import strip_texts
from moodbag.scoring.predictor import Predictor
from moodbag.web import schemas
from moodbag.web.batching import Batcher, as_json_lines
from moodbag.web.bodies import parse
from moodbag.web.search import Searchable, summarise
from moodbag.web.server import add_page, new_app

PROBABILITIES = 10_000_000  # in one reply


def model_app(predictor: Predictor, name: str, source: Searchable) -> FastAPI:
    app = new_app(responses={"4XX": {"model": schemas.Fault, "description": "A refused request"}})
    batcher = Batcher(predictor)
    task = "max_label" if predictor.exclusive else "presence"

    @app.post(
        "/predict",
        response_model=schemas.Predictions if predictor.exclusive else schemas.PresencePredictions,
        openapi_extra=schemas.PredictRequest.documented(),
    )
    async def predict(request: Request) -> Response:
        """The answer and the probabilities for each text."""
        asked = await parse(request, schemas.PredictRequest)
        _check(asked, len(predictor.labels))
        predictions = await batcher.predict(asked.texts, asked.queries)
        return Response(b'{"predictions":[%b]}' % predictions, media_type="application/json")

    @app.post("/explain", response_model=schemas.Explained, openapi_extra=schemas.ExplainRequest.documented())
    async def explain(request: Request) -> Any:
        """Each word's share of a label's score."""
        return await run_in_threadpool(_explain, predictor, await parse(request, schemas.ExplainRequest))

    @app.post("/search", openapi_extra=schemas.SearchRequest.documented())
    async def search(request: Request) -> schemas.Found:
        """The posts that match a query, each classified with respect to it."""
        asked = await parse(request, schemas.SearchRequest)
        posts = await run_in_threadpool(source.matching, asked.query, asked.column, asked.value)
        return await run_in_threadpool(summarise, predictor, posts, asked.query)

    @app.get("/health")
    async def health() -> schemas.Health:
        """That the server is up, and what its model predicts."""
        return schemas.Health(status="ok", task=task, labels=predictor.labels)

    model = {
        "labels": predictor.labels,
        "exclusive": predictor.exclusive,
        "vote_shares": predictor.link.vote_shares,
        "explainable": schemas.EXPLAINED_CHARACTERS,
    }
    add_page(app, "/", "try", name=name, model=model)
    filters = [(column, groups.names) for column, groups in source.filters.items()]
    add_page(app, "/posts", "search", name=name, model=model | {"filters": filters}, source=source)
    add_page(app, "/docs", "docs", name=name, model=model)
    _explain(predictor, schemas.ExplainRequest(text="warm up", query=None, label=None))  # builds lazy tables
    return app


def _check(asked: schemas.PredictRequest, labels: int) -> None:
    texts = asked.texts
    if asked.queries is not None and len(asked.queries) != len(texts):
        raise MoodbagError(
            f"There are {len(texts):,} texts but {len(asked.queries):,} queries. Send one a text."
        )
    if len(texts) * labels > PROBABILITIES:
        raise HTTPException(
            413, f"With {labels:,} labels, send at most {PROBABILITIES // labels:,} texts at once."
        )
    if max(map(len, texts), default=0) > limits.TEXT_BYTES // 4:
        limits.check_texts(pl.Series(texts), lambda row: f"texts.{row}")


def _explain(predictor: Predictor, asked: schemas.ExplainRequest) -> dict[str, Any]:
    texts = strip_texts(pl.Series([asked.text]), predictor.inputs.get("strip"))
    margins = predictor.margins(texts, pl.Series([asked.query], dtype=pl.String))
    label = asked.label
    if label is None:
        # The answer need not be the most probable label.
        label = predictor.labels[(predictor.decide(margins) + predictor.probabilities(margins) / 2).argmax()]
    explanation = predictor.explain(texts[0], asked.query, label)
    return asdict(explanation) | {"prediction": json.loads(as_json_lines(predictor, margins))}
