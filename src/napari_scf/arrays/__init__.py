"""Axes, stacks, boxes and tiling with dask: one way to do each."""
