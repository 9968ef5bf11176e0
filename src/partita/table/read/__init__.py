"""One reader per format, and the choice among them. Each is imported when it is needed."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from typing import Any

from partita.errors import InputError
from partita.table.options import ReadOptions
from partita.table.read.reader import Reader

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_reader(data: Any, options: ReadOptions) -> Reader:
    if not isinstance(data, str | os.PathLike):
        from partita.table.read.memory import from_memory

        return from_memory(data)
    path = os.fspath(data)
    if path != "-" and os.path.isfile(path):
        return _open_file(path, path, options)
    # Standard input and pipes can be read only once, and every reader takes several passes.
    descriptor, copy = tempfile.mkstemp(prefix="partita-")
    try:
        with open(descriptor, "wb") as spool:
            if path == "-":
                shutil.copyfileobj(sys.stdin.buffer, spool)
            else:
                with open(path, "rb") as pipe:
                    shutil.copyfileobj(pipe, spool)
        reader = _open_file(copy, "standard input" if path == "-" else path, options)
    except BaseException:
        os.unlink(copy)
        raise
    weakref.finalize(reader, os.unlink, copy)
    return reader


def _open_file(path: str, title: str, options: ReadOptions) -> Reader:
    """Go by the content, since names mislead and standard input has none."""
    with open(path, "rb") as file:
        magic = file.read(6)
    if magic.startswith(_WORKBOOKS):
        from partita.table.read.workbook import read_workbook

        return read_workbook(path, title, options)
    if options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {title} is not one")
    if magic == b"\x93NUMPY":
        from partita.table.read.memory import read_npy

        return read_npy(path)
    if magic.startswith(b"PAR1") and not magic[4:5].isalnum():
        from partita.table.read.parquet import ParquetReader

        return ParquetReader(path)

    from partita.table.read.textfile import TextFile

    text = TextFile(path, title, options.encoding, gzipped=magic.startswith(b"\x1f\x8b"))
    start = "".join(text.head).lstrip()
    if re.match(r'(\[\s*)?\{\s*"', start) or title.lower().endswith((".jsonl", ".ndjson")):
        from partita.table.read.records import read_json

        return read_json(text)
    if re.match(r"(?i)(%[^\r\n]*+\s*+)*+@relation", start):
        from partita.table.read.arff import read_arff

        return read_arff(text)

    from partita.table.read.delimited import DelimitedReader

    return DelimitedReader(text, options)
