"""Principal axes, with the same bits on any number of threads.

Products add in one order; that of BLAS depends on its threads.
"""

import numpy as np

from partita.kernels import product

SPARE_AXES, POWER_STEPS = 8, 3


def principal_axes(
    points: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``count`` unit vectors along which centred points spread most, and how far they do.

    The widest is first, each has its largest entry positive, and those with no spread are left
    out. The spreads are root mean squares. With many columns the axes are approximate.
    """
    scale = np.abs(points).max() or 1
    points, basis = points / scale, None
    if points.shape[1] > 2 * (count + SPARE_AXES):
        basis = rng.standard_normal((count + SPARE_AXES, points.shape[1]))
        for _ in range(POWER_STEPS):
            basis = _orthonormal(_times(points.T, _times(points, basis.T)).T.astype(float, "C"))
        points = _times(points, basis.T)
    energies, vectors = np.linalg.eigh(_times(points.T, points).astype(float))
    kept = np.flatnonzero(energies > 1e-12 ** (points.itemsize / 8) * energies[-1])[::-1][:count]
    axes = vectors.T[kept] if basis is None else np.einsum("ar,ad->rd", vectors[:, kept], basis)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return axes, scale * np.sqrt(energies[kept] / len(points))


def _times(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return product(a, b) if a.dtype == np.float32 else np.einsum("ij,jk->ik", a, b)


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """Gram-Schmidt, in place. A vector that the earlier ones span becomes zero."""
    for at, vector in enumerate(vectors):
        before = np.einsum("d,d->", vector, vector)
        for _ in range(2):  # the second pass removes what rounding left
            vector -= np.einsum("r,rd->d", np.einsum("rd,d->r", vectors[:at], vector), vectors[:at])
        after = np.einsum("d,d->", vector, vector)
        vector *= after**-0.5 if after > 1e-26 * before else 0
    return vectors


def thinned(X: np.ndarray, cells: int = 1 << 19) -> np.ndarray:
    """The start of a random sample: enough rows to find its axes, and no more when it is wide."""
    return X[: max(256, cells // X.shape[1])]
