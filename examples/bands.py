"""A whole algorithm in one file: partita cluster FILE --plugin examples/bands.py -a bands"""

import numpy as np

import partita


class Bands:
    """Equal bands along the direction in which the rows vary most."""

    def __init__(self, n_clusters=3):
        self.n_clusters = n_clusters

    def fit(self, X):
        centred = X - X.mean(axis=0)
        direction = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
        ranks = np.argsort(np.argsort(centred @ direction, kind="stable"))
        self.labels_ = ranks * self.n_clusters // len(X)
        return self


@partita.hookimpl
def partita_algorithms(register):
    register("bands", Bands)
