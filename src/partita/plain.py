"""Values as strict JSON holds them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """The value in lists, dicts, text and finite numbers; TypeError if it has no such form."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    what = repr(value) if isinstance(value, float) else f"a {type(value).__name__}"
    raise TypeError(f"{what} is not a plain JSON value")


def plain_items(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the items that have a plain form."""
    kept = {}
    for name, value in values.items():
        try:
            kept[name] = plain(value)
        except TypeError:
            continue
    return kept


def plain_score(value: float) -> float | str | None:
    """A score for JSON: null if undefined, and text such as "1.5e+400" past a double's range."""
    if isinstance(value, int):
        from decimal import Decimal

        return value if value.bit_length() < 1024 else f"{Decimal(value):.15e}"
    return value if math.isfinite(value) else None
