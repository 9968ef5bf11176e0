"""Whether clusters whose number was given only divide one cloud of rows."""

import numpy as np

from partita.engines.codebook import Codebook
from partita.engines.mixture import Sample
from partita.engines.mixture.valleys import Valleys
from partita.engines.structure import has_structure
from partita.pipeline.input import Input

_MOST_CLUSTERS = 30
_FEWEST_ROWS = 100  # of fewer, even plain groups may not beat noise
_ROUND = 0.8  # the share of the rows that lie nearest to their own cluster's mean


def divide_one_cloud(data: Input, codes: np.ndarray, k: int) -> bool:
    """True if the rows part no better than noise does, and no valleys lie between the clusters.

    Both tests suit round clusters, so those of other shapes, such as rings, are not judged.
    """
    rows, X = data.scored
    X, own = X[codes[rows] >= 0], codes[rows][codes[rows] >= 0]
    if not 1 < k <= _MOST_CLUSTERS or len(X) < _FEWEST_ROWS:
        return False
    if np.mean(Codebook.of_means(X, own).predict(X, data.n_threads) == own) < _ROUND:
        return False
    # Groups may show only at another k than the one that was asked for.
    if any(has_structure(X, each, 0) for each in sorted({k, 2, 10})):
        return False
    if data.table.vectors:
        return True
    sample = Sample(data.table.drawn(rows[codes[rows] >= 0]), k, labels=own)
    if not sample.rows.d + sample.rows.c:
        return True
    return not Valleys(sample.points).are_apart(np.unique(own[sample.index], False, True)[1])
