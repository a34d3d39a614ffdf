import subprocess
import sys

import napari_scf as scf
from napari_scf.compiled import compiled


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


def test_every_public_name_is_documented():
    assert [name for name in set(scf.__all__) - {"show"} if not getattr(scf, name).__doc__] == []
