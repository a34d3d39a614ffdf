import numpy as np
import pandas as pd
import pytest
from files import samples
from hypothesis import given, settings
from skimage import draw, measure

import napari_scf as scf
from napari_scf.core.angles import turn
from napari_scf.io import Raster
from napari_scf.io.tables import write_table

CLEAN = "y,x,angle,role,weight\n1500.125,10.5,-20,end,1\n32,54,160.25,source,0.5\n"
EXPECTED = scf.Keypoints([[1500.125, 10.5], [32, 54]], [-20, 160.25], ["end", "source"], [1, 0.5])
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "ends.csv").write_bytes(text.encode(encoding))
        return scf.read_keypoints(tmp_path / "ends.csv", **options)

    return read


VARIANTS = {
    "clean": CLEAN,
    "order": "weight,angle,x,role,y\n1,-20,10.5,end,1500.125\n0.5,160.25,54,source,32\n",
    "case": CLEAN.upper(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands with points": EUROPEAN.replace("1500", "1.500"),
    "thousands with spaces": EUROPEAN.replace("1500", "1\u202f500"),
    "thousands with commas": CLEAN.replace("1500.125", '"1,500.125"'),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": 'Tips; x, y and "angle\n\nsep=;\n' + EUROPEAN,
    "title like a header": "y x angle of the tips\n" + CLEAN,
    "numpy's header": "# " + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "units": CLEAN.replace("y,x,angle", "Y (px),x [px],angle_deg"),
    "typography": CLEAN.replace("-20", "−20°"),
    "defaults left out": CLEAN.replace(",end,1", ""),
    "header repeated": CLEAN.replace("32,", "y,x,angle,role,weight\n32,"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_the_way_of_saving_makes_no_difference(read, name):
    assert read(VARIANTS[name]) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_encoding_makes_no_difference(read, encoding):
    text = "Fläche (µm²);y (µm);x (µm);angle (°)\nä–€;1;2;3°\n"
    assert read(text, encoding, pixel_size=0.5) == scf.Keypoints([2, 4], 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ("Title\n\ny,x\n1,2\n", "line 3: there is no column angle"),
        ("1,2,3\n", "line 1: there is no column y or x or angle"),
        ("y,x,angle,X\n1,2,3,4\n", "line 1: there are two columns x"),
        ("Title\ny;X;angle\n\n1;2;3\n1;two;3\n", "line 5, column X: 'two' is not a number"),
        ("y,x,angle\n1,,3\n1,2,3\n1,,3\n", "line 2, column x: the empty cell.*See also line 4"),
        ("y,x,angle\n1,2\n", "line 2, column angle: the empty cell"),
        ("y,x,angle\n1,2,nan\n", "line 2, column angle: 'nan'"),
        ("y,x,angle\n#N/A,2,3\n", "line 2, column y: '#N/A'"),
        ("y,x,angle\n1,5,2,5,30\n", "line 2, column 4: there are more cells.*Decimal commas"),
        ('y,x,angle\n"1,024",2.5,3\n', "line 2, column y: '1,024' could be decimals or thousands"),
        ("y;x;angle\n1.024;2;3\n512;2;3\n", "line 2, column y: '1.024' could be decimals or thousands"),
        ('y,x,angle,note\n1,2,3,"open\n4,5,6,\n', "line 2: a quotation mark"),
        ("y,x,angle,role\n1,2,3,start\n", "line 2, column role: 'start' is not one of end"),
        ("y,x,angle,weight\n1,2,3,-1\n", "line 2, column weight: '-1' is negative"),
        ("Label,y,x,angle\na,1,2,3\nTotal,1,2,3\n", "line 3: 'Total' marks a summary"),
        ("Y (µm),X (µm),Angle\n1,2,3\n", "line 1, column y: positions are in µm"),
        ("centroid-0,centroid-1,orientation\n1,2,45\n", "line 2, column orientation: '45' is not in radians"),
        ("y,x,angle,slice\n1,2,3,0\n", "line 2, column slice: '0' is not a plane"),
        (
            " ,X,Y,Angle,Length\n1,20,15,26.5,22\n2,20.5,20.5,0,0\n",
            "line 3, column Length: '0' is not of a straight",
        ),
        (" ,X,Y,Angle,Length\n1,0,0,0,32.17\n", "line 2, column Length: '32.17' is not of a straight"),
        (" ,X,Y,Major,Minor,Angle\n1,4,5,0,0,0\n", "line 2, column Major: '0' is not of an area"),
        ("y\0,\0x\0", "It is not text"),
    ],
)
def test_faults_are_located(read, text, message):
    with pytest.raises(ValueError, match=f"ends.csv: {message}"):
        read(text)


def test_radians(read):
    assert read(f"y,x,Angle (rad)\n1,2,{np.pi / 2}\n").angles == pytest.approx([90])


def test_napari_points(read):
    assert read("index,axis-0,axis-1,angle\n0.0,1.5,2.5,30.0\n") == scf.Keypoints([1.5, 2.5], 30)
    stack = read("index,axis-0,axis-1,axis-2,angle,role\n0.0,12.000000000000002,1.5,2.5,30.0,sink\n")
    assert stack == scf.StackKeypoints([1.5, 2.5], 30, "sink", planes=[12])


def test_fiji_lines(read):
    text = " ;Area;X;Y;Angle;Length;Slice\n1;35;435,000;4,722;-168,425;33,100;3\n"
    assert read(text) == scf.StackKeypoints([4.722, 435], -168.425, planes=[2])


def test_fiji_calibrates_the_angle_of_a_line_but_not_of_an_ellipse(read):
    image = Raster.of(np.zeros((30, 30)), scf.Frame((0.5, 0.25), units=["um"] * 2))
    for known in {"pixel_size": (0.5, 0.25)}, {"image": image}:
        line = read(" ,X,Y,Angle,Length\n1,5,10,63.435,11.18\n", **known)
        assert (*line.positions[0], *line.angles) == pytest.approx((20, 20, 45), abs=1e-3)
        assert read(" ,X,Y,Major,Minor,Angle\n1,5,10,6,3,45\n", **known).angles == [45]
    assert read("y (nm),x (nm),angle\n1000,1000,45\n", image=image).positions[0] == pytest.approx([2, 4])
    assert read("y,x,angle\n1,1,45\n", image=image) == scf.Keypoints([1, 1], 45)


@pytest.mark.parametrize(("axes", "plane"), [("tzyx", [0, 1]), ("tyx", [1]), ("czyx", [2, 1])])
def test_the_image_says_which_axes_fiji_means(read, axes, plane):
    image = Raster.of(np.zeros((5,) * len(axes)), scf.Frame((1,) * len(axes), axis_labels=axes))
    keypoints = read(" ,X,Y,Angle,Ch,Slice,Frame,Length\n1,2,3,45,3,2,1,9\n", image=image)
    assert keypoints.planes.tolist() == [plane]


@pytest.mark.parametrize("mark", ".,")
def test_fiji_prints_three_decimals_or_none(read, mark):
    text = " ;X;Y;Angle\n1;435.125;4.722;16.425\n2;20;8.000;90\n".replace(".", mark)
    assert read(text) == scf.Keypoints([[4.722, 435.125], [8, 20]], [16.425, 90])


def test_fiji_ellipses_are_undirected_and_count_from_the_pixels_corner(read):
    text = " \tX\tY\tMajor\tMinor\tAngle\tSlice\n1\t5.250\t2.750\t6\t3\t30\t1\n"
    assert read(text, pixel_size=0.5) == scf.Keypoints([5, 10], 30, "through")


def test_a_round_particle_has_no_weight(read):
    with pytest.warns(UserWarning, match="1 shapes, from line 3 on, are round"):
        assert read(" ,X,Y,Major,Minor,Angle\n1,4,5,6,3,30\n2,4,5,1.128,1.128,0\n").weights.tolist() == [1, 0]


def test_orientationj(read):
    text = "X,Y,Slice,DX,DY,Orientation,Coherency,Energy\n8,4,{},0.5,-0.87,60,0.9,0.1\n"
    assert read(text.format(0)) == scf.Keypoints([4, 8], 60, "through")
    assert read(text.format(1)).planes.tolist() == [[1]]


def test_regionprops_of_a_drawn_line(read):
    labels = np.zeros((60, 60), int)
    labels[draw.line(40, 10, 20, 50)] = 1  # rising to the right
    table = measure.regionprops_table(labels, properties=["label", "centroid", "orientation"])
    keypoints = read(pd.DataFrame(table).to_csv())
    np.testing.assert_allclose(keypoints.positions, [[30, 30]], atol=0.3)
    assert turn(2 * keypoints.angles, 2 * np.degrees(np.arctan(0.5))) == pytest.approx(0, abs=1)
    assert keypoints.roles == ["through"]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(samples.keypoints())
def test_round_trip_is_exact(tmp_path_factory, keypoints):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    scf.write_keypoints(path, keypoints)
    assert scf.read_keypoints(path) == keypoints


def test_pandas_reads_keypoints(tmp_path):
    scf.write_keypoints(tmp_path / "a.csv", scf.StackKeypoints([1.5, -2], 30, "sink", 0.1, planes=[4]))
    expected = {"plane": 4, "y": 1.5, "x": -2, "angle": 30, "role": "sink", "weight": 0.1}
    assert pd.read_csv(tmp_path / "a.csv").to_dict("records") == [expected]


def test_pandas_reads_bridges(tmp_path):
    scf.write_bridges(tmp_path / "a.csv", [samples.bridge(plane=(3,))], ["accepted"])
    (row,) = pd.read_csv(tmp_path / "a.csv").values.tolist()
    curve = "LINESTRING (44.500 20.000, 57.000 20.250, 69.500 21.000)"
    assert row == [3, 20, 44.5, 21, 69.5, 25.03, 3, "end-to-end", 0.75, 2, 7, "accepted", curve]


def test_a_bridge_in_a_volume_has_z(tmp_path):
    scf.write_bridges(tmp_path / "a.csv", [samples.tube()])
    (row,) = pd.read_csv(tmp_path / "a.csv").to_dict("records")
    assert [row[name] for name in ("z0", "y0", "x0", "z1", "x1")] == [2, 20, 44.5, 6, 69.5]
    assert row["curve"].startswith("LINESTRING Z (44.500 20.000 2.000, ")


def test_text_does_not_become_a_formula(tmp_path):
    texts = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1"]
    write_table(tmp_path / "a.csv", ["text", "number"], [[text, -1.5] for text in texts])
    table = pd.read_csv(tmp_path / "a.csv")
    assert table.text.tolist() == [f"'{text}" for text in texts]
    assert (table.number == -1.5).all()
