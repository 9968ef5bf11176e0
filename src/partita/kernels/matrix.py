"""From what callers pass to the matrices and weights that the kernels take."""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from partita.errors import InputError
from partita.kernels._core import Grid, Rows
from partita.kernels.pool import BlockPool

# Within these, squares and their sums neither overflow nor vanish in float64.
LARGEST, SMALLEST = 1e140, 1e-140
HEAVIEST = 1e15

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def as_matrix(X: Any, name: str = "X") -> np.ndarray:
    """``X`` as a C-contiguous float32 or float64 matrix, copied only if it is not one.

    Values are not looked at: see ``Extent.of``.
    """
    if type(X) is not np.ndarray:
        if hasattr(X, "tocsr"):
            raise InputError(f"{name} is sparse, which is not supported; pass {name}.toarray()")
        if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
            raise InputError(f"{name} has masked cells; partita.cluster handles missing cells")
        try:
            X = np.asarray(X)
        except ValueError as error:
            raise InputError(f"{name} is not a matrix: {error}") from None
    if X.ndim != 2:
        raise InputError(
            f"{name} must have 2 dimensions, rows by columns, not shape {X.shape}. Reshape your "
            "data with .reshape(-1, 1) for one column or .reshape(1, -1) for one row"
        )
    if 0 in X.shape:
        what = "sample" if len(X) == 0 else "feature"
        raise InputError(
            f"{name} has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required."
        )
    if X.dtype not in _FLOATS:
        X = _as_floats(X, name)
    return X if X.flags.c_contiguous and X.flags.aligned else np.array(X, order="C")


def _as_floats(X: np.ndarray, name: str) -> np.ndarray:
    if X.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers")
    if X.dtype.kind not in "biufO":
        raise InputError(f"{name} holds {X.dtype}, not numbers; partita.cluster takes any table")
    try:
        single = X.dtype.kind == "f" and X.itemsize <= 4
        return X.astype(np.float32 if single else np.float64, order="C")
    except ValueError as error:
        raise InputError(
            f"{name} must hold numbers only ({error}); partita.cluster takes any table"
        ) from None


def as_weights(weights: Any, n: int) -> np.ndarray | None:
    if weights is None:
        return None
    values = np.asarray(weights, np.float64)
    if values.ndim == 0:
        values = np.full(n, values)
    if values.shape != (n,):
        raise InputError(f"sample_weight has shape {values.shape}, but there are {n} rows")
    if not (values.min() >= 0 and values.max() <= HEAVIEST):
        row = np.argmin((values >= 0) & (values <= HEAVIEST))
        raise InputError(
            f"sample_weight[{row}] is {values[row]}; weights run from 0 to {HEAVIEST:g}"
        )
    if not values.any():
        raise InputError("sample_weight is all zero; at least one weight must be non-zero")
    return np.require(values, requirements=["C", "A"])


def refuse_values(X: np.ndarray, name: str = "X", first_row: int = 0) -> NoReturn:
    """Raise the error for the first value that is not finite or is too large."""
    step = 1 + (1 << 20) // X.shape[1]
    for start in range(0, len(X), step):
        bad = ~(np.abs(X[start : start + step]) <= np.float64(LARGEST))
        if bad.any():
            row, column = np.unravel_index(bad.argmax(), bad.shape)
            value = X[start + row, column]
            place = f"at row {first_row + start + row}, column {column} (counting from 0)"
            if np.isnan(value):
                raise InputError(f"{name} has NaN {place}; partita.cluster handles missing cells")
            if np.isinf(value):
                raise InputError(f"{name} has infinity {place}")
            raise InputError(f"{name} has {value:g} {place}, too large to square; rescale the data")
    raise InputError(
        f"{name} is too far from the centres to square the distances; rescale the data"
    )


class Extent(NamedTuple):
    """How many rows there are and how large their values, which fixes how they are summed."""

    n: int
    largest: float
    smallest: float  # of those that are not zero
    heaviest: float
    lightest: float  # likewise

    @classmethod
    def of(
        cls, rows: Rows, pool: BlockPool | None = None, name: str = "X", first_row: int = 0
    ) -> "Extent":
        """Read every value once, and refuse NaN, infinity and what cannot be squared."""
        largest, smallest = rows.magnitudes(pool)
        if not largest <= LARGEST:
            refuse_values(rows.X, name, first_row)
        if 0 < largest < SMALLEST:
            raise InputError(
                f"{name} has no value above {largest:g}, too small to square; rescale the data"
            )
        if rows.weights is None:
            return cls(rows.n, largest, smallest, 1.0, 1.0)
        return cls(rows.n, largest, smallest, *Rows(rows.weights[:, None]).magnitudes(pool))

    def merged(self, other: "Extent") -> "Extent":
        return Extent(
            self.n + other.n,
            max(self.largest, other.largest),
            min(self.smallest, other.smallest),
            max(self.heaviest, other.heaviest),
            min(self.lightest, other.lightest),
        )

    def grid(self) -> Grid:
        return Grid(*self[:4], min(self.lightest, self.heaviest))
