"""JSON Lines, and a JSON list of objects. A column may mix numbers and texts, as in CSV."""

import json
import re
from typing import Any

from partita.errors import InputError
from partita.table.read.memory import from_records
from partita.table.read.reader import Reader
from partita.table.read.textfile import TextFile


def read_json(text: TextFile) -> Reader:
    def parse(content: str, first_line: int) -> Any:
        try:
            return json.loads(content)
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
    return from_records(records)
