"""The API's requests and replies, from which its OpenAPI description is made."""

from typing import Annotated

from pydantic import BaseModel, Field

from moodbag.scoring.explanation import Word
from moodbag.web.bodies import Body

TEXTS = 100_000
EXPLAINED_CHARACTERS = 200_000
Query = Annotated[str, Field(max_length=500)]


class PredictRequest(Body):
    texts: list[str] = Field(
        max_length=TEXTS,
        fail_fast=True,
        description=f"Up to {TEXTS:,} texts.",
        examples=[["I love it", "So dull"]],
    )
    queries: Annotated[list[Query | None], Field(max_length=TEXTS, fail_fast=True)] | None = Field(
        None, description="For each text, the topic to classify it towards, or null."
    )


class ExplainRequest(Body):
    text: str = Field(max_length=EXPLAINED_CHARACTERS, description="One text.", examples=["Not bad at all"])
    query: Query | None = Field(None, description="The topic to classify it towards, one term a line.")
    label: str | None = Field(
        None, max_length=1000, description="The label to explain; by default the answer."
    )


class SearchRequest(Body):
    query: Query = Field(description='Words that must all occur; "quoted" ones in a row.', examples=["story"])
    column: str | None = Field(None, max_length=1000, description="A column of the posts' file to filter by.")
    value: str | None = Field(None, max_length=10_000, description="What the posts must have in that column.")


class Prediction(BaseModel):
    label: str = Field(description="The answer.")
    probabilities: dict[str, float] = Field(description="Of each label; they add up to 1.")


class PresencePrediction(BaseModel):
    labels: list[str] = Field(description="Every label that applies; there may be none.")
    probabilities: dict[str, float] = Field(description="That each label applies.")


class Predictions(BaseModel):
    predictions: list[Prediction] = Field(description="One for each text, in order.")


class PresencePredictions(BaseModel):
    predictions: list[PresencePrediction] = Field(description="One for each text, in order.")


class Explained(BaseModel):
    text: str = Field(description="As the model read it.")
    label: str = Field(description="The label that is explained.")
    score: float = Field(description="The bias plus the words' shares.")
    bias: float = Field(description="The score of an empty text.")
    words: list[Word] = Field(description="`start` and `end` count Unicode code points.")
    prediction: Prediction | PresencePrediction = Field(description="As from /predict.")


class Post(BaseModel):
    text: str
    probability: float
    date: str | None = Field(description="In UTC.")


class Share(BaseModel):
    label: str
    count: int = Field(description="The matching posts that have this label.")
    strongest: list[Post]


class Timeline(BaseModel):
    step: str = Field(description="The length of a period, such as `day`.")
    starts: list[str] = Field(description="Of each period, in UTC.")
    names: list[str] = Field(description="Of each period, such as `2024-Q3`.")
    posts: list[int] = Field(description="The matching posts in each period.")
    counts: list[list[int]] = Field(description="For each period, the posts of each class.")


class Found(BaseModel):
    matches: int = Field(description="The posts that match.")
    classes: list[Share] = Field(description="In the model's order.")
    timeline: Timeline | None = Field(description="Null unless the posts have different dates.")
    undated: int = Field(description="The matching posts that have no date, which the timeline leaves out.")
    topic: str = Field(
        description="The query's terms, one a line. As `query`, it gives /explain these scores."
    )


class Health(BaseModel):
    status: str = Field(description="`ok`")
    task: str = Field(description="`max_label` or `presence`")
    labels: list[str]


class Fault(BaseModel):
    detail: str = Field(description="The cause, and what to do.")
