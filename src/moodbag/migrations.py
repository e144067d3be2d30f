"""What stored models and configs mean in today's terms."""

from typing import Any

# Where the classes that configs name by `_target_` live now.
# By module, or by class where it was renamed or left its neighbours.
_MOVED = {
    "moodbag.features.bigrams": "moodbag.features.words.bigrams",
    "moodbag.features.characters": "moodbag.features.words.characters",
    "moodbag.features.context": "moodbag.features.words.context",
    "moodbag.features.gibbs": "moodbag.features.topics.gibbs",
    "moodbag.features.keywords": "moodbag.features.resources.keywords",
    "moodbag.features.lda": "moodbag.features.topics.lda",
    "moodbag.features.lexicons": "moodbag.features.resources.lexicons",
    "moodbag.features.pretrained": "moodbag.features.vectors.pretrained",
    "moodbag.features.topics": "moodbag.features.topics.proportions",
    "moodbag.features.vectors": "moodbag.features.vectors.pieces",
    "moodbag.features.wordnet": "moodbag.features.resources.wordnet",
    "moodbag.features.words": "moodbag.features.words.unigrams",
    "moodbag.features.wordtable": "moodbag.features.resources.wordtable",
    "moodbag.models.baselines": "moodbag.nn.baselines",
    "moodbag.models.bayes": "moodbag.nn",
    "moodbag.models.linear": "moodbag.nn",
    "moodbag.models.linear.Linear": "moodbag.nn.LinearModule",
    "moodbag.models.linear.NbSvm": "moodbag.nn.NBSVM",
    "moodbag.models.linear.Svm": "moodbag.nn.SVM",
    "moodbag.models.losses.Hinge": "moodbag.nn.svm.Hinge",
    "moodbag.models.losses.SquaredHinge": "moodbag.nn.svm.SquaredHinge",
    "moodbag.models.solvers": "moodbag.solvers",
    "moodbag.models.training.Hardware": "moodbag.fitting.trainer.configure",
}

# For each part, the fields that older model files lack, with the values that make it work as it did.
_ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "text": {"lookalikes": False, "negation_flip": False, "flipper_": None},
    "vectors": {"source_": ""},
}


def current_state(part: str, state: dict[str, Any]) -> dict[str, Any]:
    return _ADDED_FIELDS.get(part, {}) | state


def current_data(data: dict[str, Any]) -> dict[str, Any]:
    """A stored config's `data`, with the keys that it lacks set so that its labels are read as they were."""
    data = {"by": None} | data
    if "label_lists" in data or "label_separator" not in data:
        return data
    added = {"label_lists": "sets", "separator": None, "records": None}
    return data | added | {"label_separator": data["label_separator"] or ""}


def current_target(target: str) -> str:
    module, dot, name = target.rpartition(".")
    return _MOVED.get(target) or _MOVED.get(module, module) + dot + name
