from typing import Any

import numpy as np

from partita.kernels._core import Rows
from partita.kernels.pool import BlockPool

class SparseRows(Rows):  # by its face alone: the dense kernels do not take it
    norms: np.ndarray
    def __init__(
        self, X: Any, weights: np.ndarray | None = None, normalise: bool = False
    ) -> None: ...

def rank_sparse(
    rows: SparseRows,
    centers: np.ndarray,
    m: int,
    biases: np.ndarray | None = None,
    pool: BlockPool | None = None,
) -> tuple[np.ndarray, np.ndarray, bool]: ...
def move_centers(
    rows: SparseRows,
    order: np.ndarray,
    labels: np.ndarray,
    centers: np.ndarray,
    masses: np.ndarray,
    single: bool,
    spherical: bool,
    pool: BlockPool | None = None,
) -> float: ...

class SparseClusters:
    labels: np.ndarray
    choices: np.ndarray
    runners_up: np.ndarray
    errors: np.ndarray
    margins: np.ndarray
    masses: np.ndarray
    open: np.ndarray
    def __init__(
        self,
        rows: SparseRows,
        order: np.ndarray,
        weights: np.ndarray,
        k: int,
        spherical: bool,
        pool: BlockPool | None = None,
    ) -> None: ...
    def choose(self, start: int, stop: int) -> None: ...
    def move(self, start: int, stop: int) -> None: ...
    def total_error(self) -> float: ...
    def between(self, points: np.ndarray, count: int) -> np.ndarray: ...
