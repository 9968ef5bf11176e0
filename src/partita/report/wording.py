"""Numbers and users' text as people read them, the same in every view."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from partita.contract import KChoice

if TYPE_CHECKING:
    from partita.table import Table

# Control characters, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """The text with whatever a terminal would act on spelled out, as ``\\x1b``."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def abridged(text: str, length: int) -> str:
    """With both its ends, since the names of survey items differ only in their last words."""
    head = length // 3
    return (
        text
        if len(text) <= length
        else text[:head].rstrip() + "…" + text[head + 1 - length :].lstrip()
    )


def abbreviator(table: "Table") -> Callable[[object], str]:
    """Words a rule or a name as a survey would: with ticks, and a grid's question shortened."""
    from partita.concepts.selectors import plain

    questions = Counter(c.name.rpartition("… ")[0] for c in table.columns if "… " in c.name)
    starts = {question: " ".join(question.split()[:2]) for question in questions}
    rivals = Counter(starts.values())
    changes = {
        f"{plain(column.name)} is {old}": f"{plain(column.name)} is {new}"
        for column in table.describing
        if column.is_tick_box
        for old, new in [("missing", "blank"), ("not missing", "ticked")]
    }
    changes |= {
        f"{q}… ": f"{s}… " for q, s in starts.items() if questions[q] > 1 and rivals[s] == 1
    }

    def abbreviated(text: object) -> str:
        text = str(text)
        for old, new in changes.items():
            if old in text:  # and is not just the end of a longer name
                text = re.sub(
                    rf"(?:^|(?<=[(])|(?<=and )|(?<=or )|(?<=; )|(?<=\")){re.escape(old)}",
                    new.replace("\\", r"\\"),
                    text,
                )
        return text

    return abbreviated


def steadiness(stability: float, is_slice: bool) -> str:
    """The usual reading of a mean Jaccard index. A cloud may be cut alike every time."""
    words = {0.75: "a slice"} if is_slice else {0.85: "stable", 0.75: "fair"}
    words[0.6] = "doubtful"
    return next((word for least, word in words.items() if round(stability, 2) >= least), "unstable")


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


def apart(values: Sequence[float | str | None], digits: int = 4) -> list[str]:
    """Values to be read side by side: the same decimals, and enough to tell them apart."""
    numbers = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    largest = max(map(abs, numbers), default=0)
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
