"""What a search of a CSV file's bytes shows, which spares a look at every cell."""

import codecs
from functools import cached_property

import numpy as np

from partita.kernels import quotes_are_paired
from partita.table import limits
from partita.table.read.textfile import TextFile


class Scan:
    """Of the lines from ``first_line`` on. It rules nothing out in a packed or a large file."""

    def __init__(self, text: TextFile, first_line: int, separator: str) -> None:
        self._file, self._separator = text.file, separator
        self._start = len("".join(text.head[: first_line - 1]).encode())
        self._start += 3 * text.file.magic.startswith(codecs.BOM_UTF8)
        is_plain = text.encoding == "utf-8" and not text.file.codec
        self._is_searched = is_plain and text.size <= limits.LARGE_BYTES
        self.has_quotes, self.is_ascii = True, False
        if self._is_searched:
            content = self._file.mapped()
            self.has_quotes = content.find(b'"', self._start) >= 0
            self.is_ascii = np.frombuffer(content, np.uint8)[self._start :].max(initial=0) < 128

    @cached_property
    def quotes_are_paired(self) -> bool:
        return self._is_searched and quotes_are_paired(
            np.frombuffer(self._file.mapped(), np.uint8)[self._start :], ord(self._separator)
        )
