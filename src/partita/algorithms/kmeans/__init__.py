"""The k-means estimator."""

from partita.algorithms.kmeans.estimator import KMeans

__all__ = ["KMeans"]
