"""What the clusters are called."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from partita.errors import InputError

_LONGEST = 200


def checked_names(names: Any) -> tuple[str, ...]:
    """Texts that are neither blank nor repeated."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"names must be a list of texts, not {names!r}")
    found: dict[str, None] = {}
    for name in names:
        if not isinstance(name, str) or not 0 < len(name.strip()) <= _LONGEST:
            raise InputError(f"a cluster's name must have 1 to {_LONGEST} characters, not {name!r}")
        if name.strip() in found:
            raise InputError(f"two clusters cannot both be called {name.strip()!r}")
        found[name.strip()] = None
    return tuple(found)


def renamed(old: Mapping[int, str], names: Sequence[str] | Mapping[Any, str]) -> dict[int, str]:
    """The name for each label: from one for each, or from some by label or by their old name."""
    if isinstance(names, Mapping):
        new, labels = dict(old), {name: label for label, name in old.items()}
        for key, name in names.items():
            label: Any = labels.get(key, key)
            if label not in old:
                raise InputError(f"there is no cluster {key!r} to rename")
            new[label] = name
        names = list(new.values())
    check_count(names := checked_names(names), len(old))
    return dict(zip(old, names, strict=True))


def check_count(names: Sequence[str], k: int) -> None:
    if len(names) != k:
        raise InputError(
            f"{len(names):,} name{'s' * (len(names) != 1)} for {k:,} cluster{'s' * (k != 1)}; "
            "give one for each, or set the number of clusters with -k"
        )
