"""Batch training of a map, and the measures of its quality."""

import numpy as np

from partita import events
from partita.engines.axes import principal_axes, thinned
from partita.engines.som.lattice import Lattice
from partita.kernels import BlockPool, Extent, Partition, Rows, ranked, squared_errors

START_SPREAD = 2.0  # the start reaches this many standard deviations from the mean
FINAL_RADIUS = 0.5


def principal_start(sample: np.ndarray, lattice: Lattice, seed: int) -> np.ndarray:
    """Units spread evenly over the first two principal axes, the first along the longer side."""
    mean = sample.mean(axis=0, dtype=np.float64)
    found, spreads = principal_axes(thinned(sample) - mean, 2, np.random.default_rng(seed))
    axes = np.zeros((2, sample.shape[1]))
    axes[: len(found)] = found * spreads[:, None]
    if not axes[1].any():  # the rows lie on a line: stagger the units, or most would coincide
        axes[1] = axes[0] / max(lattice.rows, lattice.columns)
    places = lattice.positions()
    places -= places.mean(axis=0)
    places *= START_SPREAD / np.abs(places).max(axis=0).clip(0.5)
    if lattice.columns > lattice.rows:
        places = places[:, ::-1]
    return mean + places[:, :1] * axes[0] + places[:, 1:] * axes[1]


def train(
    rows: Rows, start: np.ndarray, lattice: Lattice, epochs: int, radius: float, pool: BlockPool
) -> tuple[np.ndarray, Partition]:
    """The trained units, and the rows' partition among them.

    In each epoch every unit moves to the mean of all rows, weighted by how near their winning
    units are to it on the lattice. The neighbourhood narrows geometrically to ``radius``.
    """
    partition = Partition(rows, lattice.size, Extent.of(rows, pool).grid(), pool)
    units, origin = start.copy(), start.mean(axis=0)
    widest = max(radius, max(lattice.rows, lattice.columns) / 4)
    for epoch, width in enumerate(np.geomspace(radius, widest, epochs)[::-1]):
        events.progress("training the map", epoch, epochs)
        partition.assign(units)
        means, hits = partition.sums.means()
        if events.tracing():
            error = quantisation_error(rows, units, partition.labels, pool)
            events.trace(f"epoch {epoch + 1}: radius {width:.2f}, quantisation error {error:.6g}")
        # Sums about the origin keep their digits when the data lies far from zero.
        sums = lattice.blur(np.column_stack([(means - origin) * hits[:, None], hits]), width)
        reached = sums[:, -1] > 0
        units[reached] = origin + sums[reached, :-1] / sums[reached, -1:]
    partition.assign(units)
    return units, partition


def quantisation_error(
    rows: Rows, units: np.ndarray, winners: np.ndarray, pool: BlockPool
) -> float:
    return float(np.sqrt(rows.errors(units, winners, pool)).mean())


def topographic_error(X: np.ndarray, units: np.ndarray, lattice: Lattice, pool: BlockPool) -> float:
    if len(units) < 2:
        return 0.0
    return float(np.mean(~lattice.adjacent(*ranked(Rows(X), units, 2, pool)[0].T)))


def u_matrix(units: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Each unit's mean distance from those that share a side with it."""
    if not len(pairs := lattice.pairs()):
        return np.zeros(1)
    gaps = np.sqrt(squared_errors(units[pairs[:, 0]], units, pairs[:, 1], 1))
    totals = np.bincount(pairs.ravel(), gaps.repeat(2), lattice.size)
    return totals / np.bincount(pairs.ravel(), minlength=lattice.size)
