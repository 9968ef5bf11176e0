"""The bytes of an input, which every reader goes through more than once."""

import io
import mmap
import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from typing import Any

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_CODECS |= {b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)}


class File:
    """A file by its path, or a copy of standard input or of a pipe."""

    def __init__(self, path: str) -> None:
        self.path, self.title = path, "standard input" if path == "-" else path
        self._copy = None if path != "-" and os.path.isfile(path) else _copied(path)
        self.size = os.path.getsize(path) if self._copy is None else len(self._copy)
        self.magic = bytes(self.mapped()[:16])
        self.codec = next((c for start, c in _CODECS.items() if self.magic.startswith(start)), None)

    def mapped(self) -> Any:
        if self._copy is not None:
            return self._copy
        with open(self.path, "rb") as file:
            return _mapped(file)

    def native(self) -> Any:
        """A pyarrow stream of the content, which can seek unless it is being decompressed."""
        import pyarrow as pa

        file = pa.OSFile(self.path) if self._copy is None else pa.BufferReader(self._copy)
        return pa.CompressedInputStream(file, self.codec) if self.codec else file

    def open(self) -> Any:
        """The same as a Python file."""
        return io.BufferedReader(self.native())


def _copied(path: str) -> Any:
    """In a file with no name, so that nothing stays behind however the process ends."""
    with (
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
        tempfile.TemporaryFile() as copy,
    ):
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        return _mapped(copy)


def _mapped(file: Any) -> Any:
    is_empty = not os.fstat(file.fileno()).st_size
    return b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
