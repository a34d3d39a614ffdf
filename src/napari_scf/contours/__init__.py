"""Curves, pairings, repaired masks and saliency, from keypoints and fields."""
