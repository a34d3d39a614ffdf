import subprocess
import sys

import napari_scf as scf


def modules_after(code):
    listing = f"import sys, napari_scf as scf; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_importing_loads_nothing_heavy():
    assert not modules_after("pass") & {"numba", "scipy", "dask", "napari"}


def test_only_show_needs_napari_or_qt():
    loaded = modules_after("import napari_scf.cli; [getattr(scf, n) for n in scf.__all__ if n != 'show']")
    assert "numba" in loaded
    assert not loaded & {"napari", "qtpy", "magicgui"}


def test_every_public_name_is_documented():
    assert [name for name in set(scf.__all__) - {"show"} if not getattr(scf, name).__doc__] == []
