import zipfile
from dataclasses import replace

import numpy as np
import pytest
import roifile
from files import samples
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

import napari_scf as scf

UP_RIGHT = ImagejRoi(roitype=ROI_TYPE.LINE, name="line", x1=10.5, y1=30, x2=20.5, y2=20)
DOWN = ImagejRoi(roitype=ROI_TYPE.LINE, subtype=ROI_SUBTYPE.ARROW, name="arrow", x1=5, y1=6, x2=5, y2=9)
OVAL = ImagejRoi(roitype=ROI_TYPE.OVAL, name="cell", bottom=5, right=5)


def test_a_line_starts_at_its_first_point(tmp_path):
    UP_RIGHT.tofile(tmp_path / "a.roi")
    assert scf.read_keypoints(tmp_path / "a.roi") == scf.Keypoints([30, 10.5], 45)


def test_a_set_with_planes_and_a_double_arrow(tmp_path):
    both_ways = replace(DOWN, name="both", options=ROI_OPTIONS.DOUBLE_HEADED, z_position=3, t_position=1)
    roifile.roiwrite(tmp_path / "RoiSet.zip", [replace(DOWN, z_position=2, t_position=1), both_ways])
    expected = scf.StackKeypoints([[6, 5]] * 2, 270, ["end", "through"], planes=[[0, 1], [0, 2]])
    assert scf.read_keypoints(tmp_path / "RoiSet.zip") == expected


def test_other_rois_are_named_and_other_files_ignored(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("set/", b"")
        archive.writestr("__MACOSX/set/._line.roi", b"resource fork")
        for roi in OVAL, UP_RIGHT:
            archive.writestr(f"set/{roi.name}.roi", roi.tobytes())
    with pytest.warns(UserWarning, match=r"left out 1 ROIs.*cell \(oval\)"):
        assert len(scf.read_keypoints(tmp_path / "a.zip")) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (OVAL.tobytes(), r"Only straight lines and arrows.*cell \(oval\)"),
        (replace(DOWN, y2=6).tobytes(), "The line arrow has no length"),
        (DOWN.tobytes()[:40], "It is damaged"),
    ],
    ids=["oval", "point", "cut"],
)
def test_bad_rois(tmp_path, data, message):
    (tmp_path / "a.roi").write_bytes(data)
    with pytest.raises(ValueError, match=f"a.roi: {message}"):
        scf.read_keypoints(tmp_path / "a.roi")


def test_roifile_reads_bridges(tmp_path):
    bridges = [samples.bridge(plane=(4,)), samples.bridge(plane=(0,)).shifted((70_000, 100_000))]
    for _ in range(2):  # A second export replaces the first.
        scf.write_bridges(tmp_path / "a.zip", bridges)
    for roi, bridge in zip(roifile.roiread(tmp_path / "a.zip"), bridges, strict=True):
        np.testing.assert_array_equal(roi.coordinates(), bridge.curve[:, ::-1])
        assert (roi.roitype, roi.position, roi.stroke_width) == (ROI_TYPE.POLYLINE, bridge.plane[0] + 1, 3)
        assert "confidence: 0.75" in roi.props


@pytest.mark.parametrize(
    ("bridge", "axes", "place"),
    [
        (samples.bridge(plane=(1, 2)), "czyx", (0, 2, 3, 0)),
        (samples.bridge(plane=(1, 2)), "tcyx", (0, 3, 0, 2)),
        (samples.bridge(plane=(1, 2)), None, (0, 0, 3, 2)),
        (samples.tube(), "zyx", (5, 0, 0, 0)),
        (samples.tube((6, 1)), "tczyx", (0, 2, 5, 7)),
    ],
)
def test_a_bridge_lies_on_its_channel_slice_and_frame(tmp_path, bridge, axes, place):
    scf.write_bridges(
        tmp_path / "a.zip", [bridge], frame=axes and scf.Frame((1,) * len(axes), axis_labels=axes)
    )
    (roi,) = roifile.roiread(tmp_path / "a.zip")
    assert (roi.position, roi.c_position, roi.z_position, roi.t_position) == place
    np.testing.assert_array_equal(roi.coordinates()[0], [44.5, 20])


def test_a_line_on_the_first_slice_is_in_the_stack(tmp_path):
    replace(DOWN, position=1).tofile(tmp_path / "a.roi")
    assert scf.read_keypoints(tmp_path / "a.roi").planes.tolist() == [[0]]
