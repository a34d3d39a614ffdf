"""Checks of a method's options against the limits that `option` declares."""

from dataclasses import fields
from typing import Any

import numpy as np

from .. import checks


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
        else:
            check: Any = checks.count if field.type in (int, int | None) else checks.number
            value = check(name, value, limits["min"], limits["max"])
        object.__setattr__(method, name, value)
