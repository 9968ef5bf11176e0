from partita.algorithms.rsom.estimator import RecursiveSOM
