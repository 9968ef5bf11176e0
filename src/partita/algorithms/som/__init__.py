from partita.algorithms.som.estimator import SOM

__all__ = ["SOM"]
