import doctest
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import napari_scf as scf
from napari_scf.core.compiled import compiled

PACKAGE = Path(scf.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if b">>>" in path.read_bytes()
]


def modules_after(code):
    listing = f"import sys, napari_scf as scf; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_importing_loads_nothing_heavy():
    assert not modules_after("pass") & {"numba", "scipy", "dask", "napari"}


def test_only_show_needs_napari_or_qt():
    loaded = modules_after("import napari_scf.cli; [getattr(scf, n) for n in scf.__all__ if n != 'show']")
    assert "numba" in loaded
    assert not loaded & {"napari", "qtpy", "magicgui"}


def test_kernels_run_with_nowhere_to_cache_them():
    names = {}
    exec("def double(x): return 2 * x", names)  # numba has no folder for a function with no file.
    assert compiled()(names["double"])(21) == 42


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted > failed == 0


def test_every_public_name_is_documented():
    assert [name for name in set(scf.__all__) - {"show"} if not getattr(scf, name).__doc__] == []
