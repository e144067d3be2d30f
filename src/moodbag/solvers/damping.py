"""The proximal step that both kinds of dual ascent take.

The duals A give the weights V = X' A. All rows share the bias and the frequent features, so weights that equalled
V at once would overshoot and jitter. Instead, in one pass over the rows, feature j moves from its weight W0 at
the start of the pass only the share e_j of the way:

    W = W0 + e (V - W0),        e_j = 1 / (1 + damping mass_j),        mass_j = c sum_i cost_i x_ij^2.

Rare features follow V fully and frequent ones slowly. A fixed point has W = V, which is the optimum.
"""

import numpy as np
from torch import Tensor

BALANCE = 0.12  # the best ratio of |W - V|^2 / 2 to the rest of the duality gap


def following(mass: Tensor, damping: float) -> Tensor:
    """e, for each feature."""
    return 1 / (1 + damping * mass)


def rebalancing(row_gaps: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """By what to multiply the damping after a pass, as ADMM balances its residuals.

    Too much damping leaves W lagging behind V. Too little lets W jitter, which shows in the rows' own gaps.
    """
    return ((BALANCE * (row_gaps.clip(min=0) + 1e-30) / (lags + 1e-30)) ** 0.25).clip(0.6, 1.6)
