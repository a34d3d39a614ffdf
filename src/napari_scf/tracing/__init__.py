"""Tracing by hand: the likeliest curve between clicks."""
