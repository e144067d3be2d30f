import pytest

from moodbag.paths import shipped


@pytest.fixture(scope="session")
def reviews():
    """1,000 sentences, negative and positive in turn."""
    sides = [(shipped("polarity") / f"{side}.txt").read_text("utf-8") for side in ("negative", "positive")]
    texts = [text for pair in zip(*(side.split("\n")[:500] for side in sides), strict=True) for text in pair]
    return texts, ["bad", "good"] * 500


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
