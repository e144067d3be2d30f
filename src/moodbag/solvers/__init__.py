"""The optimisers: row-wise and block dual ascent, Newton's method and Adagrad."""

from moodbag.solvers.settings import Adagrad, Exact

__all__ = ["Adagrad", "Exact"]
