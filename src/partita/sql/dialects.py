"""What differs between engines. In a template, {0} stands for the operand."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

_CONTROL = r"\x00-\x1f\x7f-\x9f"


def _quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace(quote, quote * 2) + quote


def _backticked(name: str) -> str:
    return _quoted(name, "`")


def _escaped(text: str, quote: str = "'") -> str:
    """For engines whose quotes take backslashes. Spark would also expand ${name}."""
    special = rf"[{_CONTROL}\\{quote}]|\$(?={{)"
    return quote + re.sub(special, lambda found: f"\\u{ord(found[0]):04x}", text) + quote


def _spliced(character: str, plus: str = " || ", prefix: str = "") -> Callable[[str], str]:
    """Text whose control characters are function calls, so that it is safe to print."""

    def literal(text: str) -> str:
        parts = re.split(f"([{_CONTROL}])", text)
        parts[::2] = [prefix + _quoted(part) for part in parts[::2]]
        parts[1::2] = [f"{character}({ord(part)})" for part in parts[1::2]]
        return parts[0] if len(parts) == 1 else f"({plus.join(parts)})"

    return literal


def _mysql_text(text: str) -> str:
    """As bytes where the meaning would depend on the connection's character set or mode."""
    is_plain = text.isascii() and text.isprintable() and "\\" not in text
    return _quoted(text) if is_plain else f"_utf8mb4 X'{text.encode().hex()}'"


_WITH_CHR = _spliced("CHR")


@dataclass(frozen=True)
class Dialect:
    name: str
    identifier: Callable[[str], str] = lambda name: _quoted(name, '"')
    literal: Callable[[str], str] = _WITH_CHR
    #: What two names have in common if the engine cannot tell them apart.
    name_key: Callable[[str], object] = str.lower
    #: A cell of any type as text, and a text as one that compares character by character.
    text: str = "CAST({0} AS VARCHAR)"
    exact: str = "{0}"
    #: A double that is NULL where the cell is NaN.
    number: str = "CAST({0} AS DOUBLE PRECISION)"
    #: Seconds: since 1970 of a time without a zone and with one, since midnight, and of a duration.
    naive: str = "EXTRACT(EPOCH FROM {0})"
    zoned: str = "EXTRACT(EPOCH FROM {0})"
    time: str | None = "EXTRACT(EPOCH FROM {0})"
    duration: str | None = "EXTRACT(EPOCH FROM {0})"
    least: str = "LEAST"
    #: The greater of two, if that and ``least`` give NULL for a NULL.
    greatest: str | None = None
    log: str = "LN"
    most_characters: int = 16_000_000
    #: Whether dates and times are compared with ISO 8601 literals, and not as seconds.
    iso_literals: bool = False
    #: Whether a category matches in any letter case, as in ``predict``, or only as it was spelled.
    folds: bool = True


_STANDARD = Dialect("standard", name_key=str, iso_literals=True)
#: For ``Rule.sql``, which people read.
READABLE = replace(_STANDARD, number="{0}", folds=False)
_DIALECTS = [
    _STANDARD,
    Dialect(
        "sqlite",
        _backticked,  # an unknown name in double quotes would be taken for a text
        _spliced("char"),
        text="CAST({0} AS TEXT)",
        number="CASE WHEN {0} GLOB '*[0-9]*' THEN CAST({0} AS REAL) END",
        naive="ROUND((julianday({0}) - 2440587.5) * 864e5) / 1e3",
        zoned="ROUND((julianday({0}) - 2440587.5) * 864e5) / 1e3",
        time="ROUND((julianday({0}) - julianday('00:00')) * 864e5) / 1e3",
        duration=None,
        least="MIN",
        greatest="MAX",
    ),
    Dialect("duckdb", number="NULLIF(CAST({0} AS DOUBLE), 'NaN')"),
    Dialect(
        "postgres",
        literal=lambda text: (
            "E" + _escaped(text) if re.search(rf"[{_CONTROL}\\]", text) else _quoted(text)
        ),
        name_key=lambda name: name.encode()[:63],
        text="CAST({0} AS TEXT)",
        number="NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')",
    ),
    Dialect(
        "mysql",
        _backticked,
        _mysql_text,
        text="CONVERT({0} USING utf8mb4)",
        exact="CAST({0} AS BINARY)",
        number="({0} + 0e0)",
        naive="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 1e6",
        zoned="UNIX_TIMESTAMP({0})",
        time="(TIME_TO_SEC({0}) + 0e0)",
        duration=None,
        greatest="GREATEST",
    ),
    Dialect(
        "spark",
        _backticked,
        _escaped,
        text="CAST({0} AS STRING)",
        number="NANVL(CAST({0} AS DOUBLE), NULL)",
        naive="TIMESTAMPDIFF(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', "
        "CAST({0} AS TIMESTAMP_NTZ)) / 1e6",
        zoned="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
        time=None,
        duration=None,
    ),
    Dialect(
        "bigquery",
        lambda name: _escaped(name, "`"),
        _escaped,
        text="CAST({0} AS STRING)",
        number="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
        naive="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
        zoned="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
        time="TIME_DIFF({0}, TIME '00:00:00', MICROSECOND) / 1e6",
        duration=None,
        greatest="GREATEST",
        most_characters=1_000_000,
    ),
    Dialect(
        "sqlserver",
        lambda name: f"[{name.replace(']', ']]')}]",
        _spliced("NCHAR", " + ", "N"),
        text="CAST({0} AS NVARCHAR(4000))",
        exact="{0} COLLATE Latin1_General_100_BIN2",
        number="CAST({0} AS FLOAT)",
        naive="DATEDIFF_BIG(MILLISECOND, '19700101', CAST({0} AS DATETIMEOFFSET)) / 1e3",
        zoned="DATEDIFF_BIG(MILLISECOND, '19700101', CAST({0} AS DATETIMEOFFSET)) / 1e3",
        time="DATEDIFF_BIG(MILLISECOND, CAST('00:00' AS TIME), {0}) / 1e3",
        duration=None,
        log="LOG",
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}
