"""Figures, inline pictures and the example notebook."""

import io
import json
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

import napari_scf as scf

ENDS = scf.Keypoints([[10, 10], [10, 50]], [0, 180])


def bridge(kind, confidence):
    return scf.Bridge(np.array([[2.0, 3], [4, 9]]), 6, kind, confidence, width=1)


def test_curves_are_drawn_at_col_row_by_kind_and_confidence():
    curves = [bridge("illusory", 0.9), bridge("hidden", 0.6), bridge("faint", 0.2)]
    ax = scf.plot(curves, np.zeros((20, 30, 3)), Figure().subplots())
    (lines,) = ax.collections
    assert [segment.tolist() for segment in lines.get_segments()] == 2 * [[[3, 2], [9, 4]]]
    assert [dashes is None for _, dashes in lines.get_linestyles()] == [True, False]
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.5, 29.5), (19.5, -0.5))


def test_a_field_shows_inline_with_its_contour_where_it_is():
    shown = np.array(Image.open(io.BytesIO(scf.solve(ENDS, (40, 60))._repr_png_())).convert("L"))
    assert shown.shape[1] / shown.shape[0] == pytest.approx(1.5, abs=0.02)
    assert (shown[:, shown.shape[1] // 2].argmax() + 0.5) / len(shown) * 40 - 0.5 == pytest.approx(
        10, abs=0.6
    )


def test_a_repaired_volume_shows_as_its_projection_and_a_lazy_one_is_not_computed():
    mask = np.zeros((5, 20, 30), bool)
    mask[3, 7] = True
    bridges = [replace(bridge("end-to-end", 1), curve=np.array([[3, 7, 1], [3, 8, 5]]))]
    repair = scf.Repair(mask, bridges, "network", False, bridges)
    ax = scf.plot(repair, ax=Figure().subplots())
    assert (ax.images[0].get_array() == mask[3]).all()
    assert ax.collections[0].get_segments()[0].tolist() == [[1, 7], [5, 8]]
    assert replace(repair, mask=da.from_array(mask))._repr_png_() is None


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="result must be"):
        scf.plot(np.eye(9), ax=Figure().subplots())
    with pytest.raises(ValueError, match="image must have the fields' shape"):
        scf.plot(scf.solve(ENDS, (40, 60)), np.eye(9), Figure().subplots())


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    notebook = json.loads((Path(__file__).parents[2] / "examples/completions.ipynb").read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "figure", lambda **options: Figure(**options))  # No window opens.
    names = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["vessels"]._repr_png_().startswith(b"\x89PNG")
    assert len(names["walks"]) == 30
    assert (tmp_path / "completions.pdf").read_bytes().startswith(b"%PDF")
