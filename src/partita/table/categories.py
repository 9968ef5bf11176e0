"""Texts become categories: which spellings are one value, what it is called, and its code."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import filterfalse
from typing import TYPE_CHECKING

import numpy as np

from partita.errors import InputError
from partita.table.columns import Column
from partita.table.scales import is_no_answer

if TYPE_CHECKING:
    from partita.table.infer.words import Words

_WHOLE = re.compile(r"(-?\d+)\.0*")
_PADDED = re.compile(r"0[0-9]+")
_FLAGS = [("0", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y")]
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# Full-width letters, as East Asian keyboards type them, and the no-break space.
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0xA0: 0x20}


def tidy(text: str) -> str:
    """The text without surrounding spaces, and 1.0 as 1: a gap makes pandas write flags so."""
    text = text.replace("\0", "").strip()
    text = text if text.isascii() else unicodedata.normalize("NFC", text)
    return whole[1] if "." in text and (whole := _WHOLE.fullmatch(text)) else text


def fold(text: str) -> str:
    """What all spellings of one category have in common."""
    return tidy(text if text.isascii() else text.translate(_TO_ASCII)).casefold()


def is_number(category: str) -> bool:
    return _NUMBER.fullmatch(category) is not None


def categorize(column: Column, words: "Words", declared: Iterable[str] = ()) -> Column:
    """Fill a column with the codes of these words.

    The categories that it already has keep their codes. The others, and any ``declared`` one
    that no row holds, follow in sorted order, each named by its commonest spelling. Beside
    an ordered scale, a customary "Don't know" is a missing cell.
    """
    spellings = words.spellings.to_pylist()
    tidied = list(map(tidy, spellings))
    keys = [text.lower() if text.isascii() else fold(text) for text in tidied]
    names = {fold(name): name for name in column.categories}
    new = dict(zip(keys, tidied, strict=True))
    if len(new) < len(keys):  # the commonest spelling comes last, and so stands
        ranked = sorted(zip((-words.counts).tolist(), tidied, keys, strict=True), reverse=True)
        new = {key: name for _, name, key in ranked}
    off_scale = set(map(fold, column.no_answers))
    if column.ordered:
        off_scale.update(filter(is_no_answer, new.keys() - names.keys()))
    for key in (*names, *off_scale):
        new.pop(key, None)
    new = {fold(name): name for name in declared if fold(name) not in names} | new
    names.update((key, new[key]) for key in _in_natural_order(new))

    seen = {name: set(known) for name, known in column.spellings.items()}
    for name in column.categories:
        seen.setdefault(name, {name})
    no_answers = set(column.no_answers)
    for key, spelling in zip(keys, spellings, strict=True):
        if key not in names:
            no_answers.add(spelling)
        elif spelling != names[key]:
            seen.setdefault(names[key], set()).add(spelling)
    for name in seen.keys() & spellings:
        seen[name].add(name)
    code = dict.fromkeys(off_scale, -1) | {key: index for index, key in enumerate(names)}
    return replace(
        column,
        values=words.spread(np.array([code[key] for key in keys], np.int32), -1),
        categories=tuple(names.values()),
        no_answers=tuple(sorted(no_answers)),
        spellings={
            name: tuple(sorted(seen[name]))
            for name in names.values()
            if name in seen and seen[name] != {name}
        },
    )


def aliases(column: Column) -> dict[str, int]:
    """Other ways to write its categories, folded, with their codes. -1 is an empty tick box."""
    keys = [fold(name) for name in column.categories]
    found = {
        key.lstrip("0") or "0": code for code, key in enumerate(keys) if _PADDED.fullmatch(key)
    }
    if len(found) < sum(map(bool, map(_PADDED.fullmatch, keys))):  # 01 and 001 are both there
        found = {}
    found |= {key[1:]: code for code, key in enumerate(keys) if re.match("'[-+=@]", key)}
    for no, yes in (*_FLAGS, ("", "x"), ("", "checked")):
        if set(keys) == {yes} or set(keys) == {no, yes}:
            for words, key in zip(zip(*_FLAGS, strict=True), (no, yes), strict=True):
                found |= dict.fromkeys(words, keys.index(key) if key in keys else -1)
    return {alias: code for alias, code in found.items() if alias not in keys}


def lookalikes(column: Column) -> str | None:
    """A note on two categories that differ only by a final full stop, if there are any."""
    names = {fold(name): name for name in column.categories if name.endswith(".")}
    for name in column.categories if names else ():
        if other := names.get(fold(name) + "."):
            return f"Column {column.name!r} has both {name!r} and {other!r}; they are kept apart."
    return None


def leaves(tree: Mapping[str, tuple[str, ...]]) -> list[str]:
    return [child for children in tree.values() for child in children if child not in tree]


def with_tree(column: Column, tree: Mapping[str, tuple[str, ...]]) -> Column:
    """Attach a tree, with its leaves spelled as the column's categories are."""
    names = {fold(name): name for name in column.categories}
    for node in tree:
        if fold(node) in names:
            raise InputError(
                f"column {column.name!r}: {node!r} is both a value and a group of its tree; "
                "rename the group"
            )
    spelled = {
        node: tuple(child if child in tree else names[fold(child)] for child in children)
        for node, children in tree.items()
    }
    return replace(column, tree=spelled)


def _in_natural_order(keys: Iterable[str]) -> list[str]:
    """Numbers by their value, and then the other texts."""
    texts = sorted(keys)
    end = bisect_left(texts, ":")  # which follows the digits
    numbers = sorted(filter(is_number, texts[:end]), key=float)
    return [*numbers, *filterfalse(is_number, texts[:end]), *texts[end:]]
