"""JSON Lines, and a JSON list of objects. A column may mix numbers and texts, as in CSV."""

import json
import re
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from partita.errors import InputError
from partita.table import lists
from partita.table.columns import all_finite
from partita.table.infer.typed import from_values
from partita.table.read.memory import record_columns
from partita.table.read.reader import Reader
from partita.table.read.textfile import TextFile


def read_json(text: TextFile) -> Reader:
    def parse(content: str, first_line: int) -> Any:
        try:
            return _decoded(content)
        except (ValueError, RecursionError) as error:
            line = first_line + getattr(error, "lineno", 1) - 1
            problem = getattr(error, "msg", "it is nested too deeply or holds too long a number")
            raise InputError(f"{text.title}, line {line} is not valid JSON: {problem}") from None

    if re.match(r"\s*\[", "".join(text.head)):
        records = parse("".join(text.lines()), 1)
    else:
        lines = enumerate(map(str.strip, text.lines()), 1)
        records = [parse(line, number) for number, line in lines if line]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{text.title}: record {number} is not a JSON object")
    columns = record_columns(records)
    arrays = [from_values(cells, map(_as_written, cells)) for cells in columns.values()]
    return Reader(list(columns), pa.Table.from_arrays(arrays, names=list(columns)))


def _decoded(content: str) -> Any:
    """A record's lists of numbers become arrays at once, which take an eighth of the memory."""
    if "[" not in content:
        return json.loads(content)
    try:
        value = msgspec.json.decode(content)  # several times as quick on floats
    except (msgspec.DecodeError, ValueError):  # NaN is no JSON, but is often written
        value = json.loads(content)
    for record in value if isinstance(value, list) else [value]:
        for name, cell in record.items() if isinstance(record, dict) else ():
            if (numbers := lists.packed(cell)) is not None and all_finite(numbers):
                record[name] = numbers
    return value


def _as_written(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value) if value == value else None
    return json.dumps(value, ensure_ascii=False, default=np.ndarray.tolist)
