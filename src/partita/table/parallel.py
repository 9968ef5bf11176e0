"""Work on a table's columns or blocks, on several threads where that pays."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from partita.kernels import BlockPool

T = TypeVar("T")

_FEW_ROWS = 10_000  # below this, threads wait for each other longer than they work


class lazy(Generic[T]):
    """``cached_property`` without the lock that all instances share in Python 3.11.

    That lock would let only one thread at a time compute the property, for any column.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


def map_parts(
    function: Callable[[Any], T], parts: Sequence[Any], n_rows: int, n_threads: int | None
) -> list[T]:
    if n_rows < _FEW_ROWS or len(parts) < 2:
        return [function(part) for part in parts]
    with BlockPool(n_threads) as pool:
        return pool.map(function, parts)
