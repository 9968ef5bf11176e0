"""Dates as people write them: 2024-01-31T09:30Z, 31/01/24, 1/31/2024 9:30 PM, 31 Jan 2024."""

from datetime import date
from typing import Any

import numpy as np
import pyarrow.compute as pc

from partita.table import arrow
from partita.table.columns import Form
from partita.table.infer.cells import Cells, per_row
from partita.table.parallel import lazy

_YEARS_AHEAD = 20
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:[\d.]+)?(Z|[-+]\d\d:\d\d)?)?"
_ZONED = r"(?i).*:\d\d(\.\d+)? ?(z|utc|gmt|[-+]\d\d:?\d*)"
SPREADSHEET_1970 = 25_569
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
# No text has two forms. Only the first leaves open which is the day: with dots it comes first.
_FORMS = [
    rf"(?P<first>\d\d?)[-/](?P<middle>\d\d?)[-/]{_YEAR}",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?|{_NAME})[-/.](?P<day>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>{_NAME})\.?,?[-/ ]?{_YEAR}",
    rf"(?P<month>{_NAME})\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[-/ ]{_YEAR}",
    rf"(?P<month>{_NAME})\.?[- ](?P<year>\d{{4}})",
]
#: A quick test that every date passes.
DATE_LIKE = rf"(?i)\d+[-/.] ?\d+[-/.] ?\d.*|\d{{4}}[-/]\d\d|[-/. \w]{{0,5}}{_NAME}.*\d"


def latest_year(form: Form | None) -> int:
    """The end of the century that years of two digits lie in. Format version 1 fixed it."""
    return 2068 if form is None else date.today().year + (0 if form.past else _YEARS_AHEAD)


class Dates:
    """A column's cells as dates. The texts are taken apart once, for any number of readings."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells

    def read(self, order: str, latest: int = 2068) -> tuple[np.ndarray, np.ndarray]:
        """Each row's days since 1970, and the rows that hold something else.

        ``order``, such as "dmy", says how to read 01/02/24. Times with a zone are moved to UTC.
        """
        cells = self._cells
        if cells.timestamps is not None:
            return cells.timestamps, np.zeros(len(cells), bool)
        if cells.numbers is not None:
            days = _from_numbers(cells.numbers)
            return days, np.isnan(days) & ~cells.missing
        days = np.full(len(cells.words), np.nan)
        for places, fields in self._parts:
            days[places] = fields.days(order, latest)
        return per_row(cells.words, days)

    @lazy
    def _parts(self) -> list[tuple[np.ndarray, "_Fields"]]:
        """For each form that occurs, the places of the texts that have it, and their fields."""
        texts = pc.ascii_lower(self._cells.words.texts)
        pending, parts = np.arange(len(texts)), []
        time = _TIME if arrow.holds_any(texts, ":") else ""
        for form in _FORMS:
            if not len(pending):
                break
            groups = pc.extract_regex(texts, f"^{form}{time}$")
            if (found := arrow.to_numpy(groups.is_valid())).any():
                parts.append((pending[found], _Fields(groups.drop_null())))
                texts, pending = texts.filter(groups.is_null()), pending[~found]
        return parts


class _Fields:
    """The numbers in the groups that one form has matched."""

    def __init__(self, groups: arrow.Array) -> None:
        texts = {field.name: groups.field(field.name) for field in groups.type}
        self._numbers = {name: numbers_of(text) for name, text in texts.items()}
        self._is_short = {
            name: arrow.to_numpy(pc.binary_length(texts[name])) == 2
            for name in texts.keys() & {"first", "year"}
        }

    def days(self, order: str, latest: int) -> np.ndarray:
        names = {"d": "day", "m": "month", "y": "year"}
        if "first" in self._numbers:
            names = dict(zip(order, ("first", "middle", "year"), strict=True))
        year, month, day = (self._numbers.get(names[letter], 1) for letter in "ymd")
        short = self._is_short[names["y"]]
        year = np.where(short, latest - (latest - year) % 100, year)
        whole, rest = self._time
        return np.where(short | (year >= 100), _calendar(year, month, day) + whole + rest, np.nan)

    @lazy
    def _time(self) -> tuple[Any, Any]:
        """The whole days and the part of one that the time adds; NaN if it is none."""
        if "hour" not in (numbers := self._numbers):
            return 0, 0
        hour = np.where(numbers["hour"] <= 24, numbers["hour"], np.nan)
        zone = numbers["zone"] * 60 + np.copysign(numbers["zone_minute"], numbers["zone"])
        minutes = hour_of_day(hour, numbers["half"]) * 60 + numbers["minute"] - zone
        whole, rest = np.divmod(minutes * 60 + numbers["second"], 86_400)
        return whole, rest / 86_400


def hour_of_day(hour: np.ndarray, half: np.ndarray) -> np.ndarray:
    """``half`` is 1 for am, 2 for pm and 0 for neither."""
    return np.where(half > 0, hour % 12 + 12 * (half - 1), hour)


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Dates such as 20240131, and a spreadsheet's count of days, from 1927 to 2119."""
    packed = np.where((numbers >= 1.8e7) & (numbers < 2.2e7), numbers, 0)
    days = _calendar(packed // 10_000, packed // 100 % 100, packed % 100)
    return np.where((numbers >= 10_000) & (numbers < 80_000), numbers - SPREADSHEET_1970, days)


def _calendar(year: np.ndarray, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """Days since 1970; NaN where there is no such day."""
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(exists, start + day - 1, np.nan)


def numbers_of(texts: arrow.Array) -> np.ndarray:
    """Digits; months from 1; am as 1 and pm as 2; a blank as 0."""
    distinct, codes = arrow.encoded(texts)
    return np.array([_value(text) for text in distinct.to_pylist()], float)[codes]


def date_form(cells: Cells) -> Form:
    if cells.numbers is not None:
        return Form(style="serial")
    if not cells.is_text:
        return Form(zoned=getattr(cells.type, "tz", None) is not None)
    # Arrow reads a column at once only if all its cells have a zone or none has.
    texts = cells.words.texts if cells.timestamps is None else cells.text.drop_null()[:1000]
    is_iso = cells.timestamps is not None or bool(arrow.matches(texts, _ISO).all())
    zoned = arrow.holds_any(texts, ":") and bool(arrow.matches(texts, _ZONED).any())
    with_t = is_iso and arrow.holds_any(texts, "T")
    return Form(style="plain" if is_iso else "text", zoned=zoned, with_t=with_t)


def _value(text: str) -> float:
    if not text.isalpha():
        return float(text or 0)
    return 1.0 + (["am", "pm"].index(text) if len(text) == 2 else _MONTHS.index(text[:3]))
