"""Clusters that are short rules in the table's own columns."""

from partita.algorithms.rules.estimator import RuleClustering
