"""Images in, keypoints out: one module per kind of keypoint."""

from .kinds import KINDS, POLARITIES, detect_keypoints, suggest_kind

__all__ = ["KINDS", "POLARITIES", "detect_keypoints", "suggest_kind"]
