"""The LEF criterion ``cost``: what it takes to measure the columns that the rules test."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

import partita

if TYPE_CHECKING:
    from partita.concepts import Candidates


def cost(candidates: "Candidates") -> np.ndarray:
    """The summed cost of the columns that the rules test. A column is paid for once."""
    return (candidates.selectors > 0) @ np.array([_price(c) for c in candidates.columns])


def _price(column: "partita.Column") -> float:
    price = column.meta.get("cost", 1)
    if isinstance(price, bool) or not isinstance(price, int | float) or price < 0:
        raise partita.InputError(
            f"the cost of column {column.name!r} must be a number from 0 up, not {price!r}"
        )
    return float(price)


@partita.hookimpl
def partita_criteria(register: Callable[..., None]) -> None:
    register("cost", cost, judges="rules", higher_is_better=False)
