"""How good a labelling is: by each registered criterion, and against the true labels."""

import inspect

import numpy as np

from partita import registry
from partita.errors import PluginError, warn
from partita.kernels import even_steps
from partita.pipeline.input import Input

TRUTH_SCORES = ("adjusted_rand", "normalized_mutual_info", "accuracy")


def criterion_scores(data: Input, labels: np.ndarray) -> dict[str, float]:
    """The criteria that apply, for labels of the rows of ``data.table``."""
    rows, matrix = data.scored
    labels = labels[rows]
    if labels.min() < 0:
        matrix, labels = matrix[labels >= 0], labels[labels >= 0]
    present, codes = np.unique(labels, return_inverse=True)
    if not 2 <= len(present) < len(labels):
        return {}
    scores = {}
    for name, criterion in registry.criteria("partition").items():
        try:
            with criterion.blamed():
                cosine = (
                    data.by_cosine and "metric" in inspect.signature(criterion.loaded).parameters
                )
                metric = {"metric": "cosine"} if cosine else {}
                scores[name] = float(criterion.function(matrix, codes.astype(np.int32), **metric))
        except (PluginError, ValueError) as error:
            warn(f"no {name} score: {error}")
    return scores


def truth_scores(data: Input, labels: np.ndarray) -> dict[str, float]:
    """Agreement with the true labels, over the rows that have one."""
    if (truth := data.truth) is None:
        return {}
    from partita import metrics

    if data.weights is not None:
        rows = (
            even_steps(len(truth), len(truth), data.weights) if data.streamed else data.table.copies
        )
        truth, labels = truth[rows], labels[rows]
    if truth.min() < 0:
        truth, labels = truth[truth >= 0], labels[truth >= 0]
    return {name: float(getattr(metrics, name)(truth, labels)) for name in TRUTH_SCORES}
