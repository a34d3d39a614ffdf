"""Train a network on generated scenes: python -m fitting.networks curves-2d (or curves-3d, or contours).

It needs the `train` extra. It goes on from its checkpoint if there is one, or with --further from the
shipped network.
"""

import argparse
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch

from napari_scf.evidence.network import FOLDER

from . import contour_lessons, curve_lessons
from .unet import Optimiser, UNet

NETWORKS = {  # the lessons, the design and the number of steps
    "curves-2d": (curve_lessons, curve_lessons.DESIGNS[2], 24_000),
    "curves-3d": (curve_lessons, curve_lessons.DESIGNS[3], 14_000),
    "contours": (contour_lessons, contour_lessons.DESIGN, 38_000),
}
RATE = 0.012


def load_shipped(network: UNet, name: str) -> tuple[int, list[str]]:
    """Take the shipped weights. Returns their number of steps, and their commits."""
    model = onnx.load(FOLDER / f"{name}.onnx")
    weights = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in model.graph.initializer}
    network.load_state_dict(weights)
    notes = {note.key: note.value for note in model.metadata_props}
    return int(notes["command"].split("--steps ")[1].split()[0]), notes["commits"].split(", ")


def train(
    network: UNet, lessons, first: int, stop: int, steps: int, checkpoint: Path, commits: list[str], note: str
) -> list[str]:
    """Returns the commit at which each stretch of the training began."""
    optimiser = Optimiser(network)
    if checkpoint.exists():
        weights, optimiser.momenta, adam, first, commits = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.adam.load_state_dict(adam)
    commit = subprocess.check_output(["git", "log", "-1", "--format=%h", "--", "fitting"], text=True).strip()
    commits += [f"{commit} from step {first}{note}"] * (first < stop)
    rng, recent = np.random.default_rng([0, network.dimensions, first]), defaultdict(list)
    for step, (kinds, losses) in zip(range(first, stop), lessons(network, rng, first), strict=False):
        losses.mean().backward()
        optimiser.step(RATE * min((step + 1) / 60, 1, 0.01 + (1 - step / steps) / 0.7))
        for kind, loss in zip(kinds, losses.tolist(), strict=True):
            recent[kind].append(loss)
        if (step + 1) % 250 == 0 or step + 1 == stop:
            print(step + 1, *(f"{kind} {np.mean(recent[kind]):.3f}" for kind in sorted(recent)), flush=True)
            recent.clear()
            state = network.state_dict(), optimiser.momenta, optimiser.adam.state_dict(), step + 1, commits
            torch.save(state, checkpoint)
    return commits


def export(network: UNet, path: Path, notes: dict[str, str]) -> None:
    """Write the network as ONNX, with notes of how it was made."""
    example = torch.zeros(1, network.design.inputs, *[48] * network.dimensions)
    sizes = {"inputs": list(range(2, example.ndim))}
    torch.onnx.export(network, (example,), path, input_names=["inputs"], dynamic_axes=sizes, dynamo=False)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, notes)
    onnx.save(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NETWORKS)
    parser.add_argument("--steps", type=int, help="Fewer than the default, to try an idea.")
    parser.add_argument("--stop", type=int, help="Pause at this step.")
    parser.add_argument("--without", nargs="+", default=[], help="Kinds of scene to leave out, for contours.")
    parser.add_argument("--further", action="store_true", help="Go on from the shipped network.")
    parser.add_argument("--bfloat16", action="store_true", help="Quicker, on a processor that has it.")
    parser.add_argument("--folder", type=Path, default=Path("build"), help="For the checkpoint and result.")
    arguments = parser.parse_args()
    course, design, steps = NETWORKS[arguments.name]
    steps, without = arguments.steps or steps, tuple(arguments.without)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    arguments.folder.mkdir(exist_ok=True)
    network, path = UNet(design, arguments.bfloat16), arguments.folder / f"{arguments.name}.onnx"
    lessons = partial(course.lessons, without=without) if without else course.lessons
    note = f" without {' and '.join(without)}" * bool(without)
    first, commits = load_shipped(network, arguments.name) if arguments.further else (0, [])
    stop, checkpoint = arguments.stop or steps, path.with_suffix(".pt")
    commits = train(network, lessons, first, stop, steps, checkpoint, commits, note)
    command = (
        f"python -m fitting.networks {arguments.name} --steps {steps}{' --bfloat16' * arguments.bfloat16}"
    )
    network.bfloat16 = False
    notes = {"command": command, "commits": ", ".join(commits), "validation": str(course.validation(network))}
    export(network, path, notes)
    print(notes, f"If it is better, move {path} to src/napari_scf/evidence/.", sep="\n")


if __name__ == "__main__":
    main()
