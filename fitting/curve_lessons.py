"""What the networks that see curves are trained on, and their loss."""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from napari_scf.evidence.channels import INPUTS, channels, detail_of

from .scenes import TASKS, Scene, is_fair, make_scene, resegmented
from .shapes import figure, log_uniform
from .unet import Design, UNet, orientation_loss

DESIGNS = {
    2: Design(2, len(INPUTS), (32, 48, 80, 96), ((1, 1), (2, 1), (2, 2), (3, 0)), maps=2, fans=1, head=3),
    3: Design(3, len(INPUTS), (16, 32, 64), ((1, 1), (1, 1), (4, 0)), maps=2, fans=0, head=1),
}
CROP = {2: (96, 96), 3: (48, 48, 48)}
FIGURE_SIZE = {2: 220, 3: 90}
BATCH = {2: 8, 3: 3}
RESEGMENTED = 0.1  # the share of scenes that are made from the network's own output


def inputs_of(rng: Generator, scene: Scene) -> np.ndarray:
    if scene.picture is None:
        return channels(scene.known, scene.mask, None)
    detail = detail_of(scene.picture.astype(np.float32), scene.known)
    if scene.mask is not None and (scene.mask > 0.5).any():
        contrast = np.quantile(detail[scene.mask > 0.5], 0.75) * log_uniform(rng, 0.7, 1.6)
    else:  # The strongest detail of a whole picture may lie outside the crop.
        contrast = np.quantile(np.abs(detail.flat[::3]), 0.998) * log_uniform(rng, 0.6, 4)
    return channels(scene.known, scene.mask, detail, max(contrast, 1e-3))


def batch_of(rng: Generator, scenes: list[Scene]) -> tuple[Tensor, Tensor]:
    inputs = torch.from_numpy(np.stack([inputs_of(rng, scene) for scene in scenes]))
    truths = np.array([(scene.centre, scene.body, scene.orientation) for scene in scenes], np.float32)
    layout = torch.channels_last if inputs.ndim == 4 else torch.channels_last_3d
    return inputs.contiguous(memory_format=layout), torch.from_numpy(truths)


def unfolded(outputs: Tensor) -> Tensor:
    """The log odds of the centre and the body, at full resolution."""
    if outputs.ndim == 4:
        return functional.pixel_shuffle(outputs[:, :8], 2)
    count, _, *shape = outputs.shape
    parts = outputs.reshape(count, 2, 2, 2, 2, *shape).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return parts.reshape(count, 2, *(2 * size for size in shape))


def losses(outputs: Tensor, inputs: Tensor, truths: Tensor) -> Tensor:
    """One for each scene. What a mask already shows counts for little, so that its gaps are learned."""
    odds, planar = unfolded(outputs), outputs.ndim == 4
    masked = inputs[:, 1].flatten(1).amax(1).reshape(-1, *[1] * (inputs.ndim - 2))
    pool = functional.max_pool2d if planar else functional.max_pool3d
    shown = functional.interpolate(pool(inputs[:, :1], 2), scale_factor=2)[:, 0]
    stress = (1 - 0.8 * shown) * (0.4 + 0.6 * masked)
    errors = functional.binary_cross_entropy_with_logits(odds, truths[:, :2], reduction="none")
    total = (stress * (errors[:, 0] + (0.6 - 0.45 * masked) * errors[:, 1])).flatten(1).mean(1) * (
        10 if planar else 40
    )
    gaps, chances = 1 - shown, odds[:, 0].sigmoid()
    misses, sizes = (
        (gaps * v).flatten(1).sum(1) for v in ((chances - truths[:, 0]) ** 2, chances**2 + truths[:, 0] ** 2)
    )
    total = total + 0.3 * misses / (sizes + 60)
    if planar:
        total = total + 0.25 * orientation_loss(outputs[:, 8:], truths[:, 0], truths[:, 2])
    return total


def validation(network: UNet) -> dict[str, float]:
    """The mean loss for each task, on scenes of a seed that training never uses."""
    dimensions = network.dimensions
    rng, found = np.random.default_rng([1, dimensions]), {}
    for task in ("cut", "faded", "map", "picture"):
        figures = (figure(rng, dimensions, FIGURE_SIZE[dimensions]) for _ in range(6 * BATCH[dimensions]))
        inputs, truths = batch_of(rng, [make_scene(rng, one, CROP[dimensions], task) for one in figures])
        with torch.no_grad():
            found[task] = round(losses(network(inputs), inputs, truths).mean().item(), 4)
    return found


def lessons(network: UNet, rng: Generator, first: int) -> Iterator[tuple[list[str], Tensor]]:
    """For each step from the `first`, the tasks of some scenes and their losses."""
    dimensions, figures, seen = network.dimensions, deque(maxlen=400), deque(maxlen=40)
    for step in itertools.count(first):
        while len(figures) < 30 or rng.random() < BATCH[dimensions] / 24:
            figures.append(figure(rng, dimensions, FIGURE_SIZE[dimensions]))
        tasks = rng.choice(list(TASKS), BATCH[dimensions], p=list(TASKS.values())).tolist()
        scenes = []
        for index, task in enumerate(tasks):
            if seen and rng.random() < RESEGMENTED:
                scenes.append(seen.pop())
                tasks[index] = "resegmented"
            else:
                scenes.append(make_scene(rng, figures[rng.integers(len(figures))], CROP[dimensions], task))
        inputs, truths = batch_of(rng, scenes)
        outputs = network(inputs)
        yield tasks, losses(outputs, inputs, truths)
        for task, scene, output in zip(tasks, scenes, outputs.detach(), strict=True):
            if task == "picture" and step > 500:
                again = resegmented(rng, scene, unfolded(output[None])[0, 1].sigmoid().numpy())
                seen.extend([again] * is_fair(again))
