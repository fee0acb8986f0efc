"""Imports point one way, as docs/architecture.md lays out."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NONE, UNITS, ALL = (), ("brian2.units",), ("brian2",)
# From the top down, with what each may import of Brian2.
LAYERS = {
    "": NONE,
    "tasks": NONE,
    "parameters": UNITS,
    "theory": UNITS,
    "codegen": ALL,
    "models": ALL,
    "protocols": UNITS,
    "running": ALL,
    "analysis": NONE,
    "studies": NONE,
    "recordings": NONE,
    "rnn": NONE,
    "experiments": UNITS,
    "plotting": NONE,
    "builtin_figures": UNITS,
    "cli": NONE,
}
SIMULATOR = {"parameters", "theory", "codegen", "models", "protocols", "running"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_upward(layer):
    folder = ROOT / "figures" if layer == "builtin_figures" else ROOT / "brian_dendmem" / layer
    forbidden = set(list(LAYERS)[list(LAYERS).index(layer) + 1 :])
    forbidden |= SIMULATOR if layer in ("analysis", "studies", "recordings") else set()
    forbidden |= {"tasks"} if layer == "analysis" else set()
    found = folder.rglob("*.py") if layer else folder.glob("*.py")
    paths = [path for path in found if path.name != "__main__.py"]
    assert paths
    for path in paths:
        for name in imports(path):
            package, _, rest = name.partition(".")
            assert package != "brian_dendmem" or rest.partition(".")[0] not in forbidden, (
                path,
                name,
            )
            assert package != "brian2" or name.startswith(LAYERS[layer]), (path, name)


def test_every_subpackage_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("brian_dendmem/*/__init__.py")} <= LAYERS.keys()
