"""Arithmetic on the vectors in an array's last axis, in any dimension."""

import numpy as np


def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k->...", one, other)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors at length 1. Zero stays zero."""
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def angle_between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """From 0 to π, between unit vectors."""
    return np.arccos(np.clip(dot(one, other), -1, 1))


def normals(steps: np.ndarray) -> np.ndarray:
    """Unit vectors across unit `steps`, in a new first axis: one in a plane, and two in a volume."""
    level = np.zeros_like(steps)
    level[..., -2], level[..., -1] = -steps[..., -1], steps[..., -2]
    level[..., -1] += length(level) < 1e-6  # Straight up, any level direction is across.
    level = unit(level)
    return level[None] if steps.shape[-1] == 2 else np.stack([level, np.cross(steps, level)])


def points_at(places: np.ndarray, along: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """The points at some `places` on a polyline, whose vertices lie at the places `along` it."""
    return np.column_stack([np.interp(places, along, axis) for axis in np.transpose(curve)])


def evenly(curve: np.ndarray, step: float = 1) -> np.ndarray:
    """Points along a polyline, at most `step` apart."""
    along = np.r_[0, length(np.diff(curve, axis=0)).cumsum()]
    places = np.linspace(0, along[-1], int(along[-1] / step) + 2)
    return points_at(places, along, curve)


def ellipse(corners: np.ndarray) -> np.ndarray:
    """The outline of the ellipse in a box whose four corners are in order, with a point for each degree."""
    turns = np.radians(np.arange(360))
    return corners.mean(axis=0) + np.c_[np.cos(turns), np.sin(turns)] @ np.diff(corners[:3], axis=0) / 2
