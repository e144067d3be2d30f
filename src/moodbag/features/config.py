"""From the `features` and `text` config groups to a featurizer."""

from collections.abc import Mapping
from typing import Any

from moodbag.features.featurizer import Featurizer
from moodbag.features.weighting import Weighting
from moodbag.parts import build


def featurizer_from(config: Mapping[str, Any]) -> Featurizer:
    """The config is resolved. Keys of `features` that are not read here feed its interpolations."""
    features = config["features"]
    return Featurizer(
        build(config["text"]),
        {name: block for name, block in build(features["blocks"]).items() if block is not None},
        Weighting(features["tf"], features["idf"], features["unit_length"]),
        features["min_df"],
        features.get("many_rows", Featurizer.many_rows),
    )
