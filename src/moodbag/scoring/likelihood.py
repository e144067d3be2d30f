"""A few parameters that turn held-out margins into logits, by maximum likelihood."""

import numpy as np

SHORTLIST = 64  # labels a row; of more, only so many are looked at
TAIL_RUNS = 32


def row_max(values: np.ndarray) -> np.ndarray:
    """`values.max(1, keepdims=True)`, which NumPy does slowly on short rows."""
    return (values.max(1) if values.shape[1] > SHORTLIST else np.ascontiguousarray(values.T).max(0))[:, None]


def shortlist(margins: np.ndarray, truth: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """An index of at most SHORTLIST labels in each row, and how many labels each of those places stands for.

    A row's true labels come first, then its strongest rivals. The rest, ranked by margin, are cut into runs of
    growing length, and the middle label of a run stands for all of it.
    """
    rows, labels = np.arange(len(margins))[:, None], margins.shape[1]
    if labels <= SHORTLIST:
        return (rows, np.arange(labels)), np.ones(labels)
    ranked = np.argsort(-(margins + (np.ptp(margins) + 1) * (truth > 0)), axis=1)
    exact = SHORTLIST - TAIL_RUNS
    edges = np.unique([*range(exact), *np.geomspace(exact, labels, TAIL_RUNS + 1).round().astype(int)])
    return (rows, ranked[:, (edges[:-1] + edges[1:] - 1) // 2]), np.diff(edges).astype(np.float64)


def maximum_likelihood(
    design: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    floor: np.ndarray,
    precision: np.ndarray | float = 0,
    counts: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """The theta >= floor that best explains the truth as softmax(design theta), by projected Newton steps.

    `design` is [rows, labels, parameters]. With a `precision`, theta has a Gaussian prior around zero. With
    `counts`, each column stands for so many labels.
    """
    counts = np.ones(truth.shape[1]) if counts is None else counts
    # Platt's smoothing: held-out rows that are all right do not prove certainty.
    truth = counts * (truth * len(truth) + 1 / counts.sum()) / (len(truth) + 1)
    totals = truth @ np.ones(len(counts))
    truth, weights = truth / totals[:, None], weights * totals
    flat = design.reshape(-1, len(floor))

    def assess(theta: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat @ theta).reshape(truth.shape)
        logits -= row_max(logits)
        mass = np.exp(logits)
        sums = (mass @ counts)[:, None]
        loss = (precision * theta) @ theta / 2 - (weights @ (truth * (logits - np.log(sums)))).sum()
        return float(loss), mass * counts / sums

    theta = np.maximum(floor, 0)
    loss, p = assess(theta)
    for _ in range(50):
        gradient = (weights[:, None] * (p - truth)).ravel() @ flat + precision * theta
        means = np.einsum("rk,rkp->rp", p, design)
        hessian = (flat.T * (weights[:, None] * p).ravel()) @ flat - (means.T * weights) @ means
        hessian += np.eye(len(theta)) * (precision + 1e-6)
        free = (theta > floor) | (gradient < 0)
        step = np.zeros(len(theta))
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        if step @ gradient < 1e-3:
            break
        for size in 0.5 ** np.arange(30):
            trial = np.maximum(theta - size * step, floor)
            if (found := assess(trial))[0] < loss:
                theta, (loss, p) = trial, found
                break
        else:
            break
    return theta, loss
