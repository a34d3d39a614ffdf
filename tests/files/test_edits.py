from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import napari_scf as scf
from napari_scf.io import Raster
from napari_scf.io.edits import Edits

VERSION_2 = Path(__file__).parent / "data" / "version-2.scf"


@pytest.mark.parametrize(
    "lazy", [np.asarray, lambda pixels: da.from_array(pixels, (2, 7, 9))], ids=["", "lazy"]
)
def test_edits_survive_a_file_and_leave_the_original_alone(tmp_path, lazy):
    random = np.random.default_rng(0)
    original = random.integers(0, 3, (3, 12, 20), np.uint8)
    edited = np.where(
        random.random(original.shape) < 0.2, random.choice([0, 1, 700], original.shape), original
    )
    image = Raster.of(lazy(original.copy()), axes="zyx")
    project = scf.Project(edits=Edits.between(image, lazy(edited)), mask_shape=original.shape)
    scf.save(tmp_path / "a.scf", project)
    loaded = scf.load(tmp_path / "a.scf", fields=False)
    assert loaded == project != replace(project, edits=Edits())
    np.testing.assert_array_equal(loaded.edits.applied_to(image).pixels, edited)
    np.testing.assert_array_equal(image.pixels, original)


def test_bad_edits():
    for positions, values in ([[-1, 0]], [1]), ([[0.5, 0]], [1]), ([[0, 0]], [1, 2]), ([[0, 0]], [np.nan]):
        with pytest.raises(ValueError, match="edits must have"):
            Edits(positions, values)
    with pytest.raises(ValueError, match="do not fit"):
        Edits([[9, 0]], [1]).applied_to(Raster.of(np.zeros((9, 9))))


def test_version_2_still_loads(tmp_path):
    project = scf.load(VERSION_2)
    assert sorted(
        zip((round(one.curve[0, 0]) for one in project.bridges), project.verdicts, strict=True)
    ) == [
        (15, "rejected"),
        (45, "accepted"),
    ]
    assert (project.mask_path.name, project.mask_shape, len(project.edits)) == ("a.ome.tif", (60, 160), 0)
    assert (project.settings.structure, project.settings.max_gap) == ("fibres", 40)
    assert all(bridge.cues for bridge in project.bridges)
    scf.save(tmp_path / "a.scf", project)
    assert scf.load(tmp_path / "a.scf") == project
