"""What the published methods share: keypoints on the grid, the completion's sum, heading bins, threads."""
