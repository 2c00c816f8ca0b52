"""Imports and includes point down the layers of docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python" / "leastwise"

# Each is listed from the bottom up.
PYTHON_LAYERS = [
    *("_types", "errors", "_core", "runtime", "_options", "saving", "_record"),
    *("inputs", "sources", "fits", "models", "evaluation"),
    *("plots", "sklearn", "loading", "__init__"),
]
CPP_LAYERS = ["include/leastwise", "src/runtime", "src/kernels", "src/linalg", "src/models"]

# `fit.plot` imports a higher layer when it is called.
DEFERRED = {("fits", "plots")}


def imported_layers(path):
    """Yield the layer of each of a module's imports, and whether a function holds the import."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    deferred = {node for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = resolve_name("." * node.level + (node.module or ""), package) + "."
        for alias in node.names:
            top, layer, *_ = f"{prefix}{alias.name}.__init__".split(".")
            if top == "leastwise":
                yield layer, node in deferred


def test_python_imports_point_down():
    upward, found = [], set()
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for layer, in_function in imported_layers(path):
            if PYTHON_LAYERS.index(layer) <= PYTHON_LAYERS.index(own):
                continue
            if in_function and (own, layer) in DEFERRED:
                found.add((own, layer))
            else:
                upward.append(f"{path.relative_to(PACKAGE)} imports {layer}")
    assert upward == []
    assert found == DEFERRED


def test_no_package_uses_the_private_names_of_another():
    owners, uses = {}, []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                owners.setdefault(node.name, set()).add(own)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                owners.setdefault(node.attr, set()).add(own)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                owners.setdefault(node.id, set()).add(own)
            elif isinstance(node, ast.Attribute) and re.fullmatch("_[a-z].*", node.attr):
                uses.append((own, node.attr))
    # Python documents these, despite their underscores.
    documented = {"_replace", "_getframe"}
    assert {
        (own, n) for own, n in uses if own not in owners.get(n, ()) and n not in documented
    } == set()


def includes(folder):
    paths = sorted((ROOT / "cpp" / folder).rglob("*.[ch]pp"))
    assert paths
    for path in paths:
        text = path.read_text(encoding="utf-8")
        for header in re.findall(r'^#\s*include [<"](.+?)[>"]', text, re.MULTILINE):
            yield path.name, header


def test_cpp_includes_point_down():
    names = [layer.split("/")[1] for layer in CPP_LAYERS]
    for level, layer in enumerate(CPP_LAYERS):
        banned = {*names[level + 1 :], "..", "pybind11", "Python.h"}
        if level == 0:
            banned.add("Eigen")
        assert [pair for pair in includes(layer) if pair[1].split("/")[0] in banned] == []


def test_bindings_use_only_the_public_headers():
    private = {"runtime", "kernels", "linalg", "models", "..", "Eigen"}
    assert [pair for pair in includes("bindings") if pair[1].split("/")[0] in private] == []
