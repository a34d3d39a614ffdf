"""The speed of `complete`, and generated pictures whose true contours are known."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import data
from skimage.feature import canny

import napari_scf as scf

from .drawings import degrade, paint, pairs
from .measure import fastest

NEAR = 2  # px from a true contour


def broken_picture(seed: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Lines or outlines that fade or vanish in places, at a random size and noise, and their true mask."""
    random = np.random.default_rng([seed, kind == "edges"])
    size = int(random.uniform(100, 300))
    grid = np.indices((size, size)).reshape(2, -1).T
    image, truth = np.zeros((size, size)), np.zeros((size, size), bool)
    for index in range(random.integers(1, 3) if kind == "edges" else random.integers(1, 6)):
        t = np.linspace(0, 1, 600)
        if kind == "edges" or random.random() < 0.3:
            lobes = 1 + random.uniform(0, 0.1) * np.cos(4 * np.pi * t + random.uniform(0, 7))
            middle = random.uniform(0.15, 0.3) * lobes * np.exp(2j * np.pi * t)
        else:
            middle = np.exp(1j * (random.uniform(0, 7) + random.normal(0, 1) * t)).cumsum() / len(t)
            middle = (middle - middle.mean()) * random.uniform(0.3, 1.2)
        middle = size * (middle + random.uniform(0.3, 0.7, 2) @ [1, 1j])
        shown = np.ones_like(t)
        for centre in random.uniform(0.15, 0.85, random.integers(index == 0, 3)):
            shown[abs(t - centre) < random.uniform(0.02, 0.09)] = random.choice([0, 0, 0.05, 0.1])
        distances, nearest = (part.reshape(size, size) for part in KDTree(pairs(middle)).query(grid))
        if kind == "edges":  # A step that fades to both sides, so that it can vanish and leave no other edge.
            layer = (0.5 - paint([middle], size)) * np.exp(-distances / 12)
            image += layer * ndimage.gaussian_filter(shown[nearest], 5)
        else:
            layer = np.clip(random.uniform(1.2, 3) - distances, 0, 1)
            image = np.maximum(image, layer * shown[nearest] * random.uniform(0.6, 1))
        truth |= distances < 1.5
    return degrade(image, random.uniform(0, 1), random.choice([0, 0.02, 0.05, 0.1]), seed), truth


def is_true(curve: np.ndarray, near: np.ndarray) -> bool:
    """Whether four fifths of a curve lie near a true contour."""
    return bool(ndimage.map_coordinates(near, curve.T, order=0, mode="nearest").mean() >= 0.8)


def near_truth(truth: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~truth) <= NEAR


def report() -> None:
    photograph = data.camera()
    edges = fastest(lambda: canny(photograph))
    for name, picture in ("grey", photograph), ("colour", data.astronaut()):
        for kind in ("edges", "ridges", "inducers"):
            seconds = fastest(lambda picture=picture, kind=kind: scf.complete(picture, kind), 3)
            print(f"{kind} of a {name} 512² photograph: {seconds:.2f} s, {seconds / edges:.0f} times canny")
    small, large = (fastest(lambda n=n: scf.complete(np.tile(photograph, (n, n))), 1) for n in (1, 4))
    print(f"16 times the pixels take {large / small:.1f} times as long")
    result = scf.complete(photograph)
    again = fastest(lambda: result.with_keypoints(result.keypoints[1:]))
    print(f"After an edit to {len(result.keypoints)} keypoints: {again * 1e3:.0f} ms")


if __name__ == "__main__":
    report()
