import numpy as np
import pytest

from moodbag import MoodbagError
from moodbag.features.vectors.pieces import Vectors


def test_a_stored_tokenizer_that_this_version_cannot_read_asks_for_an_upgrade():
    block = Vectors(model="gone")
    block.tokenizer_ = np.frombuffer(b'{"version": "99.0"}', np.uint8)
    block.words_, block.word_pieces_, block.word_offsets_ = [], np.zeros(0, np.int32), np.zeros(1, np.int64)
    with pytest.raises(MoodbagError, match="pip install --upgrade tokenizers"):
        block.parts(["unseen"])
