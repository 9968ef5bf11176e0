"""One input, opened once: its rows or a sample of them, and the forms that the steps need."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from partita.checks import choice
from partita.errors import InputError, warn
from partita.metrics import directions
from partita.table import SCALES, Column, Dataset, Layout, ReadOptions, Source, Table, open_source
from partita.table.columns import SCALAR_KINDS, placed
from partita.table.roles import Roles, identifiers, row_weights, weights_in
from partita.table.write.paths import check_outputs

READ_OPTIONS = frozenset(each.name for each in fields(ReadOptions))
#: Criteria may compare every pair of rows, so they get this many at most, and fewer if wide.
_SCORED_ROWS = 5_000
_SCORED_WORK = 4e9


@dataclass(frozen=True)
class Labelling:
    """Labels from outside as int32, -1 for none, and the text behind each if they were text."""

    labels: np.ndarray
    names: tuple[str, ...] = ()

    @classmethod
    def of_column(cls, column: Column) -> "Labelling":
        """Whole numbers from -1 up, as ``--out`` writes them, stand for themselves."""
        names = column.categories
        if all(name == "-1" or (name.isdecimal() and len(name) <= 6) for name in names):
            numbers = [int(name) for name in names]
            if len(set(numbers)) == len(numbers):
                return cls(np.array([*numbers, -1], np.int32)[column.values])
        return cls(column.values, names)

    @classmethod
    def of_values(cls, values: Any, n_rows: int) -> "Labelling":
        values = np.asarray(values, None if hasattr(values, "dtype") else object)
        if values.shape != (n_rows,):
            raise InputError(
                f"labels must be a column's name or one value for each of the {n_rows:,} rows; "
                f"these have the shape {values.shape}"
            )
        if values.dtype.kind in "iu" and values.min() >= -1 and values.max() < 10**6:
            return cls(values.astype(np.int32))
        table = open_source({"labels": values}, labels=["labels"], na=()).read()
        return cls.of_column(table.columns[0])


class Input:
    """A source and ``table``: all of its rows, or a sample of a file too large to hold."""

    by_cosine = False

    def __init__(
        self,
        data: Any,
        *,
        truth: Any = None,
        scale: str = "robust",
        stream: bool = True,
        columns: Iterable[str] | None = None,
        profile: Iterable[str] = (),
        weight: Any = None,
        **options: Any,
    ) -> None:
        choice("scale", scale, SCALES)
        self.truth_name = truth.strip() if isinstance(truth, str) else None
        if isinstance(truth, str) and options.get("labels") is not True:
            options["labels"] = [*options.get("labels", ()), truth]
        self.source: Source = open_source(data, **options)
        by_name = weight is None or isinstance(weight, str)
        chosen = columns, profile, weight if by_name else None
        self.roles = Roles.of(self.source.names, self.source.options, *chosen)
        self.streamed: bool = stream and by_name and self.source.is_large
        table = self.roles.applied(self.source.sample() if self.streamed else self.source.read())
        self.n_threads: int | None = options.get("n_threads")
        self.table = Dataset.of(table, scale, n_threads=self.n_threads)
        if weight is not None:
            self.table = replace(self.table, weights=self._weights(weight))
        self.n_rows: int = self.source.n_rows or 0
        self.layout = Layout.of(self.table)
        self.scale, self.options = scale, options
        #: The choices of columns as they were given.
        self.choices = dict(zip(("columns", "profile", "weight"), chosen, strict=True))
        self._is_typed = isinstance(data, Table)
        #: The file's name without its folder, which is nobody else's business.
        path = self.source.path
        self.name = "standard input" if path == "-" else path and os.path.basename(path)
        self.truth = None if truth is None else self.labelling(truth).labels
        if self.truth is not None and self.truth.max() < 0:
            raise InputError("the true labels are all missing")

    def _weights(self, weight: Any) -> np.ndarray:
        if self.roles.weight:
            weights = weights_in(self.table, self.roles.weight, None if self.streamed else 0)
        else:
            values = np.asarray(weight)
            if values.shape != (len(self.table),) or values.dtype.kind not in "biuf":
                raise InputError(
                    f"weight must be a column's name or {len(self.table):,} numbers, one a row"
                )
            weights = row_weights(values, "the weights")
        if not weights.any():
            raise InputError("every row has the weight 0")
        return weights

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Of every row, where ``table`` may have only those of a sample."""
        if not (self.streamed and self.roles.weight):
            return self.table.weights
        weights = np.empty(self.n_rows)
        for rows, block in placed(self.blocks()):
            weights[rows] = weights_in(block, self.roles.weight, rows.start)
        return weights

    @property
    def leading(self) -> list[Column]:
        """The columns that are kept out of the fit to be set against the clusters."""
        names = dict.fromkeys([*self.roles.profiled, *filter(None, [self.truth_name])])
        return [column for column in map(self.table.column, names) if column.kind in SCALAR_KINDS]

    @cached_property
    def identifier(self) -> str | None:
        """The column that names the rows, if one does. E-mail addresses are never shown."""
        for name in () if self._is_typed else identifiers(self.table, self.roles.ignored):
            texts = self.source.texts_at(name, np.arange(min(self.n_rows, 50))).values()
            if not any(re.search(r"\S@\S+\.\w", text) for text in texts):
                return name
        return None

    def row_names(self, rows: Iterable[int]) -> dict[int, str]:
        """What the identifier calls each of these rows, for those that it has a name for."""
        if self.identifier is None:
            return {}
        return self.source.texts_at(self.identifier, np.fromiter(rows, np.int64))

    def labelling(self, labels: Any) -> Labelling:
        """A label for every row, from one of the label columns or from a sequence."""
        if not isinstance(labels, str):
            return Labelling.of_values(labels, self.n_rows)
        # A label that the sample lacks has a code of its own in each block, so go by its text.
        codes: dict[str, int] = {}
        parts = []
        for block in self.blocks():
            column = block.column(labels.strip())
            own = [codes.setdefault(name, len(codes)) for name in column.categories]
            parts.append(np.array([*own, -1], np.int32)[column.values])
        whole = replace(column, values=np.concatenate(parts), categories=tuple(codes))
        return Labelling.of_column(whole)

    def blocks(self) -> Iterator[Dataset]:
        """Every row, in order. What is derived from a block is not kept beyond it."""
        for block in self.source.blocks(self.layout) if self.streamed else [self.table]:
            yield Dataset.encoded(block, self.table, self.n_threads)

    @cached_property
    def scored(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of ``table`` that criteria and maps are computed on, and their matrix."""
        size = min(_SCORED_ROWS, math.isqrt(int(_SCORED_WORK / self.table.width)))
        rows = self.table.sample(size)
        matrix = self.table.drawn(rows).matrix
        return rows, directions(matrix) if self.by_cosine else matrix

    def for_cosine(self) -> "Input":
        """Standardising would turn the rows, so by default plain numbers stay as they are."""
        other = copy(self)
        vars(other).pop("scored", None)
        other.by_cosine = True
        if self.scale == "robust" and all(column.kind == "number" for column in self.table.used):
            other.scale, other.table = (
                "none",
                Dataset.of(self.table, "none", n_threads=self.n_threads),
            )
        return other

    def without_vectors(self, algorithm: str) -> "Input":
        """For an algorithm that takes none. The other columns are then clustered on."""
        names = [column.name for column in self.table.vectors]
        problem = f"{algorithm} cannot cluster on the vector {names[0]!r}, as auto and kmeans can"
        if not self.table.describing or self.roles.chosen is not None:
            raise InputError(problem)
        warn(f"{problem}; it clusters on the other columns")
        other = copy(self)
        vars(other).pop("scored", None)
        other.table = self.table.without_vectors(f"{algorithm} takes no vector")
        other.layout = Layout.of(other.table)
        return other

    def check_output(self, path: str | os.PathLike[str]) -> None:
        check_outputs([path], [self.source.path, self.options.get("schema")])

    def to_json(self) -> dict[str, Any]:
        missing = self.source.missing
        columns = [
            {"name": c.name, "kind": c.kind, "used": c.used, "missing": int(missing[c.name])}
            | ({} if c.used else {"reason": c.left_out or c.kind})
            | ({"length": c.width} if c.values.ndim == 2 else {})
            for c in self.table.columns
        ]
        return {"rows": self.n_rows, "columns": columns}


def split_options(params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Keyword arguments parted into those of the reader and those of the algorithm."""
    reading = {name: params[name] for name in params.keys() & READ_OPTIONS - {"labels"}}
    return reading, {name: params[name] for name in params if name not in reading}
