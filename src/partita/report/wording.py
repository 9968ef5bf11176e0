"""Numbers and users' text as people read them, the same in every view."""

import math
import re
from collections.abc import Iterable, Sequence

from partita.contract import KChoice

# Control characters, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """The text with whatever a terminal would act on spelled out, as ``\\x1b``."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listing(items: Iterable[str], most: int, separator: str = ", ") -> str:
    items = list(items)
    more = f"{separator}and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def criterion_name(choice: KChoice) -> str:
    """What the values of the curve are."""
    penalty = f", with a penalty of {choice.penalty:.0%} a cluster from 6 to 10"
    return choice.criterion + penalty * (choice.penalty > 0 and max(choice.curve, default=0) > 5)


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def number(value: float, digits: int = 4) -> str:
    """So many significant digits, and all of those before the point."""
    if isinstance(value, int):
        from decimal import Decimal

        return f"{value:,}" if abs(value) < 1e15 else f"{Decimal(value):.{digits - 1}e}"
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else str(value)
    if value and not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value) or 1)), 0)
    text = f"{value + 0.0:{',' * (abs(value) >= 10_000)}.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text


def score(value: float) -> str:
    return f"{value:.3f}" if isinstance(value, float) and abs(value) <= 10 else number(value)


def apart(values: Sequence[float | str | None]) -> list[str]:
    """Values to be read side by side: the same decimals, and enough to tell them apart."""
    numbers = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    digits, largest = 4, max(map(abs, numbers), default=0)
    if numbers and 0 < (spread := max(numbers) - min(numbers)) < math.inf:
        needed = math.ceil(math.log10(largest / spread)) + 1
        digits = max(digits, needed) if needed <= 15 else digits
    texts = {value: number(value, digits) for value in numbers}
    if 1e-5 <= largest < 1e15:
        # Those of the middle value, so that neither a tiny nor a huge one decides.
        middle = sorted(filter(None, map(abs, numbers)))
        decimals = min(max(digits - 1 - math.floor(math.log10(middle[len(middle) // 2])), 0), 15)
        while decimals and all(round(x, decimals - 1) == round(x, decimals) for x in numbers):
            decimals -= 1
        texts = {x: f"{x:z{',' * (largest >= 10_000)}.{decimals}f}" for x in numbers}
    return [
        texts.get(value) or number(value) if isinstance(value, float) else value or "–"
        for value in values
    ]
