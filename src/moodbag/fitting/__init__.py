"""Corpus + recipe -> Predictor, under Lightning. No Hydra, and no files."""

import pyarrow  # noqa: F401 (else the tokenizer's threads wait while one of them imports it)

from moodbag.fitting.protocol import Fit, fit
from moodbag.fitting.recipe import Recipe
from moodbag.preparing.fit_cache import FitCache

__all__ = ["Fit", "FitCache", "Recipe", "fit"]
