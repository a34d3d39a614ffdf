import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from files import samples
from hypothesis import given, settings

import napari_scf as scf

VERSION_1 = Path(__file__).parent / "data" / "version-1.scf"


def rewritten(path, change=lambda document: None, **members):
    """The version-1 file with its document changed, and some arrays replaced."""
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        document = json.loads(old.read("scf.json"))
        change(document)
        new.writestr("scf.json", json.dumps(document))
        for name in old.namelist()[1:]:
            new.writestr(name, members.get(name.removesuffix(".npy"), old.read(name)))
    return path


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(samples.projects())
def test_round_trip_is_exact(tmp_path_factory, project):
    path = tmp_path_factory.getbasetemp() / "random.scf"
    scf.save(path, project)
    assert scf.load(path) == project


def test_projects_differ_in_every_part():
    project = samples.full_project()
    for change in (
        {"keypoints": project.keypoints[:1]},
        {"settings": scf.Settings()},
        {"bridges": project.bridges[::-1]},
        {"verdicts": ()},
        {"fields": None},
        {"fields": replace(project.fields, sink=project.fields.source)},
        {"shape": None},
        {"frames": {}},
    ):
        assert replace(project, **change) != project


def test_version_1_still_loads():
    loaded, expected = scf.load(VERSION_1), samples.full_project()
    assert replace(loaded, settings=expected.settings) == expected
    assert (loaded.settings.kind, loaded.settings.tau, loaded.settings.spacing) == ("ridges", 40, (2, 1))


def test_a_review_finds_its_mask_after_both_are_moved(tmp_path):
    (tmp_path / "old/out").mkdir(parents=True)
    project = scf.Project(bridges=[samples.tube((1,))], mask_path=tmp_path / "old/masks/a.tif")
    scf.save(tmp_path / "old/out/a.scf", project)
    loaded = scf.load((tmp_path / "old").rename(tmp_path / "new") / "out/a.scf")
    assert loaded == replace(project, mask_path=tmp_path / "new/masks/a.tif")
    assert loaded.bridges[0].cues == {"likelihood": -1.5}


def test_numpy_reads_the_fields(tmp_path):
    scf.save(tmp_path / "a.scf", samples.full_project())
    with np.load(tmp_path / "a.scf", allow_pickle=False) as archive:
        np.testing.assert_array_equal(archive["completion"], samples.small_fields().completion)
        assert json.loads(archive["scf.json"])["keypoints"]["angles"] == [20, 160.1]


def test_verdicts_override_the_threshold():
    bridges = [samples.bridge(confidence=sure) for sure in (0.9, 0.8, 0.1, 0.2, 0.3)]
    verdicts = ["open", "rejected", "accepted", "added", "open"]
    project = scf.Project(settings=scf.Settings(min_confidence=0.5), bridges=bridges, verdicts=verdicts)
    assert [bridge.confidence for bridge in project.kept_bridges] == [0.9, 0.1, 0.2]


def test_every_truncation_is_called_so(tmp_path):
    data = VERSION_1.read_bytes()
    for length in [0, 3, 31, *range(40, len(data), 97), len(data) - 1]:
        (tmp_path / "cut.scf").write_bytes(data[:length])
        with pytest.raises(ValueError, match="cut.scf: It is truncated"):
            scf.load(tmp_path / "cut.scf")


def test_a_changed_byte_is_refused_or_harmless(tmp_path):
    data, expected = VERSION_1.read_bytes(), scf.load(VERSION_1)
    for index in range(0, len(data), 7):
        (tmp_path / "a.scf").write_bytes(data[:index] + bytes([data[index] ^ 0x55]) + data[index + 1 :])
        try:
            assert scf.load(tmp_path / "a.scf") == expected
        except ValueError as error:
            assert "a.scf" in str(error)


def test_foreign_files(tmp_path):
    (tmp_path / "text.scf").write_text("[Shell]\nCommand=2\n")
    with (tmp_path / "zip.scf").open("wb") as file:
        np.savez(file, a=[1])
    rewritten(tmp_path / "json.scf", lambda document: document.update(format="other"))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a .scf file"):
            scf.load(path)


def test_newer_version(tmp_path):
    path = rewritten(tmp_path / "a.scf", lambda document: document.update(version=4, keypoints="changed"))
    with pytest.raises(ValueError, match="version 4, from a newer.*Upgrade"):
        scf.load(path)


def test_pickles_are_refused(tmp_path):
    stream = io.BytesIO()
    np.save(stream, np.array([{"a": 1}]))
    with pytest.raises(ValueError, match="damaged.*allow_pickle"):
        scf.load(rewritten(tmp_path / "a.scf", sink=stream.getvalue()))


def test_an_array_that_claims_to_be_huge(tmp_path):
    stream = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**6,) * 3}
    np.lib.format.write_array_header_1_0(stream, header)
    path = rewritten(tmp_path / "a.scf", source=stream.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        scf.load(path)
    assert len(scf.read_keypoints(path)) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: scf.Project(keypoints=[[1, 2]]), "keypoints must be given as Keypoints"),
        (lambda: scf.Project(bridges=[samples.bridge()], verdicts=["maybe"]), "verdicts must be one of"),
        (lambda: scf.Project(verdicts=["open"]), "verdicts must have one entry"),
        (lambda: scf.Frame((1, np.nan)), "scale has NaN"),
        (lambda: scf.Frame((1, 1), units=["meter"]), "units must have one entry"),
        (lambda: scf.save("a.scf", scf.Keypoints([], [])), "project must be a Project"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
