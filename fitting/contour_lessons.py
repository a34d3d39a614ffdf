"""What the network that sees contours is trained on, and its loss."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from napari_scf.evidence.channels import ORIENTATIONS
from napari_scf.evidence.pyramid import INPUT_COUNT, MAPS, contour_inputs, halved, opponents

from .canvas import HIDDEN, ILLUSORY, SIZE, VISIBLE
from .props import pick
from .shapes import log_uniform
from .surfaces import KINDS, Scene, make_scene
from .unet import Design, UNet, orientation_loss

DESIGN = Design(2, INPUT_COUNT, (40, 64, 96), ((1, 1), (2, 1), (5, 0)), maps=len(MAPS), fans=2, head=1)
LEVELS = {8: (32, 0.15), 4: (64, 0.7), 2: (96, 1), 1: (80, 1)}  # by zoom: the crop, and its share of the loss
BATCH = 5
FRESH = 2  # scenes are made for each batch. The others are seen again, in other colours and crops.
_STRESS = torch.tensor([0.4, 2, 2.5, 0.5])  # on each of the maps
_UNOUTLINED = ("line_ends", "scattered_marks", "dashes", "shadows")  # Their marks have no visible contours.


def photographed(rng: Generator, scene: Scene) -> np.ndarray:
    """The scene's `opponents`, in random colours, contrast and noise."""
    planes = np.moveaxis(scene.picture, -1, 0)[rng.permutation(3)].astype(np.float32) * pick(rng, -1, 1)
    if noise := pick(rng, 0, 0, log_uniform(rng, 0.003, 0.03), log_uniform(rng, 0.01, 0.12)):
        noise *= 0.4 if scene.kind == "photograph" else np.ptp(planes[:, ::2, ::2]) + 0.01
        planes += np.float32(noise) * rng.standard_normal((pick(rng, 1, 1, 3), SIZE, SIZE), np.float32)
    planes *= np.float32(pick(rng, 1, 1, log_uniform(rng, 0.25, 1)) / max(np.ptp(planes), 1e-3))
    return opponents(planes, scene.known)


def crops(rng: Generator, scene: Scene) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """From coarse to fine, each within the last: its corner, planes, known cells and truth."""
    contours = scene.contours
    shown = contours.strengths > 0
    wanted = contours.points[shown & (contours.kinds != VISIBLE)] if rng.random() < 0.75 else []
    wanted = wanted if len(wanted) else contours.points[shown]
    focus = rng.choice(wanted) if len(wanted) else SIZE * (rng.random(2) @ [1, 1j])
    pyramid = {1: (photographed(rng, scene), scene.known, scene.cover.astype(np.float32))}
    for zoom in sorted(LEVELS)[1:]:
        planes, known, cover = pyramid[zoom // 2]
        pyramid[zoom] = *halved(planes, known), halved(cover[None], np.ones_like(known))[0][0]
    corner, around, found = np.zeros(2, int), SIZE // max(LEVELS) // 2, []
    for zoom, (size, _) in LEVELS.items():
        wish = np.array([focus.imag, focus.real]) / zoom - size * rng.uniform(0.2, 0.8, 2)
        offset = np.clip(wish // 2 - corner, 0, around - size // 2).astype(int)
        corner, around = 2 * (corner + offset), size
        planes, known, cover = (one[..., *map(slice, corner, corner + size)] for one in pyramid[zoom])
        bands, angles = contours.bands(zoom, corner @ [1j, 1], size)
        unseen = np.where(bands[ILLUSORY] > bands[HIDDEN], angles[ILLUSORY], angles[HIDDEN])
        truth = np.array([*bands, cover, *np.multiply([angles[VISIBLE], unseen], ORIENTATIONS / np.pi)], "f4")
        found.append((offset, planes, known, truth))
    return found


def losses(network: UNet, rng: Generator, scenes: list[Scene]) -> Tensor:
    """For each scene and each of the maps, summed over the levels."""
    counted = torch.tensor([[scene.kind not in _UNOUTLINED, 1, 1, 1] for scene in scenes], dtype=torch.float)
    counted[[scene.kind == "photograph" for scene in scenes], :3] *= 0.6  # Much of their loss is chance.
    total, chances = torch.zeros(len(scenes), len(MAPS)), None
    levels = zip(*(crops(rng, scene) for scene in scenes), strict=True)
    for level, (size, share) in zip(levels, LEVELS.values(), strict=True):
        inputs = [
            contour_inputs(
                planes, known, None if chances is None else chances[index][:, *map(slice, at, at + size // 2)]
            )
            for index, (at, planes, known, _) in enumerate(level)
        ]
        outputs = network(torch.from_numpy(np.stack(inputs)).contiguous(memory_format=torch.channels_last))
        odds, fans = outputs.split([4 * len(MAPS), 2 * ORIENTATIONS], 1)
        odds, truths = (
            functional.pixel_shuffle(odds, 2),
            torch.from_numpy(np.stack([one[3] for one in level])),
        )
        maps, seen = truths[:, : len(MAPS)], odds.sigmoid()
        errors = 10 * functional.binary_cross_entropy_with_logits(odds, maps, reduction="none").mean((2, 3))
        errors = errors + 0.1 * ((seen - maps) ** 2).sum((2, 3)) / ((seen**2 + maps**2).sum((2, 3)) + 40)
        turns = [
            orientation_loss(fans[:, :ORIENTATIONS], maps[:, VISIBLE], truths[:, -2]),
            orientation_loss(fans[:, ORIENTATIONS:], maps[:, [ILLUSORY, HIDDEN]].amax(1), truths[:, -1]),
        ]
        turns = torch.stack([turns[0], turns[1] / 2, turns[1] / 2, 0 * turns[0]], 1)
        total, chances = total + share * counted * _STRESS * (errors + 1.2 * turns), seen.detach().numpy()
    return total / 4


def validation(network: UNet) -> dict[str, float]:
    """The mean loss for each kind of scene, with a seed that training never uses."""
    found = {}
    for number, kind in enumerate(KINDS):
        rng = np.random.default_rng([1, number])
        with torch.no_grad():
            each = losses(network, rng, [make_scene(rng, kind) for _ in range(12)])
        found[kind.__name__] = round(each.sum(1).mean().item(), 3)
    return found


def lessons(
    network: UNet, rng: Generator, first: int, without: tuple[str, ...] = ()
) -> Iterator[tuple[list[str], Tensor]]:
    """For each step, the kinds of some scenes and their losses."""
    bank = deque((make_scene(rng, without=without) for _ in range(60)), maxlen=600)
    while True:
        fresh = [make_scene(rng, without=without) for _ in range(FRESH)]
        scenes = fresh + [bank[index] for index in rng.integers(len(bank), size=BATCH - FRESH)]
        bank += fresh
        yield [scene.kind for scene in scenes], losses(network, rng, scenes).sum(1)
