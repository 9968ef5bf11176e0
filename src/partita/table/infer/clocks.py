"""Times of day and durations as people write them: 08:05, 5:30 PM, 36:10:00, 2 days 03:00:00."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.table import arrow
from partita.table.columns import Form
from partita.table.infer.cells import Cells, per_row
from partita.table.infer.dates import hour_of_day, numbers_of

_CLOCK = (
    r"(?i)(?:(?P<days>-?\d{1,6}) days?,? \+?)?(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
)
_DAYS = r"(?P<days>-?\d{1,6}) days?"


def looks_like_clock(cells: Cells) -> bool:
    if cells.seconds is not None:
        return True
    if not cells.is_text or cells.is_plain or not cells.in_place.holds_any(b":y"):
        return False
    return cells.may_match(_CLOCK) or cells.may_match(_DAYS)


def read_clock(cells: Cells) -> tuple[np.ndarray, np.ndarray, Form]:
    """Each row's seconds, the rows that hold something else, and the column's form."""
    if cells.seconds is not None:
        unit = "time" if pa.types.is_time(cells.type) else "duration"
        return cells.seconds, np.zeros(len(cells), bool), Form(unit)
    words = cells.words
    texts = pc.replace_substring_regex(pc.ascii_lower(words.texts), f"^{_DAYS}$", r"\0 0:00")
    found = pc.extract_regex(texts, f"^{_CLOCK}$")
    days, hour, minute, second, half = map(numbers_of, found.drop_null().flatten())
    hour = hour_of_day(hour, half) + 24 * days
    values = np.full(len(texts), np.nan)
    values[arrow.to_numpy(found.is_valid())] = (hour * 60 + minute) * 60 + second
    of_day = (hour < 24).all() and not arrow.holds_any(texts, "y")
    is_iso = of_day and not half.any() and not arrow.matches(texts, r"\d:.*").any()
    form = Form("time" if of_day else "duration", "plain" if is_iso else "text")
    return *per_row(words, values), form
