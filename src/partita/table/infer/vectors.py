"""A column of lists of numbers, which is a vector if they are all of one length."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from partita.errors import InputError
from partita.table import arrow, lists
from partita.table.columns import Block, Column, Kind, all_finite
from partita.table.infer import kinds
from partita.table.infer.plans import ColumnPlan
from partita.table.limits import MAX_LENGTH

_NOT_READ = ("identifier", "text", "constant")


def is_listed(block: Block, plan: ColumnPlan) -> bool:
    """Whether the column is for ``read_vectors``. Declared a category, a list is read as text."""
    if plan.kind == "vector":
        return True
    has_lists = not isinstance(block, np.ndarray) and lists.holds_numbers(block[plan.index].type)
    return has_lists and plan.kind in (None, *_NOT_READ)


def read_vectors(block: Block, plan: ColumnPlan, where: Callable[[int], str]) -> Column:
    cells = block[:, plan.index] if isinstance(block, np.ndarray) else block[plan.index]
    cells = arrow.from_numpy(cells) if isinstance(cells, np.ndarray) else cells
    name, known = plan.name, plan.known
    if lists.holds_numbers(cells.type):
        sizes = lists.lengths(cells)
    elif (sizes := -arrow.to_numpy(cells.is_null()).astype(int)).max() == 0 and not plan.left_out:
        raise InputError(
            f"column {name!r} must hold lists of numbers, as Parquet, Arrow and JSON Lines can"
        )
    unread = Column(name, "vector", -(sizes < 0).astype(np.int32), left_out=plan.left_out)
    if plan.kind in _NOT_READ:
        reason = plan.left_out or "declared in the schema"
        return replace(unread, kind=cast(Kind, plan.kind), left_out=reason)
    if plan.left_out:
        return unread
    width = known.width if known else int(sizes[(sizes >= 0).argmax()])
    if (other := (sizes >= 0) & (sizes != width)).any():
        if plan.kind is None:
            span = f"{sizes[sizes >= 0].min():,} to {sizes.max():,}"
            return replace(unread, left_out=f"lists of different lengths ({span} numbers)")
        raise InputError(
            f"column {name!r}, {where(row := int(other.argmax()))}: a vector of length "
            f"{sizes[row]:,}, where {'the fit had' if known else 'the first has'} {width:,}"
        )
    if width > MAX_LENGTH:
        raise InputError(f"column {name!r} has lists of over {MAX_LENGTH:,} numbers, the limit")
    if sizes.max() <= 0:
        if known:
            return replace(known, values=np.full((len(sizes), width), np.nan, np.float32))
        return replace(unread, kind="constant", left_out="no list holds a number")
    values = lists.as_vectors(cells, width)
    if not all_finite(values) and (infinite := np.isinf(values).any(axis=1)).any():
        raise InputError(
            f"column {name!r}, {where(int(infinite.argmax()))}: the vector has an infinite number"
        )
    if known:
        return replace(known, values=values)
    column = Column(name, "vector", values, weight=plan.declared.weight, meta=plan.declared.meta)
    if plan.kind is None and not _varies(column):
        return replace(unread, kind="constant", left_out=kinds.CONSTANT[1])
    return column


def _varies(column: Column) -> bool:
    rows = np.flatnonzero(~column.missing)
    blocks = (rows[start : start + 256] for start in range(0, len(rows), 256))
    return any((column.values[block] != column.values[rows[0]]).any() for block in blocks)
