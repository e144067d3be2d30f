import numpy as np
import pytest
from scipy.sparse import csr_array

from moodbag.io.strings import as_texts
from moodbag.paths import shipped


@pytest.fixture(scope="session")
def reviews():
    """Negative and positive sentences in turn, so that any start of them is balanced."""
    sides = [(shipped("polarity") / f"{side}.txt").read_text("utf-8") for side in ("negative", "positive")]
    texts = [text for pair in zip(*(side.split("\n")[:1500] for side in sides), strict=True) for text in pair]
    return texts, np.arange(len(texts)) % 2


@pytest.fixture(scope="session")
def matrix_of():
    def matrix(model, texts):
        offsets, ids, values, names = model.predictor_.export(as_texts(texts))
        return csr_array((values.astype(float), ids, offsets.astype(np.int32)), (len(texts), len(names)))

    return matrix
