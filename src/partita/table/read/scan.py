"""What a search of a CSV file's bytes shows, which spares a look at every cell."""

import codecs
from functools import cached_property

import numpy as np

from partita.table import limits
from partita.table.read.textfile import TextFile

_PIECE = 1 << 20


class Scan:
    """Of the lines from ``first_line`` on. It rules nothing out in a packed or a large file."""

    def __init__(self, text: TextFile, first_line: int, separator: str) -> None:
        self._file, self._separator = text.file, separator
        self._start = len("".join(text.head[: first_line - 1]).encode())
        self._start += 3 * text.file.magic.startswith(codecs.BOM_UTF8)
        is_plain = text.encoding == "utf-8" and not text.file.codec
        self._is_searched = is_plain and text.size <= limits.LARGE_BYTES
        self.has_quotes, self.has_apostrophes, self.is_ascii = True, True, False
        if self._is_searched:
            content = self._file.mapped()
            self.has_quotes = content.find(b'"', self._start) >= 0
            self.has_apostrophes = content.find(b"'", self._start) >= 0
            self.is_ascii = np.frombuffer(content, np.uint8)[self._start :].max(initial=0) < 128

    @cached_property
    def quotes_are_paired(self) -> bool:
        """Whether each quote opens a cell, closes one, or is doubled within one."""
        if not self._is_searched:
            return False
        content, count = np.frombuffer(self._file.mapped(), np.uint8)[self._start :], 0
        is_border = np.isin(np.arange(256), list(f'"\r\n{self._separator}'.encode()))
        for start in range(0, len(content), _PIECE):
            quotes = start + np.flatnonzero(content[start : start + _PIECE] == ord('"'))
            outside = [quotes[count % 2 :: 2] - 1, quotes[1 - count % 2 :: 2] + 1]
            if not is_border[content.take(np.concatenate(outside), mode="clip")].all():
                return False
            count += len(quotes)
        return count % 2 == 0
