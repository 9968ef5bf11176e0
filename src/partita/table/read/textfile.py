"""A text file's lines, and its records with their line numbers."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from partita.errors import InputError
from partita.table.read.files import File

_HEAD_LINES = 200
_HEAD_CHARACTERS = 1 << 20
_COMPRESSION = 5  # about how much a table shrinks


class TextFile:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self.title = file, file.title
        self.encoding = codecs.lookup(encoding or "utf-8").name
        self.size = file.size * (_COMPRESSION if file.codec else 1)

    def lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(self.file.open(), self.encoding, newline="") as file:
                if first := file.readline():
                    yield first.removeprefix("\ufeff")
                yield from file
        except UnicodeError:
            raise self._not_text() from None

    @cached_property
    def head(self) -> list[str]:
        """Enough of the first lines to tell the file's form."""
        lines, size = [], 0
        for line in islice(self.lines(), _HEAD_LINES):
            lines.append(line)
            if (size := size + len(line)) > _HEAD_CHARACTERS and len(lines) > 10:
                break
        if not any(line.strip() for line in lines):
            raise InputError(f"{self.title} is empty")
        if 4 * lines[0].count("\0") > len(lines[0]):
            raise self._not_text()
        return lines

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.title} is not {self.encoding.upper()} text; name its encoding with "
            "--encoding, such as cp1252 or utf-16"
        )

    def records(self, lines: Iterable[str], **dialect: Any) -> Iterator[tuple[int, list[str]]]:
        """Each record with the number of its first line. An empty line has no cells."""
        reader, line = csv.reader(lines, skipinitialspace=True, **dialect), 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.title}, line {line}: a quoted cell is not closed as it should be ({error})"
            ) from None

    def ragged(self, line: int, found: int, width: int) -> InputError:
        return InputError(
            f"{self.title}, line {line} has {found} cell{'s' * (found != 1)} where the table has "
            f"{width} column{'s' * (width != 1)}; correct or remove the line"
        )
