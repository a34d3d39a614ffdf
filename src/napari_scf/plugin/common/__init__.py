"""What both docks are built from."""
