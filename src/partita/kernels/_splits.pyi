import numpy as np

MAX_LISTED: int

def best_splits(
    ranks: np.ndarray,
    nominal: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    classes: np.ndarray,
    total: np.ndarray,
    xlogx: np.ndarray,
    most_listed: int,
) -> tuple[np.ndarray, np.ndarray]: ...
def descend(ranks: np.ndarray, nodes: np.ndarray, start: int, rows: np.ndarray) -> np.ndarray: ...
