"""Weka's ARFF. SciPy's reader refuses string attributes and any text beyond ASCII."""

import re

import pyarrow as pa

from partita.errors import InputError
from partita.table import arrow
from partita.table.read.grid import to_block
from partita.table.read.reader import Reader
from partita.table.read.textfile import TextFile

_QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+(?:{_QUOTED}|([^\s{{]+))\s*(\S.*)")
_CELL = re.compile(rf"\s*(?:{_QUOTED}|([^,]*?))\s*,")


def read_arff(text: TextFile) -> Reader:
    numbered = enumerate(map(str.strip, text.lines()), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    names, nominal = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.fullmatch(line):
            names.append(_unquoted(*attribute.groups("")[:3]))
            nominal.append(attribute[4].startswith("{"))
        elif not line.lower().startswith("@relation"):
            raise InputError(f"{text.title}, line {number}: expected @attribute or @data")
    rows = []
    for number, line in lines:
        if line.startswith("{"):
            raise InputError(f"{text.title}, line {number}: sparse ARFF is not supported")
        cells = [None if cell[2] == "?" else _unquoted(*cell) for cell in _CELL.findall(line + ",")]
        if len(cells) != len(names):
            raise text.ragged(number, len(cells), len(names))
        rows.append(cells)
    columns: list[arrow.Array] = [
        column.dictionary_encode() if is_nominal else column
        for column, is_nominal in zip(to_block(rows, len(names)).columns, nominal, strict=True)
    ]
    return Reader(names, pa.Table.from_arrays(columns, names=names))


def _unquoted(single: str, double: str, bare: str) -> str:
    return bare or re.sub(r"\\(.)", r"\1", single or double)
