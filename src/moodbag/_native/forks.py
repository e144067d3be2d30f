"""Polars in a forked process, such as a worker of `multiprocessing` or of a preloading server.

A fork copies Polars' thread pool without its threads, so whatever is handed to the pool waits for ever. Constructors,
slices, `gather` and expressions with one input do not use it; predicting and explaining keep to those and `evaluate`.
"""

import multiprocessing
import os
from threading import Event, Thread

import polars as pl

from moodbag.errors import MoodbagError

PATIENCE = 1.0  # seconds; a live pool answers in a thousandth of that

_forked = Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked.set)


def evaluate(values: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()` that gives one result a value, computed by the calling thread.

    Polars gives an expression's arguments to its pool unless the query has an expression for each of its threads.
    """
    padding = [pl.first().alias(f"{values.name} {number}") for number in range(pl.thread_pool_size())]
    return values.to_frame().select_seq(expression, *padding).to_series()


def check_can_fit() -> None:
    """Fitting needs the pool. It is alive in a forked process only if the parent never started it."""
    if not (_forked.is_set() or multiprocessing.parent_process()):
        return
    probe = Thread(target=lambda: pl.DataFrame({"a": [1]}).select(pl.first(), b=pl.first() + 1), daemon=True)
    probe.start()
    probe.join(PATIENCE)
    if probe.is_alive():
        raise MoodbagError(
            "Cannot fit in a process that was forked after its parent used Polars, as moodbag does. Start workers with "
            'multiprocessing.get_context("spawn") or with joblib\'s default backend, or fit before forking.'
        )
