"""The answer that a learned model must beat."""

import numpy as np


def majority_rule(truth: np.ndarray, exclusive: bool) -> np.ndarray:
    """bool [labels]: the commonest label, or each label that most rows have."""
    shares = truth.mean(0)
    return np.arange(len(shares)) == shares.argmax() if exclusive else shares > 0.5
