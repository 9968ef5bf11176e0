"""Work on a table's columns or blocks, on several threads where that pays."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from partita.kernels import BlockPool

T = TypeVar("T")

_FEW_ROWS = 10_000  # below this, threads wait for each other longer than they work


def map_parts(
    function: Callable[[Any], T], parts: Sequence[Any], n_rows: int, n_threads: int | None
) -> list[T]:
    if n_rows < _FEW_ROWS or len(parts) < 2:
        return [function(part) for part in parts]
    with BlockPool(n_threads) as pool:
        return pool.map(function, parts)
