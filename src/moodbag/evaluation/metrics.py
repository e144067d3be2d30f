"""Accuracy and macro precision, recall and F1, from torchmetrics' counts.

`truth` and `predicted` are bool [rows, labels]. `counts` is [..., labels, 4]: true positives, false
positives, true negatives, false negatives. Its leading axes let a bootstrap score all its samples at once.
"""

import numpy as np

METRICS = ("macro_f1", "accuracy", "macro_recall")
FIGURES = ("accuracy", "macro_precision", "macro_recall", "macro_f1")


def count(truth: np.ndarray, predicted: np.ndarray, exclusive: bool) -> np.ndarray:
    import torch  # here, so that `moodbag compare` starts without it
    from torchmetrics.functional.classification import multiclass_stat_scores, multilabel_stat_scores

    labels = truth.shape[1]
    if exclusive:
        stat_scores, pair = multiclass_stat_scores, (predicted.argmax(1), truth.argmax(1))
    else:
        stat_scores, pair = multilabel_stat_scores, (predicted.copy(), truth.copy())  # type: ignore[assignment]
    answers, targets = map(torch.from_numpy, pair)
    scores = stat_scores(answers, targets, labels, average="none", validate_args=False)
    return scores.numpy().reshape(labels, 5)[:, :4]


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """part / whole, and 0 where the whole is 0."""
    return part / np.where(whole > 0, whole, 1)


def per_label(counts: np.ndarray) -> dict[str, np.ndarray]:
    """precision = tp / (tp + fp), recall = tp / (tp + fn), F1 = 2 tp / (2 tp + fp + fn)."""
    tp, fp, tn, fn = np.moveaxis(counts.astype(np.float64), -1, 0)
    return {
        "accuracy": share(tp + tn, tp + fp + tn + fn),
        "precision": share(tp, tp + fp),
        "recall": share(tp, tp + fn),
        "f1": share(2 * tp, 2 * tp + fp + fn),
    }


def averages(counts: np.ndarray, exclusive: bool) -> dict[str, np.ndarray]:
    """The `FIGURES`, averaged as scikit-learn and torchmetrics do.

    With one label a row, a label that is neither true nor predicted anywhere stays out of the macro means.
    With any number, every label counts, and accuracy is the unweighted mean over labels.
    """
    tp, fp, _, fn = np.moveaxis(counts, -1, 0)
    counted = tp + fp + fn > 0 if exclusive else np.ones(tp.shape, dtype=bool)
    rates = per_label(counts)
    accuracy = share(tp.sum(-1), (tp + fn).sum(-1)) if exclusive else rates["accuracy"].mean(-1)
    return {"accuracy": accuracy} | {
        f"macro_{name}": share((rates[name] * counted).sum(-1), counted.sum(-1))
        for name in ("precision", "recall", "f1")
    }


def figures(truth: np.ndarray, predicted: np.ndarray, exclusive: bool) -> dict[str, float]:
    return {
        name: float(value) for name, value in averages(count(truth, predicted, exclusive), exclusive).items()
    }


def majority_rule(answers: np.ndarray, exclusive: bool) -> np.ndarray:
    """bool [labels]: the commonest label, or each label that most rows have."""
    shares = answers.mean(0)
    return np.arange(len(shares)) == shares.argmax() if exclusive else shares > 0.5


def best_constant(truth: np.ndarray, exclusive: bool) -> dict[str, float]:
    """For each figure, the most that one answer given to all these rows can score.

    Their usual answer is the best, except that for presence "yes to every label" has the best precision,
    recall and F1.
    """
    answers = [majority_rule(truth, exclusive)] + ([] if exclusive else [np.ones(truth.shape[1], bool)])
    each = [figures(truth, np.broadcast_to(answer, truth.shape), exclusive) for answer in answers]
    return {name: max(scores[name] for scores in each) for name in FIGURES}
