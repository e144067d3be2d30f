"""scikit-learn's estimator protocol, without importing scikit-learn until it asks."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, Self, TypeVar, cast

from moodbag.errors import MoodbagError

F = TypeVar("F", bound=Callable[..., Any])

_SYNONYMS = {"texts": "X", "labels": "y"}
_ROUTED_METHODS = ("fit", "predict", "predict_proba", "decision_function", "score")


class NotFittedError(MoodbagError, AttributeError):
    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    """In a program that uses scikit-learn, the error is its `NotFittedError` too."""
    theirs = sys.modules.get("sklearn.exceptions")
    return (_joined_with(theirs.NotFittedError) if theirs else NotFittedError)(message)


@cache
def _joined_with(other: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, other), {})


def with_synonyms(method: F) -> F:
    """Let `X` and `y`, the names that scikit-learn calls with, also be passed as `texts` and `labels`."""

    @wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        for synonym, name in _SYNONYMS.items():
            if synonym in named and name not in named:
                named[name] = named.pop(synonym)
        return method(*arguments, **named)

    return cast(F, call)


def _request_setter(method: str) -> Callable[..., Any]:
    def set_request(self: "Estimator", **requests: bool | str | None) -> "Estimator":
        """Say which arguments scikit-learn should route to this method: True, False, None or another name."""
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "Metadata routing is off. Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        routing = self.get_metadata_routing()
        current = getattr(routing, method)
        for name, alias in requests.items():
            if name not in current.requests:
                raise TypeError(f"{method} has no argument {name}. It has: {', '.join(current.requests)}.")
            if alias is not UNCHANGED:
                current.add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self

    return set_request


class Estimator:
    """A classifier of texts whose parameters are the arguments of its `__init__`."""

    _metadata_request: Any  # `sklearn.clone` copies the attribute of this name

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise MoodbagError(
                    f"{type(self).__name__} has no parameter {name}. It has: {', '.join(known)}."
                )
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True, multi_output=True),
            classifier_tags=ClassifierTags(multi_label=True),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )

    def get_metadata_routing(self) -> Any:
        """Which arguments besides `X` and `y` each method takes, and which of them have been requested."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            asked = (
                getattr(self._metadata_request, method).requests if "_metadata_request" in vars(self) else {}
            )
            for name, argument in inspect.signature(getattr(self, method)).parameters.items():
                if argument.default is None:
                    getattr(routing, method).add_request(param=name, alias=asked.get(name))
        return routing

    set_fit_request = _request_setter("fit")
    set_predict_request = _request_setter("predict")
    set_predict_proba_request = _request_setter("predict_proba")
    set_decision_function_request = _request_setter("decision_function")
    set_score_request = _request_setter("score")
