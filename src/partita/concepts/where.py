"""Rules as SQL conditions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partita.concepts.matching import Complex
from partita.concepts.selectors import Interval, Selector
from partita.sql import Cells, joined
from partita.table.columns import Column, Form

_SIGNS = {"≤": "<=", "≥": ">="}


def where(alternatives: Sequence[Complex], cells: Cells) -> str:
    """A condition that can be joined to others with AND as it stands."""
    terms = [joined([_test(s, cells) for s in tests], "AND") or "1 = 1" for tests in alternatives]
    if len(terms) > 1:
        return "(" + joined([f"({term})" for term in terms], "OR") + ")"
    return terms[0] if terms else "1 = 0"


def _test(selector: Selector, cells: Cells) -> str:
    column = cells.columns.get(selector.column) or _implied(selector)
    if isinstance(selector, Interval):
        tests = [cells.compared(column, _SIGNS.get(s, s), b) for s, b in selector.comparisons]
        text = " AND ".join(tests) or cells.missing(column, negated=True)
    elif selector.values:
        # Always the list that passes, so that SQL too leaves an unseen category uncovered.
        column = column if set(selector.values) <= set(column.categories) else _implied(selector)
        codes = {name: code for code, name in enumerate(column.categories)}
        text = cells.among(column, [codes[name] for name in selector.values])
    else:
        return cells.missing(column)
    return f"({text} OR {cells.missing(column)})" if selector.missing else text


def _implied(selector: Selector) -> Column:
    """The column of a rule that came without a layout."""
    column = Column(selector.column, "category", np.empty(0))
    if isinstance(selector, Interval):
        return replace(column, kind="date" if selector.date else "number", form=Form(selector.unit))
    spellings = dict.fromkeys(selector.values, selector.spellings)
    return replace(column, categories=selector.values, spellings=spellings)
