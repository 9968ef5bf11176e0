"""Output paths are checked before any long work."""

import os
from collections.abc import Iterable

from partita.errors import InputError

Path = str | os.PathLike[str]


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
