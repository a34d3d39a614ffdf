"""Keypoints in, fields out: one module per method, behind the interface in ``method``."""
