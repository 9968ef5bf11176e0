"""Typed columns become a matrix of numbers in which Euclidean distance is a fair measure.

A number is standardised. A flag becomes -1 or 1, which is what standardising makes of one that is
evenly split, and any two categories lie that far apart: so neither kind of column outweighs the
other, and a rare category counts no more than a common one. A vector keeps its own geometry: beside
other columns it is stretched as a whole, until its coordinates together vary as one number does.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from partita.checks import parsed
from partita.errors import InputError, unknown
from partita.kernels import scaling
from partita.table.categories import is_number
from partita.table.columns import Column, Table, all_finite, extremes
from partita.table.encode.scaling import SCALES, Scaling, fit_scaling
from partita.table.limits import MAX_CATEGORIES, MAX_LENGTH, check_width
from partita.table.parallel import map_parts

#: A column with more categories than this gives a dimension only to those that hold at least
#: this share (one part in so many) of its rows. The others share _SIGNS dimensions.
_MAX_INDICATORS = 48
_SIGNS = 16
_BLOCK_CELLS = 1 << 18
_Coordinate = Annotated[float, Meta(gt=-1e30, lt=1e30)]


@dataclass(frozen=True)
class NumberCoding:
    """A number or a date: clipped, centred and stretched. A missing cell gets ``fill``."""

    name: str
    scaling: Scaling
    width = 1

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        scaling.scale_column(values, np.array(self.scaling), out[:, 0])


@dataclass(frozen=True)
class CategoryCoding:
    """A point for each of ``size`` categories, and ``fill`` for a missing or an unseen one.

    The points are ``levels`` on a line, or else have length ``length`` and one dimension for
    each of ``groups``, which lists the codes of a category or of a node of the tree. A category
    in no group gets a pattern of signs from its code, nearly at right angles to any other.
    """

    name: str
    size: Annotated[int, Meta(ge=1, le=MAX_CATEGORIES)]
    levels: list[_Coordinate]
    groups: Annotated[list[list[int]], Meta(max_length=40 * _MAX_INDICATORS)]
    length: _Coordinate
    fill: list[_Coordinate]

    @cached_property
    def points(self) -> np.ndarray:
        if self.levels:
            return np.array(self.levels, float)[:, None]
        points = np.zeros((self.size, len(self.groups)))
        for dimension, codes in enumerate(self.groups):
            points[codes, dimension] = 1
        rare = points.sum(axis=1) == 0
        if rare.any():
            points = np.hstack([points, _signs(self.size) * rare[:, None]])
        return points * (self.length / np.linalg.norm(points, axis=1, keepdims=True))

    @property
    def width(self) -> int:
        return self.points.shape[1]

    @cached_property
    def lookup(self) -> np.ndarray:
        return np.vstack([self.points, self.fill])

    @cached_property
    def _lookup_32(self) -> np.ndarray:
        return self.lookup.astype(np.float32)

    def encode(self, codes: np.ndarray, out: np.ndarray) -> None:
        lookup = self._lookup_32 if out.dtype == np.float32 else self.lookup
        # As an unsigned code, -1 is huge, and so joins the unseen ones in the last row.
        out[:] = lookup.take(np.minimum(codes.astype(np.uint32), self.size), axis=0)


@dataclass(frozen=True)
class VectorCoding:
    """(x - center) * stretch, and zeros for a missing vector. An empty ``center`` is the origin."""

    name: str
    width: Annotated[int, Meta(ge=1, le=MAX_LENGTH)]
    center: list[float]
    stretch: Annotated[float, Meta(ge=0)]

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            out[:] = (values - np.array(self.center or [0.0])) * self.stretch
        out[np.isnan(values[:, 0])] = 0


Coding = NumberCoding | CategoryCoding | VectorCoding
_KINDS = {
    NumberCoding: ("number", "date"),
    CategoryCoding: ("category",),
    VectorCoding: ("vector",),
}


class Encoder:
    """Made by ``fit`` or ``from_json``. The tables to transform share the fitted one's layout."""

    def __init__(self, scale: str, parts: Sequence[Coding]) -> None:
        self.scale, self.parts = scale, parts

    @classmethod
    def fit(cls, table: Table, scale: str = "robust", n_threads: int | None = None) -> "Encoder":
        """Learn the scales. They do not depend on the order of the rows."""
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        used = table.usable()

        def fit_part(column: Column) -> Coding:
            if column.kind == "vector":
                return _fit_vector(column, scale, is_alone=len(used) == 1)
            if column.kind == "category":
                return _fit_category(column, scale)
            return NumberCoding(column.name, fit_scaling(column, scale))

        matrix = table.as_array(used) if scale == "none" else None
        if matrix is not None:
            # If nothing is missing, a rough stand-in will do, and saves sorting every column.
            low, high = extremes(matrix)
            if not np.isnan(fills := low / 2 + high / 2).any():
                scalings = map(Scaling.unchanged, fills.tolist(), (c.weight for c in used))
                return cls(scale, list(map(NumberCoding, (c.name for c in used), scalings)))
        return cls(scale, map_parts(fit_part, used, len(table), n_threads))

    @cached_property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def names(self) -> list[str]:
        """The table's column behind each column of the matrix."""
        return [part.name for part in self.parts for _ in range(part.width)]

    def transform(self, table: Table, n_threads: int | None = None) -> np.ndarray:
        """A C-contiguous matrix: float32 if scaled, else as exact as the table's own numbers.

        Where nothing has to change, it is a read-only view of the array that the table came from.
        """
        columns = self._matching(table)
        floats = [column.values.dtype for column in columns if column.kind != "category"]
        is_exact = self.scale == "none" or self._is_one_vector
        dtype = np.result_type(np.float32, *set(floats) if is_exact else ())
        if (vectors := self.lone_vector(table)) is not None:
            return np.ascontiguousarray(vectors, dtype)
        matrix = table.as_array(columns)
        if matrix is not None and self._changes_nothing and all_finite(matrix):
            return np.ascontiguousarray(matrix, dtype)

        out = np.empty((len(table), self.width), dtype)
        by_rows = matrix is not None and matrix.flags.c_contiguous
        step = max(_BLOCK_CELLS // self.width, 1 if by_rows or table.vectors else 2048)

        def fill(start: int) -> None:
            rows, at = slice(start, start + step), 0
            if matrix is not None and by_rows:
                scaling.scale_rows(matrix[rows], self._settings, out[rows])
            else:
                for part, column in zip(self.parts, columns, strict=True):
                    part.encode(column.values[rows], out[rows, at : (at := at + part.width)])
            if not all_finite(out[rows]):
                raise InputError("some numbers are too large to be scaled")

        map_parts(fill, range(0, len(table), step), len(table), n_threads)
        return out

    def lone_vector(self, table: Table) -> np.ndarray | None:
        """The values of the only column, if that is a vector in which nothing has to change."""
        if not self._is_one_vector:
            return None
        (column,) = self._matching(table)
        return None if column.missing.any() else column.values

    @property
    def _is_one_vector(self) -> bool:
        first = self.parts[0]
        return len(self.parts) == 1 and first == VectorCoding(first.name, first.width, [], 1.0)

    @cached_property
    def _settings(self) -> np.ndarray:
        """The scalings of the numbers, side by side."""
        return np.array(
            [part.scaling for part in self.parts if isinstance(part, NumberCoding)]
        ).T.copy()

    @cached_property
    def _changes_nothing(self) -> bool:
        return all(
            isinstance(part, NumberCoding)
            and part.scaling == Scaling.unchanged(part.scaling.fill, 1)
            for part in self.parts
        )

    def _matching(self, table: Table) -> list[Column]:
        columns = [table.column(part.name) for part in self.parts]
        for part, column in zip(self.parts, columns, strict=True):
            if column.kind not in _KINDS[type(part)]:
                raise InputError(f"column {part.name!r} is not of the kind that was fitted")
            if column.kind == "vector" and column.values.shape[1:] != (part.width,):
                raise InputError(
                    f"column {part.name!r} has vectors of {column.width:,} numbers, "
                    f"where the fit had {part.width:,}"
                )
        return columns

    def to_json(self) -> dict[str, Any]:
        parts = [
            {"name": part.name, **part.scaling.to_json()}
            if isinstance(part, NumberCoding)
            else asdict(part)
            for part in self.parts
        ]
        return {"scale": self.scale, "columns": parts}

    @classmethod
    def from_json(cls, value: Any) -> "Encoder":
        saved = parsed("the encoder", value, _Saved)
        check_width(len(saved.columns))
        return cls(saved.scale, [_part_from_json(entry) for entry in saved.columns])


class _Saved(Struct):
    scale: Literal["robust", "standard", "none"]
    columns: Annotated[list[dict[str, Any]], Meta(min_length=1)]


def _fit_vector(column: Column, scale: str, is_alone: bool) -> VectorCoding:
    rows = np.flatnonzero(~column.missing)
    if is_alone or not len(rows):
        return VectorCoding(column.name, column.width, [], 1.0)
    blocks = np.array_split(rows, -(-len(rows) * column.width // _BLOCK_CELLS))
    total = np.sum([column.values[block].sum(axis=0, dtype=float) for block in blocks], axis=0)
    mean = total / len(rows)
    variance = sum(np.square(column.values[block] - mean).sum() for block in blocks) / len(rows)
    if not np.isfinite(variance):
        raise InputError(f"some numbers are too large to be scaled, in column {column.name!r}")
    stretch = (column.weight / (1 if scale == "none" else variance or 1)) ** 0.5
    # Sums depend on the order of the rows in their last digits, so those are dropped.
    *center, stretch = (float(f"{value:.7g}") for value in (*mean, stretch))
    return VectorCoding(column.name, column.width, center, stretch)


def _fit_category(column: Column, scale: str) -> CategoryCoding:
    size, unit = len(column.categories), column.weight**0.5
    counts = np.bincount(column.values + 1, minlength=size + 1)[1:]
    shares = counts / max(counts.sum(), 1)
    length = unit if scale == "none" else unit * 2**0.5
    apart = length * 2**0.5
    levels, groups = np.empty(0), []
    if size <= 1:
        return CategoryCoding(column.name, 1, [apart], [], length, [0.0])  # ticked or left blank
    if scale == "none" and size == 2 and all(map(is_number, column.categories)):
        levels = np.array(column.categories, float) * unit  # a flag keeps its own numbers
    elif column.ordered:
        ranks = np.arange(size, dtype=float)
        centred = ranks - np.sum(shares * ranks)
        spread = max(np.sqrt(np.sum(shares * centred**2)), 0.5)  # no step is longer than a flag's
        levels = unit * (ranks if scale == "none" else centred / spread)
    elif size == 2:
        levels = np.array([-apart, apart]) / 2
    else:
        groups = _groups(column, shares)
    part = CategoryCoding(column.name, size, levels.tolist(), groups, length, [])
    part.fill.extend((shares[:, None] * part.points).sum(axis=0).tolist())
    return part


def _groups(column: Column, shares: np.ndarray) -> list[list[int]]:
    """The codes of each category, and under each node, that gets a dimension of its own."""
    codes = {name: [code] for code, name in enumerate(column.categories)}
    tree = column.tree or {}

    def under(node: str) -> list[int]:
        return codes.get(node) or [code for child in tree[node] for code in under(child)]

    groups = [*codes.values(), *(sorted(under(node)) for node in sorted(tree))]
    if len(groups) <= _MAX_INDICATORS:
        return groups
    return [group for group in groups if shares[group].sum() * _MAX_INDICATORS >= 1]


def _signs(count: int) -> np.ndarray:
    """A different pattern of signs for each code. Model files rely on these very patterns."""
    bits = np.arange(count, dtype=np.uint16) + np.uint16(1)
    for multiplier in (0x9E37, 0x85EB, 0xC2B3):  # each step maps 16-bit numbers one to one
        bits *= np.uint16(multiplier)
        bits ^= bits >> 7
    return (bits[:, None] >> np.arange(_SIGNS) & 1) * 2.0 - 1


def _part_from_json(entry: dict[str, Any]) -> Coding:
    name = parsed("the name of an encoded column", entry.get("name"), str)
    if "width" in entry:
        vector = parsed(f"the encoding of {name!r}", entry, VectorCoding)
        if len(vector.center) not in (0, vector.width):
            raise InputError(f"the encoding of {name!r} does not fit its {vector.width} numbers")
        return vector
    if "size" not in entry:
        return NumberCoding(name, Scaling.from_json(entry))
    part = parsed(f"the encoding of {name!r}", entry, CategoryCoding)
    if (
        len(part.levels) not in (0, part.size)
        or not all(0 <= code < part.size for group in part.groups for code in group)
        or len(part.fill) != part.width
    ):
        raise InputError(f"the encoding of {name!r} does not fit its {part.size} categories")
    return part
