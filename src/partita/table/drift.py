"""New rows against what the fit saw."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np

from partita.errors import InputError
from partita.table.categories import aliases, fold
from partita.table.columns import CLOCK_UNITS, Column, Table, extremes, format_value
from partita.table.layout import Layout, Seen

T = TypeVar("T", bound=Table)
_MOST_NAMED = 20


class Drift:
    """Takes the blocks of one table, all read by ``layout``, and counts what is new in them."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.n_rows = layout, 0
        #: Rows by column and by what they have, with an example of each; and the -1s by cause.
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}
        self._causes: Counter[str] = Counter()
        #: For the last block, the rows that have an unseen category or a new gap, by column.
        self._suspects: dict[tuple[str, str], np.ndarray] = {}

    def conformed(self, table: T) -> T:
        """With each alias of a category as that category. A changed unit is an error."""
        self.n_rows, self._suspects = self.n_rows + len(table), {}
        columns = {column.name: column for column in table.columns}
        used, seen = self.layout.used, self.layout.seen or {}
        matrix = table.as_array([columns[known.name] for known in used])
        ends = (
            np.array(extremes(matrix)).T if matrix is not None else np.full((len(used), 2), np.nan)
        )
        for known, span in zip(used, ends, strict=True):
            column, fitted = columns[known.name], seen.get(known.name, Seen(gaps=True))
            if np.isnan(span[0]) and not fitted.gaps and not known.is_tick_box:
                self._count(column, "a missing cell, where the fit had none", column.missing)
            if known.kind in ("number", "date"):
                self._compare_units(known, column, fitted)
                self._compare_range(column, fitted, span)
            elif known.listed and len(column.categories) > len(known.categories):
                columns[known.name] = self._aliased(known, column)
        same = all(a is b for a, b in zip(columns.values(), table.columns, strict=True))
        return table if same else table.with_columns(columns.values())

    def explain(
        self, labels: np.ndarray, blank: np.ndarray | None, tested: Collection[str]
    ) -> None:
        """Find why rows of the last block have -1. ``tested`` are the columns of any rules."""
        left = labels < 0
        causes = {
            f"an unseen category in {name!r}": rows
            for (name, what), rows in self._suspects.items()
            if name in tested and what.startswith("a category")
        }
        causes |= (
            {"every cell that the model uses is missing or unseen": blank}
            if blank is not None
            else {}
        )
        causes |= {
            f"a missing cell in {name!r}": rows
            for (name, what), rows in self._suspects.items()
            if name in tested and what.startswith("a missing")
        }
        for cause, rows in causes.items():
            self._causes[cause] += int(np.count_nonzero(left & rows))
            left &= ~rows
        other = "no rule covers them" if tested else "they lie too far from every cluster"
        self._causes[other] += int(np.count_nonzero(left))

    @property
    def warnings(self) -> list[str]:
        lines = [
            f"column {name!r}: {self._rows(count)} {what}{self._examples[name, what]}"
            for (name, what), count in self._counts.items()
        ]
        if len(lines) > _MOST_NAMED + 1:
            rest = dict.fromkeys(name for name, _ in list(self._counts)[_MOST_NAMED:])
            lines[_MOST_NAMED:] = [f"so do rows in {', '.join(map(repr, rest))}"]
        for cause, count in (+self._causes).items():
            lines.append(
                f"no cluster for {count:,} of the {self.n_rows:,} rows, labelled -1: {cause}"
            )
        return lines

    def _rows(self, count: int) -> str:
        return f"{count:,} of the {self.n_rows:,} rows {'has' if count == 1 else 'have'}"

    def _count(self, column: Column, what: str, rows: np.ndarray, example: bool = False) -> None:
        if count := int(np.count_nonzero(rows)):
            key, value = (column.name, what), column.values[rows.argmax()]
            self._counts[key] += count
            is_category = column.kind == "category"
            shown = example and (
                repr(column.categories[value][:40]) if is_category else format_value(column, value)
            )
            self._examples.setdefault(key, f", such as {shown}" if shown else "")
            if what.startswith(("a missing", "a category")):
                self._suspects[key] = rows

    def _aliased(self, known: Column, column: Column) -> Column:
        size, other = len(known.categories), aliases(known)
        codes = [*range(size), *(other.get(fold(name), size) for name in column.categories[size:])]
        values = np.array([*codes, -1], np.int32)[column.values]
        self._count(column, "a category that the fit did not see", values == size, example=True)
        padded = [name[0] == "0" and len(name) > 1 for name in known.categories]
        restored = (column.values >= size) & np.array([*padded, False, False])[values]
        self._count(column, "a known code without its leading zeros", restored, example=True)
        values = np.where(values == size, column.values, values)
        if size in codes:
            return replace(column, values=values)
        return replace(column, values=values, categories=known.categories)

    def _compare_range(self, column: Column, fitted: Seen, span: np.ndarray) -> None:
        if fitted.span:
            low, high = fitted.span
            least, most = 2 * low - high, 2 * high - low
            if not least <= span[0] <= span[1] <= most:
                far = (column.values < np.float64(least)) | (column.values > np.float64(most))
                ends = " to ".join(format_value(column, end) for end in fitted.span)
                self._count(column, f"a value far outside the fitted {ends}", far, example=True)

    def _compare_units(self, known: Column, column: Column, fitted: Seen) -> None:
        if known.form is None or column.form is None or column.missing.all():
            return
        old, new = units = known.form.unit, column.form.unit
        if old == new or set(units) <= set(CLOCK_UNITS):
            return
        change = f"{_written(new)}, where the fit had {_written(old)}"
        if "%" in units and None in units:
            # 12 for 12% is the same number. 0.12 may be a fraction, unless that fits worse.
            (low, high), values = fitted.span or (0, 0), column.values[~column.missing]
            own, other = (
                np.mean((1.1 * low - 0.1 * high <= x) & (x <= 1.1 * high - 0.1 * low))
                for x in (values, values * (100 if old else 0.01))
            )
            is_clear = own > other
        else:
            is_clear = None in units and not set(units) & set(CLOCK_UNITS)
        if not is_clear:
            raise InputError(
                f"column {column.name!r} holds {change}; write it in the same notation"
            )
        self._count(column, change, ~column.missing)


def _written(unit: str | None) -> str:
    named = {
        None: "bare numbers",
        "%": "percentages (12%)",
        "time": "times",
        "duration": "durations",
    }
    return named.get(unit, f"amounts in {unit}")
