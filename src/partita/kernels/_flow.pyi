import numpy as np

def assign_within(
    candidates: np.ndarray, costs: np.ndarray, prices: np.ndarray, low: int, high: int
) -> tuple[np.ndarray, np.ndarray]: ...
