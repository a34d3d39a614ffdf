"""Projects to save: one that is kept as a version-1 file, and random ones."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import napari_scf as scf
from napari_scf.contours.bridge import KINDS
from napari_scf.core.keypoints import ROLES
from napari_scf.gaps.review import VERDICTS


def copied(source, target, axes=None):
    raster = scf.open_image(source, axes)
    scf.write_image(target, raster.restored(raster.pixels), raster.stored, like=raster.header)
    return raster


def small_fields(shape=(4, 6, 7)):
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    return scf.Fields(values, values / 3, values**2, 0.01, 40.0, "march")


def bridge(plane=(), confidence=0.75):
    curve = np.array([[20.0, 44.5], [20.25, 57.0], [21.0, 69.5]])
    return scf.Bridge(curve, 25.03, "end-to-end", confidence, 3.0, (2, 7), plane)


def tube(plane=()):
    flat = bridge(plane)
    return replace(flat, curve=np.c_[[2, 3.8, 6], flat.curve], cues={"likelihood": -1.5})


def full_project():
    return scf.Project(
        scf.Keypoints([[32, 10.25], [32.5, 54]], [20, 160.1], ["end", "through"], [1, 0.1]),
        scf.Settings(kind="ridges", tau=40, options={"headings": 96}, max_gap=30, spacing=(2, 1)),
        [bridge(), bridge(confidence=0.1)],
        ["rejected", "accepted"],
        small_fields(),
        (64, 80),
        {"keypoints": scf.Frame((0.5, 0.25), (10, -3), ("micrometer",) * 2, ("y", "x"), name="Spitzen µ")},
    )


numbers = st.floats(allow_nan=False, allow_infinity=False)
sizes = st.floats(1e-6, 1e6)


@st.composite
def keypoints(draw):
    count, axes = draw(st.integers(0, 5)), draw(st.integers(0, 2))
    columns = (
        draw(arrays(float, (count, 2), elements=numbers)),
        draw(arrays(float, count, elements=numbers)),
        draw(st.lists(st.sampled_from(ROLES), min_size=count, max_size=count)),
        draw(arrays(float, count, elements=st.floats(0, 1e300))),
    )
    planes = draw(arrays(int, (count, axes), elements=st.integers(0, 5000)))
    return scf.StackKeypoints(*columns, planes=planes) if axes else scf.Keypoints(*columns)


@st.composite
def projects(draw):
    labels = st.integers(1, 2**64 - 1)
    curves = arrays(float, st.tuples(st.integers(2, 5), st.just(2)), elements=numbers)
    planes = st.lists(st.integers(0, 9), max_size=2).map(tuple)
    one = st.builds(
        scf.Bridge,
        curves,
        sizes,
        st.sampled_from(KINDS),
        st.floats(0, 1),
        sizes,
        st.tuples(labels, labels),
        planes,
    )
    bridges = draw(st.lists(one, max_size=3))
    volumes = draw(arrays(np.float32, (3, 2, 1, 3), elements=st.floats(0, width=32, allow_infinity=False)))
    texts = st.tuples(st.text(), st.text())
    frame = st.builds(
        scf.Frame, st.tuples(sizes, sizes), st.tuples(numbers, numbers), texts, texts, name=st.text()
    )
    return scf.Project(
        draw(st.none() | keypoints()),
        scf.Settings(tau=draw(st.none() | sizes), guided=draw(st.booleans()), angle_sd=draw(sizes)),
        bridges,
        [draw(st.sampled_from(VERDICTS)) for _ in bridges],
        draw(st.none() | st.just(scf.Fields(*volumes, 0.1, 3.0, "pyramid"))),
        draw(st.none() | st.tuples(st.integers(1, 10**6), st.integers(1, 10**6))),
        draw(st.dictionaries(st.sampled_from(["keypoints", "bridges", "fields"]), frame)),
    )
