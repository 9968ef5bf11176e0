"""Partitioning around medoids, on a matrix of distances."""

import numpy as np


def pam(distances: np.ndarray, k: int) -> list[int]:
    """k rows such that no single swap lowers the summed distance to the nearest of them.

    There are fewer where fewer leave no distance to lower.
    """
    medoids = _build(distances, k)
    while len(medoids) > 1:
        changes = _swap_changes(distances, medoids)
        out, into = np.unravel_index(changes.argmin(), changes.shape)
        if changes[out, into] > -1e-9:
            break
        medoids[out] = int(into)
    return medoids


def _build(distances: np.ndarray, k: int) -> list[int]:
    """Greedily add the row that lowers the summed distance most."""
    medoids: list[int] = []
    nearest = np.full(len(distances), np.inf)
    while len(medoids) < k:
        totals = np.minimum(distances, nearest).sum(axis=1)
        best = int(totals.argmin())
        if totals[best] >= nearest.sum():
            break
        medoids.append(best)
        nearest = np.minimum(nearest, distances[best])
    return medoids


def _swap_changes(distances: np.ndarray, medoids: list[int]) -> np.ndarray:
    """What each swap of a medoid (row) for a candidate (column) adds to the summed distance."""
    to_medoids = distances[:, medoids]
    owner = to_medoids.argmin(axis=1)
    first, second = np.partition(to_medoids, 1, axis=1)[:, :2].T[:, :, None]
    if_kept = np.minimum(distances, first)
    # A row whose own medoid leaves falls back on its second nearest.
    extra = np.minimum(distances, second) - if_kept
    return (if_kept - first).sum(axis=0) + np.eye(len(medoids))[owner].T @ extra
