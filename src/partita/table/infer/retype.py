"""A schema or a layout applied to a table that is already typed."""

from dataclasses import replace

import numpy as np

from partita.errors import InputError
from partita.table.columns import SCALAR_KINDS, Column, Table, format_value
from partita.table.infer.plans import ColumnPlan, plan_by_layout, plan_by_options
from partita.table.layout import Layout
from partita.table.options import ReadOptions


def retype(table: Table, options: ReadOptions, layout: Layout | None) -> Table:
    if layout is None and not (options.schema or options.ignore or options.labels):
        return table
    names = [column.name for column in table.columns]
    plans = plan_by_layout(names, options, layout) if layout else plan_by_options(names, options)
    return table.with_columns(_retyped(table.columns[plan.index], plan) for plan in plans)


def _retyped(column: Column, plan: ColumnPlan) -> Column:
    known, declared = plan.known, plan.declared
    if known is None:
        column = replace(column, left_out=plan.left_out or column.left_out)
        if declared.kind is None and declared.weight == 1 and not declared.meta:
            return column
        is_as_read = declared.kind is None or declared.kind == column.kind == "vector"
        if is_as_read or (column.left_out and column.kind not in SCALAR_KINDS):
            return replace(column, weight=declared.weight, meta=declared.meta)
    elif not known.used:
        return replace(column, left_out=known.left_out or known.kind)
    elif column.kind == known.kind == "vector" and column.values.shape[1:] != (known.width,):
        raise InputError(
            f"column {column.name!r} does not hold vectors of length {known.width:,}, as in the fit"
        )
    elif (
        column.kind == known.kind and known.categories == column.categories[: len(known.categories)]
    ):
        return replace(
            known,
            values=column.values,
            categories=column.categories,
            spellings=column.spellings,
            form=column.form,
        ).marked(known.markers)
    if column.kind not in SCALAR_KINDS or plan.kind == "vector":
        raise InputError(
            f"column {column.name!r} was read as {column.kind} and its cells were not kept; "
            "pass the file or frame itself"
        )
    return _read_again(column, replace(plan, left_out=plan.left_out if known else column.left_out))


def _read_again(column: Column, plan: ColumnPlan) -> Column:
    from partita.table import arrow
    from partita.table.infer.cells import Cells
    from partita.table.infer.interpret import read_column

    cells: arrow.Array = column.values
    if column.kind != "number" or column.unit:
        texts, codes = list(column.categories), column.values
        if column.unit:
            days, codes = np.unique(column.values, return_inverse=True)
            texts = ["" if np.isnan(day) else format_value(column, day) for day in days]
        cells = arrow.texts([*texts, ""]).take(arrow.from_numpy(codes % (len(texts) + 1)))
    read = read_column(Cells(column.name, cells, (), lambda row: f"row {row + 1}"), plan)
    names = set(read.categories)
    kept = {name: texts for name, texts in column.spellings.items() if name in names}
    return replace(read, spellings={**read.spellings, **kept})
