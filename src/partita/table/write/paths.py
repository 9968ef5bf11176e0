"""Output paths are checked before any long work."""

import os
from collections.abc import Iterable
from pathlib import PurePath

from partita.errors import InputError

Path = str | os.PathLike[str]
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".npy", ".arff", ".zip")


def output_format(path: Path) -> str:
    """By the file's name: "xlsx", "parquet" or the separator of a text file."""
    name = os.fspath(path).lower()
    if name.endswith(".xlsx"):
        return "xlsx"
    if name.removesuffix(".gz").endswith(_OTHER_FORMATS):
        raise InputError(
            f"cannot write {os.fspath(path)}: use .csv, .tsv, .csv.gz, .parquet or .xlsx"
        )
    if name.endswith((".parquet", ".pq")):
        return "parquet"
    return "\t" if name.removesuffix(".gz").endswith(".tsv") else ","


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[object]) -> None:
    """Refuse a path that cannot be written, that is an input, or that is given twice.

    Of ``inputs``, only paths count.
    """
    read = [os.fspath(path) for path in inputs if isinstance(path, str | os.PathLike)]
    read = ["/dev/stdin" if path == "-" else path for path in read]
    written: list[str] = []
    for path in (os.fspath(path) for path in outputs if path is not None):
        if path in ("", "-"):
            raise InputError(f"{path!r} is not a name for an output file")
        if os.path.isdir(path) or path.endswith(("/", os.sep)):
            raise InputError(f"cannot write {path}: it names a folder")
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a device or a pipe, where nothing can be lost
        if any(_same(path, other) for other in read):
            raise InputError(f"refusing to overwrite the input {path}; write to another file")
        if path.lower().endswith((".parquet", ".pq")) and any(
            os.path.isdir(other)
            and PurePath(os.path.realpath(path)).is_relative_to(os.path.realpath(other))
            for other in read
        ):
            raise InputError(f"{path} would become a part of the input; write to another folder")
        if any(_same(path, other) for other in written):
            raise InputError(f"{path} is named for two outputs; give each its own file")
        if own_descriptor(path) is not None:
            continue
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise InputError(f"cannot write {path}: its folder does not exist")
        if not all(os.access(p, os.W_OK) for p in (folder, path) if os.path.exists(p)):
            raise InputError(f"cannot write {path}: permission denied")
        written.append(path)


def own_descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for, through any links."""
    name = os.path.abspath(path)
    for _ in range(40):
        folder, last = os.path.split(name)
        if last.isdecimal() and os.path.realpath(folder) in ("/dev/fd", f"/proc/{os.getpid()}/fd"):
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def _same(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))
