"""The Completion fields dock: keypoints, their fields, and the layers that show them."""
