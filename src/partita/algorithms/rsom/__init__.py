from partita.algorithms.rsom.estimator import RecursiveSOM

__all__ = ["RecursiveSOM"]
