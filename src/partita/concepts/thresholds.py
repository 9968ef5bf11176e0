"""Where to cut a number or a date so that a person would have chosen the same value."""

import math
from decimal import Decimal

import numpy as np

_CLOCK = (604_800, 86_400, 21_600, 3600, 1800, 900, 300, 60, 30, 10)  # in seconds
_CALENDAR = ("Y", "M", "D", "h", "m", "s", "ms")


def round_cut(below: np.floating, above: np.floating, spread: float, unit: str | None) -> float:
    """The roundest threshold that parts two values of a column whose range is ``spread``.

    Numbers are tested with ``x ≤ t``, so below ≤ t < above. Dates, in milliseconds, are tested
    with ``x < t``, so that a cut is the start of a year, month or day: below < t ≤ above.
    """
    if unit == "date":
        return _round_date(int(below), int(above))
    for step in _CLOCK if unit else ():
        for cut in round((below / 2 + above / 2) / step) * step, math.ceil(below / step) * step:
            if below <= cut < above:
                return float(cut)
    # A float32 is one number as stored and another as printed; the cut must hold for both.
    low, high = max(float(below), float(str(below))), min(float(above), float(str(above)))
    margin = high / 5 - low / 5
    if margin > spread / 100:  # a wide gap: keep off its edges unless that takes more digits
        inner = _round_number(low + margin, high - margin)
        if _decimals(inner) <= max(_decimals(below), _decimals(above)):
            return inner
    return _round_number(low, high)


def _decimals(value: float | np.floating) -> int:
    return max(-int(Decimal(str(value)).normalize().as_tuple().exponent), 0)


def _round_number(low: float, high: float) -> float:
    if low <= 0 < high:
        return 0.0
    middle = Decimal(low) / 2 + Decimal(high) / 2
    first = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for exponent in range(first, first - 17, -1):
        for step in Decimal(10).scaleb(exponent - 1), Decimal(5).scaleb(exponent - 1):
            near = (middle / step).to_integral_value("ROUND_HALF_DOWN")
            for multiple in near, near - 1:
                if low <= (cut := float(multiple * step)) < high:
                    return cut
    return low


def _round_date(below: int, above: int) -> float:
    for unit in _CALENDAR:
        before, last = np.array([below, above], "M8[ms]").astype(f"M8[{unit}]")
        if before < last:
            return float((last - (last - before) // 2).astype("M8[ms]").astype(np.int64))
    return float(above)
