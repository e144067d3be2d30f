"""The proximal step that both kinds of dual ascent take.

The duals A give the weights V = X' A. All rows share the bias and the frequent features, so weights that equalled
V at once would overshoot and jitter. Instead, in one pass over the rows, feature j moves from its weight W0 at
the start of the pass only the share e_j of the way:

    W = W0 + e (V - W0),        e_j = 1 / (1 + damping mass_j),        mass_j = c sum_i cost_i x_ij^2.

Rare features follow V fully and frequent ones slowly. A fixed point has W = V, which is the optimum.
"""

from typing import TypeVar

import numpy as np
from torch import Tensor

Array = TypeVar("Array", np.ndarray, Tensor)


def following(mass: Array, damping: float | np.ndarray) -> Array:
    """e, for each feature."""
    return 1 / (1 + damping * mass)
