"""Train the network that sees curves, on generated scenes: python -m fitting.networks 2 (or 3).

It needs the `train` extra. It goes on from its checkpoint if there is one.
"""

import argparse
import subprocess
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from napari_scf.evidence.channels import INPUTS, ORIENTATIONS, channels, detail_of

from .scenes import TASKS, Scene, is_fair, make_scene, resegmented
from .shapes import figure, log_uniform
from .unet import Optimiser, UNet

CROP = {2: (96, 96), 3: (48, 48, 48)}
FIGURE_SIZE = {2: 220, 3: 90}
BATCH = {2: 8, 3: 3}
STEPS = {2: 16_000, 3: 14_000}
RATE = 0.012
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
        centre, nearest = functional.max_pool2d(truths[:, :1], 2, return_indices=True)
        angles = truths[:, 2].flatten(1).gather(1, nearest.flatten(1)).reshape(centre.shape)
        apart = (
            angles - torch.arange(ORIENTATIONS)[:, None, None] + ORIENTATIONS / 2
        ) % ORIENTATIONS - ORIENTATIONS / 2
        shares = (1 - apart.abs()).relu() * centre**2
        total = total - 0.25 * (shares * outputs[:, 8:].log_softmax(1)).sum(1).flatten(1).mean(1)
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


def train(dimensions: int, steps: int, checkpoint: Path) -> tuple[UNet, list[str]]:
    """The network, and the commit at which each stretch of its training began."""
    torch.manual_seed(0)
    network = UNet(dimensions)
    optimiser, first, commits = Optimiser(network), 0, []
    if checkpoint.exists():
        weights, optimiser.momenta, adam, first, commits = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.adam.load_state_dict(adam)
    commit = subprocess.check_output(["git", "log", "-1", "--format=%h", "--", "fitting"], text=True).strip()
    commits += [f"{commit} from step {first}"] * (first < steps)
    rng, recent = np.random.default_rng([0, dimensions, first]), defaultdict(list)
    figures, seen = deque(maxlen=400), deque(maxlen=40)
    for step in range(first, steps):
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
        each = losses(outputs, inputs, truths)
        each.mean().backward()
        optimiser.step(RATE * min((step + 1) / 60, 1, 0.01 + (1 - step / steps) / 0.7))
        for task, scene, output, loss in zip(tasks, scenes, outputs.detach(), each.tolist(), strict=True):
            recent[task].append(loss)
            if task == "picture" and step > 500:
                again = resegmented(rng, scene, unfolded(output[None])[0, 1].sigmoid().numpy())
                seen.extend([again] * is_fair(again))
        if (step + 1) % 250 == 0 or step + 1 == steps:
            print(step + 1, *(f"{task} {np.mean(recent[task]):.3f}" for task in sorted(recent)), flush=True)
            recent.clear()
            torch.save(
                (network.state_dict(), optimiser.momenta, optimiser.adam.state_dict(), step + 1, commits),
                checkpoint,
            )
    return network, commits


def export(network: UNet, path: Path, notes: dict[str, str]) -> None:
    """Write the network as ONNX, with notes of how it was made."""
    example = torch.zeros(1, len(INPUTS), *CROP[network.dimensions])
    sizes = {"inputs": list(range(2, example.ndim))}
    torch.onnx.export(network, (example,), path, input_names=["inputs"], dynamic_axes=sizes, dynamo=False)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, notes)
    onnx.save(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dimensions", type=int, choices=(2, 3))
    parser.add_argument("--steps", type=int, help="Fewer than the default, to try an idea.")
    parser.add_argument(
        "--folder", type=Path, default=Path("build"), help="For the checkpoint and the result."
    )
    arguments = parser.parse_args()
    dimensions, steps = arguments.dimensions, arguments.steps or STEPS[arguments.dimensions]
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    arguments.folder.mkdir(exist_ok=True)
    path = arguments.folder / f"curves-{dimensions}d.onnx"
    network, commits = train(dimensions, steps, path.with_suffix(".pt"))
    command = f"python -m fitting.networks {dimensions} --steps {steps}"
    notes = {"command": command, "commits": ", ".join(commits), "validation": str(validation(network))}
    export(network, path, notes)
    print(notes, f"If it is better, move {path} to src/napari_scf/evidence/.", sep="\n")


if __name__ == "__main__":
    main()
