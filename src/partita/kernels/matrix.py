"""From what callers pass to the matrices and weights that the kernels take."""

from copy import copy
from typing import Any, NamedTuple, NoReturn

import numpy as np

from partita.errors import InputError
from partita.kernels._core import Grid, Rows, convert_rows
from partita.kernels._sparse import SparseRows
from partita.kernels.pool import BlockPool

# Within these, squares and their sums neither overflow nor vanish in float64.
LARGEST, SMALLEST = 1e140, 1e-140
HEAVIEST = 1e15
SMALL_CELLS = 1 << 17  # a sparse matrix of no more, zeros included, is treated as a dense one

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
#: The types narrower than float32 that are kept as they are, and widened a block at a time.
COMPACT = (np.dtype(np.float16), np.dtype(np.int8), np.dtype(np.uint8))


def as_matrix(X: Any, name: str = "X", compact: bool = False, sparse: bool = False) -> Any:
    """``X`` as a C-contiguous float32 or float64 matrix, copied only if it is not one.

    With ``compact``, float16 and bytes stay as they are, for ``as_rows``; with ``sparse``,
    a SciPy matrix becomes compressed rows. Values are not looked at: see ``Extent.of``.
    """
    if type(X) is not np.ndarray:
        if is_sparse(X):
            if not sparse:
                raise InputError(
                    f"{name} is sparse, which only KMeans takes; pass {name}.toarray()"
                )
            _check_shape(X, name)
            return _as_csr(X, name)
        if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
            raise InputError(f"{name} has masked cells; partita.cluster handles missing cells")
        try:
            X = _array(X)
        except ValueError as error:
            raise InputError(f"{name} is not a matrix: {error}") from None
    _check_shape(X, name)
    if X.dtype not in _FLOATS and not (compact and X.dtype in COMPACT):
        X = _as_floats(X, name)
    return X if X.flags.c_contiguous and X.flags.aligned else np.array(X, order="C")


def _check_shape(X: Any, name: str) -> None:
    if X.ndim != 2:
        raise InputError(
            f"{name} must have 2 dimensions, rows by columns, not shape {X.shape}. Reshape your "
            "data with .reshape(-1, 1) for one column or .reshape(1, -1) for one row"
        )
    if 0 in X.shape:
        what = "sample" if X.shape[0] == 0 else "feature"
        raise InputError(
            f"{name} has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required."
        )


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def _as_csr(X: Any, name: str) -> Any:
    """With floats, and int32 columns in rising order. The caller's matrix is not changed."""
    if X.shape[1] >= 2**31:
        raise InputError(f"{name} has {X.shape[1]:,} columns, too many for dense centres")
    X = X.tocsr()
    if not X.has_canonical_format:
        (X := X.copy()).sum_duplicates()
    values = X.data if X.dtype in _FLOATS else _as_floats(X.data, name)
    X = copy(X)
    X.data = np.require(values, requirements=["C", "A"])
    X.indices = np.require(X.indices, np.int32, ["C", "A"])
    return X


def _array(X: Any) -> np.ndarray:
    if isinstance(X, np.ndarray) or not hasattr(X, "__dlpack__"):
        return np.asarray(X)
    try:
        return np.from_dlpack(X.detach() if hasattr(X, "detach") else X)
    except (BufferError, RuntimeError, TypeError) as error:
        raise ValueError(f"{error}; pass a tensor of float32 on the CPU") from None


def as_rows(
    X: np.ndarray,
    spherical: bool,
    weights: np.ndarray | None = None,
    pool: BlockPool | None = None,
    index: np.ndarray | None = None,
    first_row: int = 0,
) -> Rows:
    """The rows of a matrix, or those that ``index`` lists, as floats.

    For the cosine they are scaled to unit length; one of zeros has no direction or weight.
    """
    if is_sparse(X):
        if X.shape[0] * X.shape[1] > SMALL_CELLS:
            return SparseRows(X, weights, spherical)
        Extent.of(rows := SparseRows(X))
        X = rows.dense(np.arange(rows.n)).astype(X.dtype, copy=False)
    if not spherical and index is None and X.itemsize >= 4:
        return Rows(X, weights)
    floats, lengths = convert_rows(X, index, spherical, pool)
    if spherical and not (lengths.min() > SMALLEST and lengths.max() < LARGEST):
        Extent.of(Rows(convert_rows(X, index, False, pool)[0]), pool, first_row=first_row)
        if not lengths.all():
            weights = (lengths > 0) * (1.0 if weights is None else weights)
    return Rows(floats, weights)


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
    if is_sparse(X):
        stored: Any = X
        if len(bad := (~(np.abs(stored.data) <= np.float64(LARGEST))).nonzero()[0]):
            first_row += int(stored.indptr.searchsorted(bad[0], "right")) - 1
        X = SparseRows(X).dense(np.array([first_row]))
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
