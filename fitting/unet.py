"""The network, and an optimiser that keeps it symmetric.

Each hidden feature comes in eight copies, one for each flip (and, in a plane, quarter turn) of the input.
Their kernels are tied, so flipping the input flips the output exactly, and one scene teaches all eight.
The tying costs nothing at inference: the result is a plain U-Net.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_scf.evidence.channels import ORIENTATIONS


@dataclass(frozen=True)
class Design:
    """The outputs are each of the `maps` in 2 x 2 (x 2) pixels, and then the `fans` of `ORIENTATIONS`."""

    dimensions: int
    inputs: int
    widths: tuple[int, ...]  # channels at a half, a quarter, ... of the resolution
    depths: tuple[tuple[int, int], ...]  # convolutions there, on the way down and up
    maps: int
    fans: int
    head: int  # the side of the last kernel


def symmetries(dimensions: int) -> list[np.ndarray]:
    """The eight matrices."""
    flips = [np.diag(signs) for signs in itertools.product((1, -1), repeat=dimensions)]
    return flips + [flip[::-1] for flip in flips] * (dimensions == 2)


def _moved(things: list[np.ndarray], move) -> np.ndarray:
    """Where each of the things goes among them."""
    return np.array(
        [next(k for k, other in enumerate(things) if np.allclose(move(one), other)) for one in things]
    )


def _grid_moves(size: int, dimensions: int) -> np.ndarray:
    """The permutation of a cube's cells, for each symmetry."""
    cells = list(np.indices((size,) * dimensions).reshape(dimensions, -1).T - (size - 1) / 2)
    return np.array([_moved(cells, matrix.__matmul__) for matrix in symmetries(dimensions)])


def _feature_moves(channels: int, dimensions: int) -> np.ndarray:
    group = symmetries(dimensions)
    copies = np.array([_moved(group, matrix.__matmul__) for matrix in group])
    return np.hstack([copies + start for start in range(0, channels, len(group))])


def _output_moves(design: Design) -> np.ndarray:
    moves = [_grid_moves(2, design.dimensions)] * design.maps
    angles = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
    axes = [np.outer(tangent, tangent) for tangent in np.column_stack([np.sin(angles), np.cos(angles)])]
    moves += [np.array([_moved(axes, lambda axis, m=m: m @ axis @ m.T) for m in symmetries(2)])] * design.fans
    starts = np.cumsum([0, *(move.shape[1] for move in moves[:-1])])
    return np.hstack([move + start for move, start in zip(moves, starts, strict=True)])


class UNet(nn.Module):
    """From the inputs to log odds at half the resolution."""

    def __init__(self, design: Design, bfloat16: bool = False) -> None:
        super().__init__()
        self.design, self.bfloat16, self.orbits = design, bfloat16, {}
        self.dimensions = dimensions = design.dimensions
        features = [_feature_moves(width, dimensions) for width in design.widths]
        self.stem = self._convolution(np.tile(np.arange(design.inputs), (8, 1)), features[0], 4, stride=2)
        self.down, self.up, self.wider, self.narrower = (nn.ModuleList() for _ in range(4))
        for level, counts in zip(features, design.depths, strict=True):
            for layers, count in zip((self.down, self.up), counts, strict=True):
                layers.append(
                    nn.ModuleList(self._convolution(level, level, 3, gain=0.5) for _ in range(count))
                )
        for fine, coarse in itertools.pairwise(features):
            self.wider.append(self._convolution(fine, coarse, 2, stride=2))
            self.narrower.append(self._convolution(coarse, fine, 1, gain=0.5))
        self.head = self._convolution(features[0], _output_moves(design), design.head, gain=0.1)
        self.head.bias.data[: design.maps * 2**dimensions] = -dimensions - 1

    def _convolution(
        self, inputs: np.ndarray, outputs: np.ndarray, size: int, stride: int = 1, gain: float = 1
    ):
        """A layer whose weights are equal along each orbit of the symmetries."""
        kind = nn.Conv2d if self.dimensions == 2 else nn.Conv3d
        layer = kind(inputs.shape[1], outputs.shape[1], size, stride, (size - stride) // 2)
        index = np.arange(layer.weight.numel()).reshape(*layer.weight.shape[:2], -1)
        moves = zip(outputs, inputs, _grid_moves(size, self.dimensions), strict=True)
        orbits = np.min([index[np.ix_(*move)] for move in moves], axis=0)
        self.orbits[layer.weight] = orbits.ravel()
        self.orbits[layer.bias] = outputs.min(axis=0)
        spread = gain * (2 / index[0].size) ** 0.5
        layer.weight.data = (spread * torch.randn(index.size))[orbits.ravel()].reshape(layer.weight.shape)
        layer.bias.data[:] = 0
        return layer

    def symmetrised(self, parameter: Tensor, values: Tensor) -> Tensor:
        """Values in the shape of a parameter, averaged along its orbits."""
        orbits = self.orbits[parameter]
        means = np.bincount(orbits, values.reshape(-1).numpy()) / np.maximum(np.bincount(orbits), 1)
        return torch.from_numpy(means.astype(np.float32)[orbits]).reshape(values.shape)

    def forward(self, values: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=self.bfloat16):
            return self._odds(values).float()

    def _odds(self, values: Tensor) -> Tensor:
        values, skipped = self.stem(values).relu(), []
        for level, layers in enumerate(self.down):
            values = self.wider[level - 1](values).relu() if level else values
            for layer in layers:
                values = (values + layer(values)).relu()
            skipped.append(values)
        for level in reversed(range(len(self.narrower))):
            values = (
                functional.interpolate(self.narrower[level](values), scale_factor=2) + skipped[level]
            ).relu()
            for layer in self.up[level]:
                values = (values + layer(values)).relu()
        return self.head(values)


def orientation_loss(odds: Tensor, bands: Tensor, angles: Tensor) -> Tensor:
    """For each scene, of one fan. `bands` and `angles`, in steps of the fan, have the full resolution."""
    bands, nearest = functional.max_pool2d(bands[:, None], 2, return_indices=True)
    angles = angles.flatten(1).gather(1, nearest.flatten(1)).reshape(bands.shape)
    half = ORIENTATIONS / 2
    apart = (angles - torch.arange(ORIENTATIONS)[:, None, None] + half) % ORIENTATIONS - half
    return -((1 - apart.abs()).relu() * bands**2 * odds.log_softmax(1)).sum(1).flatten(1).mean(1)


class Optimiser:
    """Muon (Jordan et al. 2024) for the hidden kernels, which steps along the orthogonalised momentum, and
    Adam for the rest. Both get symmetrised gradients."""

    def __init__(self, network: UNet) -> None:
        self.network = network
        self.kernels = [
            one for one in network.parameters() if one.ndim > 1 and one is not network.head.weight
        ]
        self.momenta = [torch.zeros(kernel.shape) for kernel in self.kernels]
        rest = [one for one in network.parameters() if one.ndim == 1 or one is network.head.weight]
        self.adam = torch.optim.Adam(rest, betas=(0.9, 0.99))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        for one in self.adam.param_groups[0]["params"]:
            one.grad.copy_(self.network.symmetrised(one, one.grad))
        self.adam.param_groups[0]["lr"] = rate / 5
        self.adam.step()
        for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
            momentum.lerp_(kernel.grad, 0.08)
            update = self.network.symmetrised(kernel, momentum.lerp(kernel.grad, 0.08)).flatten(1)
            update /= update.norm() + 1e-12
            update = update.bfloat16() if self.network.bfloat16 else update
            for _ in range(5):  # Newton-Schulz
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            kernel.mul_(1 - 0.03 * rate).sub_(update.reshape(kernel.shape), alpha=rate)
        self.network.zero_grad()
