"""Learn what sentiment texts carry and how readers will react."""

from typing import TYPE_CHECKING, Any

from moodbag.errors import MoodbagError

if TYPE_CHECKING:
    from moodbag.analysis.analysis import analyze
    from moodbag.classifier import Classifier

__all__ = ["Classifier", "MoodbagError", "analyze"]


def __getattr__(name: str) -> Any:
    """Import the libraries only when they are needed, so that `moodbag --help` answers at once."""
    if name == "Classifier":
        from moodbag.classifier import Classifier

        return Classifier
    if name == "analyze":
        from moodbag.analysis.analysis import analyze

        return analyze
    raise AttributeError(f"module 'moodbag' has no attribute {name!r}")
