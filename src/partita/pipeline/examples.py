"""The rows that stand for each cluster."""

from collections.abc import Iterator

import numpy as np

from partita.kernels import group_means
from partita.metrics import directions
from partita.pipeline.input import Input
from partita.table import Dataset
from partita.table.columns import placed

ALL_UP_TO, TYPICAL = 20, 5
_ROWS, _ROWS_A_CLUSTER = 5_000, 200


def example_rows(data: Input, labels: np.ndarray, sizes: dict[int, int]) -> list[np.ndarray]:
    """For each label of ``sizes``, the rows nearest its mean: all, if it has few."""
    parts = list(_candidates(data, labels, sizes))
    rows, X, gaps, hashes = (np.concatenate(each) for each in zip(*parts, strict=True))
    codes = np.searchsorted(list(sizes), labels[rows])
    X = directions(X) if data.by_cosine else X
    X = X / (np.abs(X).max(initial=0) or 1)
    X -= group_means(X, codes, len(sizes))[0][codes]
    # A missing cell is filled in with a middling value, which must not make its row typical.
    order = np.lexsort((hashes, np.einsum("nd,nd->n", X, X), gaps, codes))
    own = np.split(rows[order], codes[order].searchsorted(np.arange(1, len(sizes))))
    pairs = zip(own, sizes.values(), strict=True)
    return [each if size <= ALL_UP_TO else each[:TYPICAL] for each, size in pairs]


def _candidates(
    data: Input, labels: np.ndarray, sizes: dict[int, int]
) -> Iterator[tuple[np.ndarray, ...]]:
    """A sample of each cluster; of a streamed file, from its start."""
    if not data.streamed:
        table = data.table
        if table.weights is not None:  # a row is named once, whatever its weight
            table = Dataset.encoded(table, table, data.n_threads)
        size = min(max(_ROWS, 25 * len(sizes)), table.sample_size(len(sizes)))
        rows = table.sample(size, labels, each=ALL_UP_TO)
        few = [label for label, n in sizes.items() if n <= ALL_UP_TO]
        rows = np.union1d(rows, np.flatnonzero(np.isin(labels, few))) if few else rows
        yield _described(table, rows[labels[rows] >= 0], 0)
        return
    lacking = np.zeros(max(sizes) + 2, int)
    lacking[list(sizes)] = np.minimum(list(sizes.values()), _ROWS_A_CLUSTER)
    for held, block in placed(data.blocks()):
        own = labels[held]
        order = own.argsort(kind="stable")
        places = np.arange(len(own)) - own[order].searchsorted(own[order])
        rows = order[places < lacking[own[order]]]
        lacking -= np.bincount(own[rows], minlength=len(lacking))
        if len(rows):
            yield _described(block, rows, held.start)
        if not lacking.any():
            return


def _described(table: Dataset, rows: np.ndarray, start: int) -> tuple[np.ndarray, ...]:
    part = table.drawn(rows)
    gaps = np.sum([column.missing for column in part.used if not column.is_tick_box], axis=0)
    return rows + start, part.matrix, gaps + np.zeros(len(rows)), part.hashes
