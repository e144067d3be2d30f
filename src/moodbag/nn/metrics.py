"""The torchmetrics that a module logs for validation and test rows."""

from typing import Any

from torchmetrics import MetricCollection
from torchmetrics.classification import Accuracy, F1Score, Precision, Recall


def classification_metrics(labels: int, exclusive: bool) -> MetricCollection:
    """Every process has all margins, so none is synchronised."""
    task = (
        {"task": "multiclass", "num_classes": labels}
        if exclusive
        else {"task": "multilabel", "num_labels": labels}
    )
    if labels == 1:
        task = {"task": "binary"}
    options: dict[str, Any] = {**task, "validate_args": False, "sync_on_compute": False}
    macro = {"macro_precision": Precision, "macro_recall": Recall, "macro_f1": F1Score}
    metrics: dict[str, Any] = {name: metric(average="macro", **options) for name, metric in macro.items()}
    return MetricCollection({"accuracy": Accuracy(average="micro", **options), **metrics})
