"""What comes after the review: numbers, regions, fibres, exports, folders, and unsaved verdicts."""

import imageio.v3 as iio
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from qtpy.QtWidgets import QFileDialog, QWidget
from typer.testing import CliRunner

import napari_scf as scf
from napari_scf import io
from napari_scf.cli import app
from tests.plugin.gaps.scenes import ROWS, SHAPE, broken_lines, whole_lines


def test_numbers_regions_and_fibres_are_in_the_mask_s_units_and_are_exported(user, use, tmp_path):
    user.viewer.add_labels(broken_lines(), name="Walls", scale=(0.5, 0.5), units=("um", "um"))
    use(user, "Branches as CSV…", tmp_path / "early")
    assert "Press Apply" in user.reads
    user.click("Apply")
    np.testing.assert_allclose(user.numbers.pop("Length (µm)"), [3 * 140, 3 * 150], rtol=0.03)
    assert (user.numbers["Pieces"], user.numbers["Loops"]) == ([6, 3], [0, 0])
    user.click("Label regions")
    regions = user.viewer.layers["Walls regions"]
    assert len(np.unique(regions.data[[0, 80, 160, 239], 150])) == 4
    assert regions.data[ROWS, 150].all() and not regions.data[ROWS, 50].any()  # The bridges do not show.
    assert regions.features["area"].sum() == (broken_lines() == 0).sum() / 4
    user.click("Label fibres")
    fibres = user.viewer.layers["Walls fibres"].data
    assert sorted(fibres[ROWS, 10]) == [1, 2, 3] and (fibres[ROWS, 10] == fibres[ROWS, 290]).all()

    use(user, "Repaired mask…", tmp_path / "mask")
    written = io.open_image(tmp_path / "mask.tif")
    np.testing.assert_array_equal(written.pixels, whole_lines())
    assert written.spacing == (0.5, 0.5)
    for title in "Branches", "Fibres":
        use(user, f"{title} as CSV…", tmp_path / title)
        np.testing.assert_allclose(pd.read_csv(tmp_path / f"{title}.csv")["length"], [150] * 3, rtol=0.03)
    use(user, "Network as GraphML…", tmp_path / "graph")
    assert nx.number_connected_components(nx.read_graphml(tmp_path / "graph.graphml")) == 3
    use(user, "Tree as SWC…", tmp_path / "tree")
    assert (np.loadtxt(tmp_path / "tree.swc")[:, -1] == -1).sum() == 3

    user.tap((60, 75))
    user.key("R")
    use(user, "Repaired mask…", tmp_path / "stale")
    assert "out of date" in user.reads and not (tmp_path / "stale.tif").exists()
    use(user, "All bridges as CSV…", tmp_path / "all")
    assert sorted(pd.read_csv(tmp_path / "all.csv")["verdict"]) == ["open", "open", "rejected"]


def test_a_batch_is_reviewed_file_by_file_and_then_applied(user, use, tmp_path):
    masks, pictures, out, final = (tmp_path / name for name in ("masks", "pictures", "out", "final"))
    noise = np.random.default_rng(0).integers(0, 30, SHAPE, np.uint8)
    for folder in masks, pictures:
        folder.mkdir()
    for name, rows in ("a", (40, 120)), ("b", (200,)):
        iio.imwrite(masks / f"{name}.png", 255 * broken_lines(rows))
        iio.imwrite(pictures / f"{name}.png", 150 * whole_lines(rows) + noise)
    command = ["close-gaps", masks, "--images", pictures, "--out", out, "--review"]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0

    use(user, "Review a folder…", out)
    picture, mask, _ = user.viewer.layers
    assert user.dock.file.text().startswith("1 of 2") and user.dock.image.value is picture
    assert mask.opacity < 0.5
    user.tap((40, 150))
    user.key("R")
    user.click("▶")
    assert (user.verdicts, len(user.viewer.layers), user.questions()) == ({200: "open"}, 3, [])
    user.click("◀")
    assert user.verdicts == {40: "rejected", 120: "open"}
    user.click("Hide mask (M)")
    assert user.viewer.layers[1].opacity == 0
    assert CliRunner().invoke(app, ["apply", str(out), "--out", str(final)]).exit_code == 0
    assert io.open_image(next(final.glob("a*.png"))).pixels[ROWS, 150].tolist() == [0, 255, 0]

    iio.imwrite(masks / "b.png", 255 * broken_lines((80,)))
    user.click("▶")
    user.click("Apply")
    assert "do not fit" in user.reads and len(user.viewer.layers) == 3


def test_steer_by_is_remembered_and_changing_it_searches_again(user, tmp_path):
    picture = 100.0 * (broken_lines() | whole_lines((40,))) + np.random.default_rng(0).random(SHAPE)

    def add_layers():
        user.viewer.add_image(picture, name="Picture")
        user.viewer.add_labels(broken_lines())
        user.settle()

    def confidences():
        return sorted(user.bridges.features["confidence"])

    add_layers()
    user.click("Find bridges")
    plain = confidences()
    user.choose("Steer by", "Picture")
    steered = confidences()
    user.viewer.layers.save(tmp_path / "work.scf")
    user.leave()
    user.viewer.open(tmp_path / "work.scf", plugin="napari-scf")
    add_layers()
    assert user.dock.image.value.name == "Picture" and confidences() == steered != plain
    user.choose("Steer by", "none")
    assert confidences() == plain


def test_deleting_the_bridges_offers_to_save_their_verdicts(reviewing, tmp_path, monkeypatch):
    reviewing.key("N")
    reviewing.key("R")
    reviewing.viewer.layers.remove(reviewing.bridges)
    (tmp_path / "file").touch()
    for path in "", tmp_path / "file" / "below", tmp_path / "work":  # It asks until a file is written.
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, path=path: (str(path), ""))
        reviewing.answer("Save")
    assert sorted(scf.load(tmp_path / "work.scf").verdicts) == ["open", "open", "rejected"]
    reviewing.viewer.open(tmp_path / "work.scf", plugin="napari-scf")
    reviewing.viewer.layers.clear()
    assert reviewing.questions() == []


def test_quitting_offers_to_save_until_the_verdicts_are_saved(reviewing, tmp_path):
    window = QWidget()
    window.show()
    reviewing.dock.guard.watch(window)
    reviewing.key("N")
    reviewing.key("A")
    assert not window.close()
    reviewing.answer("Cancel")
    assert window.isVisible()
    reviewing.viewer.layers.save(tmp_path / "work.scf")
    assert window.close() and reviewing.questions() == []
    reviewing.dock.guard.watch(reviewing.dock.window())


def test_verdicts_teach_weights_that_travel_in_the_settings(user):
    user.click("Try the sample")
    user.click("Find bridges")
    user.unfold("Filter and learn")
    user.click("Learn from verdicts")
    assert "reject some" in user.reads

    def confidences():
        return user.bridges.features.query("verdict == 'open'")["confidence"].to_numpy()

    user.type("Up to (px)", str(user.bridges.features["length"].median()))
    user.click("Select all shown")
    user.key("R")
    before = confidences()
    user.click("Learn from verdicts")
    assert "Learned from" in user.reads and confidences().max() < before.max()
    weights = scf.Settings.from_dict(user.dock.workspace.settings.to_dict()).weights
    proposed = scf.close_gaps(user.viewer.layers["Vessels"].data, weights=weights).proposed
    assert set(confidences()) <= {bridge.confidence for bridge in proposed}
    user.click("Forget")
    assert confidences().sum() == pytest.approx(before.sum())
