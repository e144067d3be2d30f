"""Student's t distribution and Holm's correction. They are all that moodbag would need SciPy for."""

from collections.abc import Sequence
from functools import cache
from math import atan, exp, lgamma, pi, sqrt

import numpy as np

SIGNIFICANT = 0.05
MOST_FREEDOM = 1000  # beyond which t is as good as normal


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    return (nodes + 1) / 2, weights / 2


def student_p(t: float, freedom: float) -> float:
    """P(|T| > t) = 2 / B(1/2, f/2) times the integral of cos(x)^(f - 1) from atan(t / sqrt(f)) to pi/2."""
    freedom = min(freedom, MOST_FREEDOM)
    start, (nodes, weights) = atan(t / sqrt(freedom)), _quadrature()
    integral = (pi / 2 - start) * weights @ np.cos(start + (pi / 2 - start) * nodes) ** (freedom - 1)
    return min(1.0, 2 * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2)) / sqrt(pi) * float(integral))


def student_bound(freedom: float) -> float:
    """The t within which 95% of the distribution lies, by bisection."""
    low, high = 1.0, 13.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if student_p(middle, freedom) > SIGNIFICANT else (low, middle)
    return high


def holm(p_values: Sequence[float], family: int) -> list[float]:
    """Holm's step-down correction: the i-th smallest p, from 0, times `family - i`, and no less than those before.

    `family` may count further tests, whose p is then taken to be 1.
    """
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * (family - np.arange(len(order))))
    return corrected.clip(max=1).tolist()
