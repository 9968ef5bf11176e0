import numpy as np

class Voter:
    def __init__(
        self,
        firsts: np.ndarray,
        starts: np.ndarray,
        targets: np.ndarray,
        gains: np.ndarray,
        costs: np.ndarray,
    ) -> None: ...
    def vote(self, partitions: np.ndarray, start: int, stop: int, labels: np.ndarray) -> None: ...

def affinities(
    starts: np.ndarray, targets: np.ndarray, counts: np.ndarray, k: int, unit: float
) -> np.ndarray: ...
def agglomerate(links: np.ndarray, sizes: np.ndarray, ward: bool) -> np.ndarray: ...
def regroup(links: np.ndarray, sizes: np.ndarray, labels: np.ndarray, rounds: int) -> float: ...
