"""Weka's ARFF. SciPy's reader refuses string attributes and any text beyond ASCII."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from partita.errors import InputError
from partita.table import arrow
from partita.table.infer.typed import from_values
from partita.table.read.reader import Reader
from partita.table.read.textfile import TextFile

# Commas and blanks both part values. A quote that is not closed matches the last alternative.
_TOKEN = re.compile(r"""%.*|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|[^\s,{}%'"][^\s,{}%]*|['"]""")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_ISO = "yyyy-MM-dd'T'HH:mm:ss"
# Java's SimpleDateFormat as strptime.
_FIELDS = {"yy": "y", "y": "Y", "MMMM": "B", "MMM": "b", "M": "m", "d": "d", "D": "j", "H": "H"}
_FIELDS |= {"h": "I", "m": "M", "s": "S", "S": "f", "a": "p", "Z": "z", "X": "z", "EEEE": "A"}
_FIELDS |= {"E": "a", "z": "Z"}


class _ArffReader(Reader):
    lines: list[int]

    def where(self, row: int) -> str:
        return f"line {self.lines[row]}"


def read_arff(text: TextFile) -> Reader:
    lines = ((n, tokens) for n, line in enumerate(text.lines(), 1) if (tokens := _tokens(line)))
    names, types = [], []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute" and len(rest) > 1:
            names.append(_value(rest[0]) or "?")
            types.append(rest[1:])
        elif keyword.lower() != "@relation":
            raise InputError(f"{text.title}, line {number}: expected @attribute or @data")
    reader, rows = _ArffReader(names), []
    reader.lines = []
    for number, tokens in lines:
        if "'" in tokens or '"' in tokens:
            raise InputError(f"{text.title}, line {number}: a quote is not closed")
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
            tokens, reader.notes["weights"] = tokens[:-3], "The rows' own weights are not used."
        if tokens[0] == "{":
            tokens = _dense(tokens[1:-1], types, f"{text.title}, line {number}")
        if len(tokens) != len(names):
            raise text.ragged(number, len(tokens), len(names))
        rows.append(list(map(_value, tokens)))
        reader.lines.append(number)
    cells = zip(*rows, strict=True) if rows else [()] * len(names)
    columns = [_column(reader, *each) for each in zip(names, types, cells, strict=True)]
    reader._block = pa.Table.from_arrays(columns, names=names)
    return reader


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _value(token: str) -> str | None:
    if token[0] not in "'\"":
        return None if token == "?" else token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _dense(pairs: list[str], types: list[list[str]], place: str) -> list[str]:
    """A sparse row leaves out zeros, and the first value of a nominal attribute."""
    tokens = [kind[1] if kind[0] == "{" and len(kind) > 2 else "0" for kind in types]
    if len(pairs) % 2 or not all(i.isdecimal() and int(i) < len(types) for i in pairs[::2]):
        raise InputError(
            f"{place}: a sparse row must hold pairs of an attribute's index and a value"
        )
    for index, token in zip(pairs[::2], pairs[1::2], strict=True):
        tokens[int(index)] = token
    return tokens


def _column(reader: Reader, name: str, declared: list[str], cells: Any) -> arrow.Array:
    def each(convert: Callable[[str], Any], what: str) -> list[Any]:
        values: list[Any] = []
        try:
            values.extend(cell if cell is None else convert(cell) for cell in cells)
        except (ValueError, re.error):
            place = f"column {name!r}, {reader.where(len(values))}"
            raise InputError(
                f"{place}: {cells[len(values)]!r} is not {what}, as declared"
            ) from None
        return values

    match [declared[0].lower(), *declared[1:]]:
        case ["{", *_]:
            return arrow.texts(cells).dictionary_encode()
        case ["numeric" | "real" | "integer", *_]:
            return from_values(each(float, "a number"), cells)
        case ["date", *given]:
            form = " ".join(filter(None, map(_value, given))) or _ISO
            pattern = re.sub(r"'[^']*'|([A-Za-z])\1*|%", _directive, form)
            return arrow.texts(each(lambda cell: _iso(cell, pattern), f"a date of the form {form}"))
        case ["string", *_]:
            return arrow.texts(cells)
    raise InputError(f"attribute {name!r} is of the type {declared[0]!r}, which is not supported")


def _directive(match: re.Match[str]) -> str:
    if (part := match[0]) == "%" or part[0] == "'":
        return part.strip("'").replace("%", "%%")
    return "%" + _FIELDS.get(part, _FIELDS.get(part[0], "?"))


def _iso(cell: str, pattern: str) -> str:
    moment = datetime.strptime(cell, pattern)
    return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat(" ")
