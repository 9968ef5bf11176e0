"""A column's distinct texts. Most columns have few, so patterns are matched on these alone."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow.compute as pc

from partita.table import arrow
from partita.table.parallel import lazy

_SHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!")


@dataclass(frozen=True)
class Words:
    """The texts stay among the cells until they are asked for, which free text never is."""

    #: Each row's index into the texts; -1 where the cell is missing.
    codes: np.ndarray
    #: For each text, its rows, and the spaces within it.
    counts: np.ndarray
    spaces: np.ndarray
    #: An Arrow array that has every text, and where in it each first occurs.
    cells: arrow.Array
    firsts: np.ndarray
    is_padded: bool

    @classmethod
    def of(cls, cells: arrow.Array, na: tuple[str, ...]) -> "Words":
        codes, lengths, counts, firsts, spaces, padded = arrow.in_place(cells).factorized()
        sizes = np.zeros(max(len(marker.encode()) for marker in markers(na)) + 2, bool)
        sizes[[len(marker.encode()) for marker in markers(na)]] = True
        suspects = np.flatnonzero(padded | sizes.take(lengths, mode="clip"))
        kept = np.ones(len(firsts), bool)
        if len(suspects):
            texts = pc.utf8_trim_whitespace(arrow.picked(cells, firsts[suspects]))
            kept[suspects] = ~arrow.to_numpy(is_marker(texts, na))
        if not kept.all():
            codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)[codes]
            counts, spaces, firsts = counts[kept], spaces[kept], firsts[kept]
        return cls(codes, counts, spaces, cells, firsts, bool(padded.any()))

    def __len__(self) -> int:
        return len(self.firsts)

    @lazy
    def spellings(self) -> arrow.Array:
        return arrow.picked(self.cells, self.firsts)

    @lazy
    def texts(self) -> arrow.Array:
        """The spellings without surrounding spaces."""
        return pc.utf8_trim_whitespace(self.spellings) if self.is_padded else self.spellings

    def some(self, most: int) -> arrow.Array:
        """Up to so many of the texts, evenly spread."""
        if len(self) <= most:
            return self.texts
        some = arrow.picked(self.cells, self.firsts[:: -(-len(self) // most)])
        return pc.utf8_trim_whitespace(some)

    def spread(self, values: np.ndarray, missing: float) -> np.ndarray:
        """One value per text becomes one per row."""
        return np.append(values, np.array(missing, values.dtype))[self.codes]


@lru_cache(8)
def markers(na: tuple[str, ...]) -> frozenset[str]:
    """Every text that stands for a missing cell."""
    return frozenset(["", *_SHEET_ERRORS, *na])


def is_marker(texts: arrow.Array, na: tuple[str, ...]) -> arrow.Array:
    return pc.is_in(texts, options=_lookup(na))


@lru_cache(8)
def _lookup(na: tuple[str, ...]) -> Any:
    return pc.SetLookupOptions(arrow.texts(list(markers(na))))
