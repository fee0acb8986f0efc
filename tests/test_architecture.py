"""Imports point one way, as docs/architecture.md lays out, and are followed all the way down."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = "brian_dendmem"
NONE, UNITS, ALL = (), ("brian2.units",), ("brian2",)
# From the top down, with what each may itself import of Brian2.
LAYERS = {
    "": NONE,
    "tasks": NONE,
    "sweeps": NONE,
    "parameters": UNITS,
    "theory": UNITS,
    "codegen": ALL,
    "models": ALL,
    "engine": ALL,
    "protocols": ALL,
    "analysis": NONE,
    "studies": NONE,
    "recordings": NONE,
    "rnn": NONE,
    "experiments": UNITS,
    "plotting": NONE,
    "builtin_figures": UNITS,
    "cli": NONE,
}
WITHOUT_BRIAN = ("", "tasks", "sweeps", "analysis", "studies", "recordings", "plotting")
SIMULATOR = {"codegen", "models", "engine", "protocols"}
GRU_PLOTS = f"{PACKAGE}.plotting.networks"  # loads `rnn`, and so shares its exception


def _module(name, path):
    return ".".join([*name.split("."), *path.with_suffix("").parts]).removesuffix(".__init__")


FILES = {
    _module(name, path.relative_to(folder)): path
    for name, folder in {
        PACKAGE: ROOT / PACKAGE,
        f"{PACKAGE}.builtin_figures": ROOT / "figures",
    }.items()
    for path in folder.rglob("*.py")
    if path.name != "__main__.py"
}


def layer_of(module):
    """None for what is not the package's."""
    if module not in FILES:
        return None
    name = [*module.split("."), ""][1]
    return name if name in LAYERS else ""


def members(layer, but=None):
    found = [module for module in FILES if layer_of(module) == layer and module != but]
    assert found
    return found


def names_imported(node):
    """The dotted names in every import that can run, those inside functions too."""
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "relative imports are not followed"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children = node.orelse
    for child in children:
        yield from names_imported(child)


@cache
def imports(module):
    """The package's modules that `module` loads itself, and the names it takes from Brian2."""
    from brian_dendmem import _HOMES

    found = set()
    for name in [module, *names_imported(ast.parse(FILES[module].read_text()))]:
        package, *parts = name.split(".")
        if package == "brian2":
            found.add(name)
        elif package == PACKAGE:
            parts = _HOMES[parts[0]].split(".") if parts and parts[0] in _HOMES else parts
            above = (".".join([PACKAGE, *parts[:depth]]) for depth in range(len(parts) + 1))
            found |= FILES.keys() & above
    return found - {module}


def loaded_by(*modules):
    """All that `modules` can load, each with a chain of imports that leads to it."""
    chains = {module: (module,) for module in modules}
    for module in (waiting := list(modules)):
        for name in sorted(imports(module) - chains.keys()):
            chains[name] = (*chains[module], name)
            waiting += [name] if name in FILES else []
    return chains


def of_brian(chains):
    return {name: chain for name, chain in chains.items() if name not in FILES}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_upward(layer):
    forbidden = set(list(LAYERS)[list(LAYERS).index(layer) + 1 :])
    forbidden |= {"tasks"} if layer in ("sweeps", "analysis") else set()
    chains = loaded_by(*members(layer))
    assert not [chain for name, chain in chains.items() if layer_of(name) in forbidden]


@pytest.mark.parametrize("layer", LAYERS)
def test_each_layer_takes_only_its_part_of_brian(layer):
    taken = [(module, name) for module in members(layer) for name in imports(module) - FILES.keys()]
    assert not [(module, name) for module, name in taken if not name.startswith(LAYERS[layer])]


@pytest.mark.parametrize("layer", WITHOUT_BRIAN)
def test_no_chain_of_imports_leads_to_brian_or_the_models(layer):
    chains = loaded_by(*members(layer, but=GRU_PLOTS))
    assert not of_brian(chains)
    assert not {*map(layer_of, chains)} & {"parameters", "theory", *SIMULATOR}


def test_the_theory_loads_none_of_the_simulator():
    chains = loaded_by(*members("theory"))
    assert not [chain for name, chain in chains.items() if layer_of(name) in SIMULATOR]
    assert all(name.startswith(UNITS) for name in of_brian(chains))


def test_the_grus_load_brian_only_for_the_units_in_their_settings():
    """The one exception: their settings are read as a protocol's are, whose numbers have units."""
    own = [*members("rnn"), GRU_PLOTS]
    chains = loaded_by(*own)
    shared = {name for name in chains if layer_of(name) in {"parameters", "theory", *SIMULATOR}}
    assert {name.removeprefix(f"{PACKAGE}.") for name in shared} == {
        *("parameters", "parameters.arithmetic", "parameters.frozen", "parameters.units"),
        *("protocols", "protocols.editing", "protocols.ranges", "protocols.yaml_io"),
    }
    doors = {module for module in own if imports(module) & shared}
    assert doors == {f"{PACKAGE}.rnn.settings", f"{PACKAGE}.rnn.sweep"}
    assert all(name.startswith(UNITS) for name in of_brian(chains))


def test_importing_those_layers_leaves_brian_unloaded():
    """This sees what reading the source cannot: imports by name, and those of other packages."""
    modules = [module for layer in WITHOUT_BRIAN for module in members(layer, but=GRU_PLOTS)]
    script = f"import sys, {', '.join(modules)}; print('brian2' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout == "False\n", done.stderr


def test_imports_in_functions_count_and_those_for_types_do_not():
    source = "if TYPE_CHECKING:\n import a\nelse:\n import b\ndef f():\n from c import d"
    assert list(names_imported(ast.parse(source))) == ["b", "c.d"]


def test_every_subpackage_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("brian_dendmem/*/__init__.py")} <= LAYERS.keys()
