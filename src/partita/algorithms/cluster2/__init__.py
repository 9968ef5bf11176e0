"""CLUSTER/2, the conjunctive conceptual clustering of Michalski and Stepp (1983)."""

from partita.algorithms.cluster2.estimator import Cluster2
