"""Keypoints, fields and directions, and the checks, progress and threads that all the rest uses."""
