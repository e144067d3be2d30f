import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def posts():
    """1,201 posts in three classes: a prime number, so that no count of processes divides it."""
    random = np.random.default_rng(0)
    words = np.array([f"word{i}" for i in range(600)])
    labels = random.integers(0, 3, 1201)
    leanings = random.dirichlet(np.full(600, 0.7), 3)
    texts = [" ".join(random.choice(words, 8, p=leanings[label])) for label in labels]
    return texts, np.array(["angry", "calm", "sad"])[labels].tolist()


@pytest.fixture
def posts_file(posts, tmp_path):
    pl.DataFrame({"text": posts[0], "label": posts[1]}).write_csv(tmp_path / "posts.csv")
    return tmp_path / "posts.csv"
