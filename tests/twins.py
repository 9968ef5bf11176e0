"""The kernels in plain NumPy. These few lines define what every CPU must compute."""

import numpy as np


def squared_distances(X, centers):
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    return np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)


def assert_nearest(labels, X, centers):
    """The labels are NumPy's, but for distances that differ by the order of adding alone."""
    squared = squared_distances(X, centers)
    chosen, lowest = squared[np.arange(len(X)), labels], squared.min(axis=1)
    assert (chosen <= lowest * (1 + 1e-14)).all()


def lloyd(X, centers, steps, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    for _ in range(steps):
        labels = squared_distances(X, centers).argmin(axis=1)
        centers = [np.average(X[labels == j], 0, weights[labels == j]) for j in range(len(centers))]
    return np.array(centers), squared_distances(X, centers).argmin(axis=1)


def blobs(n, d, k, seed=0, spread=8.0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    return rng.normal(size=(n, d)) + spread * rng.normal(size=(k, d))[truth], truth
