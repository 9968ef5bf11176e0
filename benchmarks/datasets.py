"""Seeded inputs for the suites."""

import numpy as np

from benchmarks import harness


def points(kind: str, n: int, d: int, k: int, dtype: str = "float32") -> np.ndarray:
    """Uniform noise, or k blobs that overlap: their centres spread as widely as their rows."""
    rng = np.random.default_rng(n + d + k)
    if kind == "uniform":
        return rng.random((n, d), dtype)
    X, centers = rng.standard_normal((n, d), dtype), rng.standard_normal((k, d), dtype)
    centers *= max(1, k ** (1 / d))  # in few dimensions, k blobs need more room to be told apart
    for start in range(0, n, 4096):
        block = X[start : start + 4096]
        block += centers[rng.integers(k, size=len(block))]
    return X


def start_of(X: np.ndarray, k: int) -> np.ndarray:
    return X[np.random.default_rng(0).choice(len(X), k, replace=False)]


def squared_error(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> float:
    """In plain NumPy, so that every contender is judged alike."""
    centers, labels = np.asarray(centers, np.float64), np.asarray(labels).ravel()
    return sum(
        float(((X[at : at + 4096] - centers[labels[at : at + 4096]]) ** 2).sum())
        for at in range(0, len(X), 4096)
    )


def best_known() -> list[tuple[str, int, float]]:
    """Name, k and lowest known error of each reference set; none if the data is absent."""
    path = harness.DATA / "points" / "best.csv"
    if not path.exists():
        print(f"skipped: no reference sets in {harness.DATA}")
        return []
    rows = (line.split(",") for line in path.read_text().split()[1:])
    return [(name, int(k), float(error)) for name, k, error in rows]


def reference(name: str) -> np.ndarray:
    for path in (harness.DATA / "points").glob(f"{name}.csv*"):
        return np.loadtxt(path, delimiter=",", skiprows=1)
    path = harness.DATA / "tables" / f"{name}.csv"
    return np.loadtxt(path, str, delimiter=",", skiprows=1)[:, :-1].astype(float)
