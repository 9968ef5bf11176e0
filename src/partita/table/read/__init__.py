"""One reader per format, and the choice among them. Each is imported when it is needed."""

import os
import re
from typing import Any

from partita.errors import InputError
from partita.table.options import ReadOptions
from partita.table.read.files import File
from partita.table.read.reader import Reader

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNREAD = {
    b"\xfd7zXZ\0": "is compressed with xz; unpack it, or use gzip, zstd, bz2 or lz4",
    b"7z\xbc\xaf": "is a 7-Zip archive; unpack it",
    b"SQLite format 3": "is an SQLite database; export the table as CSV or Parquet",
    b"%PDF-": "is a PDF file, not a table",
    b"$FL2": "is an SPSS file; save it as CSV or xlsx",
    b"<stata_dta>": "is a Stata file; save it as CSV or xlsx",
    b"\x80\x04\x95": "is a pickle, which is never loaded; save the table as Parquet",
    b"\x80\x05\x95": "is a pickle, which is never loaded; save the table as Parquet",
}


def open_reader(data: Any, options: ReadOptions) -> Reader:
    if not isinstance(data, str | os.PathLike):
        from partita.table.read.memory import from_memory

        return from_memory(data)
    if (path := os.fspath(data)) != "-" and os.path.isdir(path):
        from partita.table.read.columnar import read_folder

        return read_folder(path)
    return _open_file(File(path), options)


def _open_file(file: File, options: ReadOptions) -> Reader:
    """Go by the content, since names mislead and standard input has none."""
    if file.magic.startswith(_WORKBOOKS):
        from partita.table.read.workbook import read_workbook

        return read_workbook(file, options)
    if options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {file.title} is not one")
    if file.magic.startswith(b"\x93NUMPY"):
        from partita.table.read.memory import read_npy

        return read_npy(file)
    if re.match(rb"(?s)PAR1[^ -~]|ARROW1\0|\xff{4}|FEA1.*\0", file.magic):
        from partita.table.read.columnar import read_columnar

        return read_columnar(file)
    for magic, problem in _UNREAD.items():
        if file.magic.startswith(magic):
            raise InputError(f"{file.title} {problem}")

    from partita.table.read.textfile import TextFile

    text = TextFile(file, options.encoding)
    start, name = "".join(text.head).lstrip(), file.title.lower()
    is_named_json = name.endswith((".jsonl", ".ndjson")) or (
        name.endswith(".json") and "{" in start
    )
    if re.match(r'(\[\s*)?\{\s*"', start) or is_named_json:
        from partita.table.read.records import read_json

        return read_json(text)
    if re.match(r"(?i)(%[^\r\n]*+\s*+)*+@relation", start):
        from partita.table.read.arff import read_arff

        return read_arff(text)

    from partita.table.read.delimited import DelimitedReader

    return DelimitedReader(text, options)
