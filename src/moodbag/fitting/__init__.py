"""Corpus + recipe -> Predictor, under Lightning. No Hydra, and no files."""

from moodbag.fitting.memo import Memo
from moodbag.fitting.protocol import Fit, fit, score
from moodbag.fitting.recipe import Recipe

__all__ = ["Fit", "Memo", "Recipe", "fit", "score"]
