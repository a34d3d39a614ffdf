"""Imports go one way between the folders, and no modules import each other in a circle."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import napari_scf as scf

PACKAGE = Path(scf.__file__).parent
ORDER = """core arrays solvers skeleton evidence detect stimuli contours tracing gaps measures reproduce io
plugin.common plugin.fields.keypoints plugin.fields.output plugin.fields.request plugin.files plugin.gaps
plugin.fields cli"""
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """The package's modules that one imports, inside functions too."""
    tree = ast.parse(MODULES[module].read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names = (f"{source}.{alias.name}" for alias in node.names)
            yield from (
                name if name in MODULES or f"{name}.__init__" in MODULES else source
                for name in names
                if source.startswith("napari_scf")
            )


def rank(module):
    return next(
        (rank for rank, part in enumerate(ORDER.split()) if f"{module}.".startswith(f"napari_scf.{part}.")),
        None,
    )


def test_every_module_has_its_place():
    assert {module for module in MODULES if rank(module) is None} == {
        "napari_scf.__init__",
        "napari_scf.plugin.__init__",
    }


def test_imports_go_one_way():
    placed = [module for module in MODULES if rank(module) is not None]
    assert [
        (module, other) for module in placed for other in imports(module) if (rank(other) or 0) > rank(module)
    ] == []


def test_no_modules_import_each_other():
    graph = {module: set(imports(module)) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) >= set(MODULES)


def test_no_two_classes_share_a_name():
    names = [
        node.name
        for path in MODULES.values()
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef) and node.name[0] != "_"
    ]
    assert {name for name in names if names.count(name) > 1} == set()
