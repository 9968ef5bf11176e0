"""The contents of a worksheet, as a view lays them out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

ROWS_SHEET = "Rows"
HEADING = {"bold": True, "bottom": 1, "bg_color": "#eceef1"}


class Cell(NamedTuple):
    value: float | str | None
    #: XlsxWriter's format properties.
    style: Mapping[str, Any] = {}


class Sheet(NamedTuple):
    title: str
    rows: Sequence[Sequence[Cell]]
    widths: Sequence[float]
    #: The rows and the columns that stay in view.
    frozen: tuple[int, int] = (1, 0)
