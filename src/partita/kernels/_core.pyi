from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from partita.kernels.pool import BlockPool

def available_kernels() -> list[str]: ...
def select_kernel(name: str) -> None: ...
def kernel_address() -> int: ...
def kernel_name() -> str: ...

class Rows:
    X: np.ndarray
    weights: np.ndarray | None
    n: int
    d: int
    def __init__(self, X: np.ndarray, weights: np.ndarray | None = None) -> None: ...
    def magnitudes(self, pool: BlockPool | None = None) -> tuple[float, float]: ...
    def hashes(self, seed: int, pool: BlockPool | None = None) -> np.ndarray: ...
    def dense(self, index: np.ndarray) -> np.ndarray: ...
    def errors(
        self, centers: np.ndarray, labels: np.ndarray | None = None, pool: BlockPool | None = None
    ) -> np.ndarray: ...

class Grid:
    levels: int
    def __init__(
        self, n: float, largest: float, smallest: float, heaviest: float, lightest: float
    ) -> None: ...

class Sums:
    grid: Grid
    k: int
    d: int
    parts: np.ndarray
    def __init__(self, grid: Grid, k: int, d: int) -> None: ...
    def add_rows(
        self, rows: Rows, labels: np.ndarray, sign: float = 1, pool: BlockPool | None = None
    ) -> None: ...
    def clear(self) -> None: ...
    def masses(self) -> np.ndarray: ...
    def means(self) -> tuple[np.ndarray, np.ndarray]: ...

class Assignment:
    n_empty: int
    sums: Sums
    reach: float
    error: Any
    labels: Any
    tied: bool
    def __init__(self, sums: Sums) -> None: ...
    def assign(self, centers: np.ndarray) -> None: ...
    def masses(self) -> np.ndarray: ...
    def mean(self) -> np.ndarray: ...
    def move(self, centers: np.ndarray, single: bool, spherical: bool) -> float: ...

class Partition(Assignment):
    labels: np.ndarray
    def __init__(
        self,
        rows: Rows,
        k: int,
        grid: Grid | None = None,
        pool: BlockPool | None = None,
        screen: Literal["floats", "rows", "bytes", "tree"] | None = None,
    ) -> None: ...
    def measure(self, centers: np.ndarray, totals: Sums | None = None) -> np.ndarray: ...

class Lloyd:
    assignment: Assignment
    centers: np.ndarray
    def __init__(
        self,
        assignment: Assignment,
        centers: np.ndarray,
        single: bool = False,
        spherical: bool = False,
    ) -> None: ...
    def step(self) -> float: ...
    def run(
        self,
        max_iter: int,
        threshold: float | Callable[[], float],
        refill: Callable[[Lloyd], bool] | None = None,
        observe: Callable[[Lloyd, int], None] | None = None,
    ) -> int: ...

def convert_rows(
    X: np.ndarray, index: np.ndarray | None, normalise: bool, pool: BlockPool | None = None
) -> tuple[np.ndarray, np.ndarray]: ...
def rank_centers(
    rows: Rows,
    centers: np.ndarray,
    m: int,
    biases: np.ndarray | None = None,
    pool: BlockPool | None = None,
    screen: Literal["floats", "bytes"] | None = None,
) -> tuple[np.ndarray, np.ndarray, bool]: ...

class MiniBatch:
    means: np.ndarray
    axes: np.ndarray
    statistics: np.ndarray
    origin: np.ndarray
    scale: float
    def __init__(
        self, frame: Rows, k: int, m: int, spherical: bool, pool: BlockPool | None = None
    ) -> None: ...
    def learn(
        self,
        rows: Rows,
        index: np.ndarray | None,
        weights: np.ndarray,
        active: int,
        m: int,
        decay: float,
    ) -> np.ndarray: ...
    def exchange(
        self,
        rows: Rows,
        index: np.ndarray | None,
        weights: np.ndarray,
        candidates: np.ndarray,
        labels: np.ndarray,
        sums: Sums,
        hartigan: bool,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def place_all(self) -> None: ...
    def follow(self, sums: Sums) -> None: ...

class Relocation:
    centers: np.ndarray
    def __init__(
        self,
        rows: Rows,
        grid: Grid,
        centers: np.ndarray,
        labels: np.ndarray,
        seed: int,
        max_iter: int,
        spherical: bool,
        pool: BlockPool | None = None,
    ) -> None: ...
    def improve(self, patience: int, notable: float) -> None: ...
    def exchanged(self, sweeps: int) -> np.ndarray: ...
    def split_neediest(self) -> np.ndarray: ...

class MixedRows:
    n: int
    d: int
    c: int
    n_levels: int
    numbers: np.ndarray
    missing: np.ndarray
    codes: np.ndarray
    def __init__(self, numbers: np.ndarray, codes: np.ndarray, n_levels: int) -> None: ...

class TrainingRows(MixedRows):
    def __init__(
        self,
        numbers: np.ndarray,
        codes: np.ndarray,
        sizes: list[int],
        strata: list[int],
        floors: list[float],
        emphasis: list[float],
        correlated: bool,
    ) -> None: ...

class Scorer:
    k: int
    parameters: tuple[np.ndarray, ...]
    def __init__(self, parameters: tuple[np.ndarray, ...]) -> None: ...
    def costs_of(self, rows: MixedRows) -> np.ndarray: ...

class EM(Scorer):
    likelihood: float
    n_parameters: float
    def __init__(
        self, rows: TrainingRows, labels: np.ndarray, k: int, selecting: bool = True
    ) -> None: ...
    def run(self, steps: int, tolerance: float = 2e-4) -> EM: ...

def bisect(X: np.ndarray, labels: np.ndarray, k: int) -> tuple[np.ndarray, ...]: ...
def product(a: np.ndarray, b: np.ndarray) -> np.ndarray: ...
def whitener(covariance: np.ndarray) -> np.ndarray: ...
def seed_rows(rows: Rows, k: int, seed: int, pool: BlockPool | None = None) -> list[int]: ...
def pair_distances(rows: Rows, points: np.ndarray, pool: BlockPool | None = None) -> np.ndarray: ...
def cluster_distances(
    rows: Rows, labels: np.ndarray, k: int, pool: BlockPool | None = None
) -> tuple[np.ndarray, np.ndarray]: ...
