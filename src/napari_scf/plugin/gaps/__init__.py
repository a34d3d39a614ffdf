"""The Close gaps dock: propose bridges, review them, and paint the ones that are kept."""

DOCK = "Close gaps"  # its name in the manifest
