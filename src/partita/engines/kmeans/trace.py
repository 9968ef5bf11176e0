"""Each iteration written out, as in a textbook."""

from collections.abc import Iterable

import numpy as np

from partita import events
from partita.kernels import distances, nearest

MOST_ROWS, MOST_CENTERS, MOST_COLUMNS = 200, 12, 12


class Tracer:
    """Shows every distance of a small input, and only how far the centres move for a large one."""

    def __init__(self, X: np.ndarray | None, centers: np.ndarray) -> None:
        self.centers = centers.copy()
        self.brief = len(centers) > MOST_CENTERS or centers.shape[1] > MOST_COLUMNS
        self.X = None if self.brief or X is None or len(X) > MOST_ROWS else X
        if not self.brief:
            events.trace(f"start: {_points(centers)}")

    def step(self, number: int, centers: np.ndarray) -> None:
        events.trace(f"iteration {number}")
        if self.X is not None:
            self._assignments(self.X)
        if self.brief:
            farthest = np.linalg.norm(centers - self.centers, axis=1).max()
            events.trace(f"  centres moved by up to {farthest:.4g}")
        else:
            events.trace(f"  centres: {_points(centers)}")
        self.centers = centers.copy()

    def _assignments(self, X: np.ndarray) -> None:
        lines = [["row", *(f"to {label}" for label in range(len(self.centers))), "cluster"]]
        for row, lengths, label in zip(
            X, distances(X, self.centers), nearest(X, self.centers), strict=True
        ):
            lines.append([_points([row]), *(f"{length:.2f}" for length in lengths), str(label)])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for first, *rest in lines:
            cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
            events.trace("  " + "  ".join([first.ljust(widths[0]), *cells]))


def _points(points: Iterable[np.ndarray]) -> str:
    return ", ".join(
        "(" + ", ".join(np.format_float_positional(value, 2, trim="-") for value in point) + ")"
        for point in points
    )
