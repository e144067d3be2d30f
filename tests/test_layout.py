"""The rules of docs/architecture.md: imports run one way, and a class name means one thing."""

import ast
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src/moodbag"
ORDER = [
    *("errors", "migrations", "parts", "paths", "progress", "replacing", "storage", "presets"),
    *("_native", "io", "corpus", "text", "features", "scoring", "evaluation", "preparing"),
    *("matrices", "models", "solvers", "nn", "fitting", "reports", "runs", "analysis", "comparing"),
    *("estimator", "classifier", "collecting", "web", "commands", "__init__", "__main__"),
]
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in sorted(SOURCE.rglob("*.py"))
}


def imports(node, package, lazy=False):
    """Each dotted name imported below this node, and whether that is in a function or only for annotations."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, lazy) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = resolve_name("." * node.level + (node.module or ""), package)
        yield from ((f"{base}.{alias.name}", lazy) for alias in node.names)
    lazy |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    lazy |= isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in ast.iter_child_nodes(node):
        yield from imports(child, package, lazy)


def upward_imports(module, tree):
    importer = module.split(".")[0]
    for name, lazy in imports(tree, f"moodbag.{module}".rpartition(".")[0]):
        top, imported, *_ = f"{name}.__init__".split(".")
        # A module's to_classifier() returns a Classifier, whose own fit runs the modules.
        if top != "moodbag" or (lazy and (importer, imported) == ("nn", "classifier")):
            continue
        # Any other name, such as moodbag.Classifier, comes from moodbag/__init__.py.
        if ORDER.index(imported if imported in ORDER else "__init__") > ORDER.index(importer):
            yield f"{module} imports {name}"


def test_every_package_has_a_place_in_the_order():
    assert {module.split(".")[0] for module in MODULES} <= set(ORDER)


def test_a_package_imports_only_from_those_before_it():
    assert [found for module, tree in MODULES.items() for found in upward_imports(module, tree)] == []


@pytest.mark.parametrize(
    ("module", "code", "allowed"),
    [
        ("nn.modules", "from moodbag.solvers.newton import Newton", True),
        ("nn.modules", "def f():\n from moodbag.classifier import Classifier", True),
        ("nn.modules", "from moodbag.classifier import Classifier", False),
        ("nn.modules", "def f():\n from moodbag import fitting", False),
        ("models.linear", "def f():\n import moodbag.classifier", False),
        ("text.tokens", "if TYPE_CHECKING:\n from ..features import bags", False),
        ("runs.run", "from moodbag import Classifier", False),
    ],
)
def test_each_way_to_import_is_seen(module, code, allowed):
    assert (not list(upward_imports(module, ast.parse(code)))) == allowed


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for module, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in places.items() if len(modules) > 1} == {}
