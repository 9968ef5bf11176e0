"""Checks on parameters and saved state. Each returns the value or names what is wrong with it."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from partita.errors import InputError, unknown
from partita.kernels import LARGEST

MAX_CLUSTERS = 100_000
T = TypeVar("T")

# The built-in type comes first, as testing for it is far quicker.
_WHOLE: Any = (int, Integral)
_REAL: Any = (float, Real)


def whole(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, _WHOLE) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def real(name: str, value: Any, low: float, high: float = LARGEST**2) -> float:
    if isinstance(value, bool) or not isinstance(value, _REAL) or not low <= value <= high:
        span = f"of at least {low:g}" if high == LARGEST**2 else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {value!r}")
    return float(value)


def choice(name: str, value: Any, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise unknown(name, value, options)
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def numbers(name: str, value: Any, shape: Sequence[int | None]) -> np.ndarray:
    """A float64 copy of an array with this shape, where None is any length but zero."""
    wanted = " x ".join("n" if length is None else str(length) for length in shape)
    try:
        array = np.array(value, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {wanted} numbers") from None
    if array.ndim != len(shape) or any(
        length == 0 or expected not in (None, length)
        for length, expected in zip(array.shape, shape, strict=True)
    ):
        raise InputError(f"{name} must be {wanted} numbers, not of shape {array.shape}")
    if not np.abs(array).max() <= LARGEST:
        raise InputError(f"{name} must hold finite numbers up to {LARGEST:g}")
    return array


def indices(
    name: str, value: Any, shape: tuple[int | None, ...], low: int, high: int
) -> np.ndarray:
    """Whole numbers within these bounds, as int32."""
    array = numbers(name, value, shape)
    if array.min() < low or array.max() > high or (array != array.round()).any():
        raise InputError(f"{name} must be whole numbers from {low} to {high:,}")
    return array.astype(np.int32)


def parsed(name: str, value: Any, kind: type[T]) -> T:
    """JSON values as an instance of an annotated type."""
    import msgspec

    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is damaged: {error}") from None


def seed_of(random_state: Any) -> int:
    """A seed below 2**63 from an integer, from a NumPy generator or, for None, from the system."""
    if isinstance(random_state, _WHOLE):
        return whole("random_state", random_state, 0, 2**64 - 1) % 2**63
    if random_state is None:
        random_state = np.random.default_rng()
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        raise InputError(
            f"random_state must be a whole number, a NumPy generator or None, not {random_state!r}"
        )
    return int.from_bytes(random_state.bytes(8), "little") % 2**63
