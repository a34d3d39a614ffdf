"""Masks to centre lines, tips and widths."""
