"""A coreset: a weighted sample that stands for all rows.

Equal rows form one group, and the groups lie in the order of their hashes. The sample is taken at
even steps of weight along that order. So it does not depend on the order of the rows, on how they
are cut into blocks, or on whether a row is repeated or weighted.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from partita.engines.kmeans.blocks import BlockFunction, Blocks, InMemory, Local, weights_of
from partita.kernels import BlockPool, Rows, even_steps, hash_order

Importance = BlockFunction[np.ndarray]


class Sample(NamedTuple):
    """Distinct rows of ``source``, which are copied only when asked for."""

    source: Local
    positions: np.ndarray
    weights: np.ndarray
    complete: bool  # no row that has weight is left out

    def rows(self, part: slice | np.ndarray = slice(None)) -> Rows:
        return Rows(self.source.dense(self.positions[part]), self.weights[part])


def coreset_size(k: int, d: int) -> int:
    """1,024 rows a cluster within 16,384 rows and 2M cells; at least 32 a cluster, and 2,048."""
    return max(min(1024 * k, 16_384, (1 << 21) // d), 32 * k, 2048)


class Coreset:
    def __init__(self, blocks: Blocks, seed: int, pool: BlockPool) -> None:
        self.blocks, self.seed, self.pool = blocks, seed, pool
        if isinstance(blocks, Local):  # group once, for every draw
            hashes = blocks.each(lambda rows, pool: rows.hashes(seed, pool))
            weighted = not isinstance(blocks, InMemory) or blocks.rows.weights is not None
            self.index, self.weights = _grouped(hashes, blocks.weights() if weighted else None)

    def draw(self, size: int, importance: Importance | None = None) -> Sample:
        """At most ``size`` groups, drawn by weight times importance."""
        if not isinstance(self.blocks, Local):
            return self._draw_from_blocks(size, importance)
        if len(self.index) <= size:
            return Sample(self.blocks, self.index, self.weights, True)
        masses = self.weights
        if importance is not None:
            masses = masses * self.blocks.each(importance)[self.index]
        drawn = _distinct(even_steps(len(masses), size, masses))
        weights = _reweighted(self.weights[drawn], masses[drawn], masses.sum() / size)
        return Sample(self.blocks, self.index[drawn], weights, False)

    def _draw_from_blocks(self, size: int, importance: Importance | None) -> Sample:
        """The same sample in memory that grows with ``size`` alone.

        Each step lies in the rows whose hashes share a prefix. A pass weighs the longer prefixes
        within those, and so lengthens them, until they are whole hashes.
        """
        bits, known, steps, step = size.bit_length() + 3, 0, np.empty(0), 0.0
        prefixes, rows = np.zeros(1, np.uint64), self.blocks.extent.n
        while known < 64:
            bits = 64 if rows >> bits < 4 else bits
            weigh = partial(_weigh, self.seed, importance, _distinct(prefixes), known, bits)
            keys, masses, weights = self.blocks.fold(weigh, _merged)
            if not step and len(keys) <= size:  # these may be all the groups that there are
                if bits == 64:
                    return self._fetched(keys, weights, True)
                bits = 64
                continue
            reached = np.append(0, masses.cumsum())
            if not step:
                step, rows = reached[-1] / size, min(rows, int(weights.sum()))
                steps = (np.arange(size) + 0.5) * step
            else:
                steps += reached[keys.searchsorted(prefixes)]
            drawn = reached[1:].searchsorted(steps)
            steps, prefixes, known, bits = steps - reached[drawn], keys[drawn], bits, bits + 3
        drawn = _distinct(drawn)
        return self._fetched(keys[drawn], _reweighted(weights[drawn], masses[drawn], step), False)

    def _fetched(self, hashes: np.ndarray, weights: np.ndarray, complete: bool) -> Sample:
        found, rows = zip(
            *self.blocks.fold(partial(_fetch, self.seed, hashes), list.__add__), strict=True
        )
        X = np.concatenate(rows)
        source = InMemory(Rows(X), self.blocks.spherical, self.pool, self.blocks.single)
        return Sample(source, _grouped(np.concatenate(found), None)[0], weights, complete)


def _distinct(rising: np.ndarray) -> np.ndarray:
    return rising[np.append(True, rising[1:] != rising[:-1])]


def _reweighted(weights: np.ndarray, masses: np.ndarray, step: float) -> np.ndarray:
    """Each weight over the chance that its group had of being drawn."""
    return weights * np.maximum(step / masses, 1)


def _grouped(keys: np.ndarray, *columns: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """A position for each key that has weight, by rising key, and its sum of each column."""
    order, repeated = hash_order(keys, columns[0])
    sums = [np.ones(len(keys)) if column is None else column[order] for column in columns]
    if repeated.any():
        starts = np.append(True, ~repeated).nonzero()[0]
        order, sums = order[starts], [np.add.reduceat(column, starts) for column in sums]
    if columns[0] is not None and not sums[0].all():
        order, *sums = (column[sums[0] > 0] for column in (order, *sums))
    return order, *sums


Weighed = tuple[np.ndarray, np.ndarray, np.ndarray]  # prefixes, their masses and their weights


def _prefixes(hashes: np.ndarray, bits: int) -> np.ndarray:
    return hashes & np.uint64(2**64 - 2 ** (64 - bits))


def _among(keys: np.ndarray, rising: np.ndarray) -> np.ndarray:
    return rising.take(rising.searchsorted(keys), mode="clip") == keys


def _weigh(
    seed: int,
    importance: Importance | None,
    wanted: np.ndarray,
    known: int,
    bits: int,
    rows: Rows,
    pool: BlockPool,
) -> Weighed:
    hashes, weights = rows.hashes(seed, pool), weights_of(rows)
    masses = weights if importance is None else weights * importance(rows, pool)
    kept = _among(_prefixes(hashes, known), wanted)
    return _merged((_prefixes(hashes[kept], bits), masses[kept], weights[kept]))


def _merged(*parts: Weighed) -> Weighed:
    keys, *columns = map(np.concatenate, zip(*parts, strict=True))
    order, masses, weights = _grouped(keys, *columns)
    return keys[order], masses, weights


def _fetch(
    seed: int, wanted: np.ndarray, rows: Rows, pool: BlockPool
) -> list[tuple[np.ndarray, np.ndarray]]:
    hashes = rows.hashes(seed, pool)
    found = _among(hashes, wanted).nonzero()[0]
    found = found[_grouped(hashes[found], None)[0]]
    return [(hashes[found], rows.X[found])]
