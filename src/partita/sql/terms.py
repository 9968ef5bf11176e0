"""Pieces of SQL that are the same in every dialect."""

from collections.abc import Iterable, Sequence


def number(value: float) -> str:
    """A double. Without an exponent, engines take a literal for a decimal."""
    text = repr(float(value))
    text = text if "e" in text else text.removesuffix(".0") + "e0"
    return f"({text})" if text[0] == "-" else text


def joined(terms: Sequence[str], word: str) -> str:
    """Terms under one operator, in halves if many: engines limit an expression's depth."""
    if len(terms) <= 32:
        return f" {word} ".join(terms)
    half = len(terms) // 2
    return f"({joined(terms[:half], word)}) {word} ({joined(terms[half:], word)})"


def case(
    branches: Iterable[tuple[str, str]], otherwise: str, subject: str = "", between: str = " "
) -> str:
    parts = [f"WHEN {when} THEN {then}" for when, then in branches]
    if not parts:
        return otherwise
    return (
        between.join([f"CASE {subject}".rstrip(), *parts, f"ELSE {otherwise}"]) + between[0] + "END"
    )
