import numpy as np
import polars as pl
import pytest

from moodbag import Classifier

WORDS = {"negative": ["awful", "slow"], "neutral": ["open", "located"], "positive": ["great", "lovely"]}
FILLERS = [f"word{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh"]


@pytest.fixture(scope="session")
def model():
    rows = [(f"{word} {filler}", label) for label in WORDS for word in WORDS[label] for filler in FILLERS[:5]]
    return Classifier(model="maxent", features="unigram", c=10, calibrate=False).fit(*zip(*rows, strict=True))


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return path


@pytest.fixture(scope="session")
def reviews():
    """Shop b turns negative in July, over its ticket machine. The model reads 40% of negatives as neutral."""
    random, rows = np.random.default_rng(0), []
    for _ in range(3000):
        shop, month = random.choice(list("abc"), p=[0.55, 0.4, 0.05]), random.integers(1, 13)
        turned = shop == "b" and month >= 7
        label = str(random.choice(list(WORDS), p=[0.7, 0.1, 0.2] if turned else [0.2, 0.2, 0.6]))
        said = "neutral" if label == "negative" and random.random() < 0.4 else label
        words = [*random.choice(FILLERS, 2), random.choice(WORDS[said])]
        words += ["the ticket machine" if turned and label == "negative" else "the", random.choice(FILLERS)]
        date = f"2024-{month:02}-{random.integers(1, 29):02}"
        rows.append((" ".join(words), str(shop), date, label, said))
    return pl.DataFrame(rows, ["text", "shop", "date", "label", "said"], orient="row")
