"""What leaves the pipeline besides a result: warnings, and files whose paths are checked first."""

import os
import warnings
from collections.abc import Iterable

import numpy as np

from partita.errors import InputError, PartitaWarning
from partita.table import Source

Path = str | os.PathLike[str]


def warn(message: str) -> None:
    warnings.warn(message, PartitaWarning, stacklevel=4)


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
        if any(_same(path, other) for other in written):
            raise InputError(f"{path} is named for two outputs; give each its own file")
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise InputError(f"cannot write {path}: its folder does not exist")
        if not all(os.access(p, os.W_OK) for p in (folder, path) if os.path.exists(p)):
            raise InputError(f"cannot write {path}: permission denied")
        written.append(path)


def _same(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))


def write_labelled(source: Source, path: Path, labels: np.ndarray) -> None:
    if guarded := source.write_labelled(path, labels):
        warn(
            f"{guarded:,} cell{'s' * (guarded > 1)} in {os.fspath(path)} got a leading apostrophe, "
            "so that no spreadsheet runs the text as a formula"
        )
