"""Checks of a method's options against the limits that `option` declares."""

from dataclasses import fields
from typing import Any

import numpy as np

from ... import checks


def check_options(method: Any) -> None:
    """Refuse a bad option, and store the others as plain Python values, which JSON can hold."""
    for field in fields(method):
        name, value, limits = field.name, getattr(method, field.name), field.metadata
        if (value is None and field.default is None) or (callable(value) and limits.get("function")):
            continue
        if "choices" in limits:
            value = checks.choice(name, value, limits["choices"])
        elif field.type is bool:
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
            value = bool(value)
        elif field.type in (int, int | None):
            value = checks.count(name, value, limits["min"], limits["max"])
        else:
            value = checks.number(name, value, limits["min"], limits["max"], above=limits.get("above", False))
        object.__setattr__(method, name, value)
