"""What a clustering adds to each row of an output."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from partita.table.columns import free_name
from partita.table.roles import CONFIDENCE


class Added(NamedTuple):
    labels: np.ndarray
    #: If there are any, they are written in place of the labels, and -1 as a blank.
    names: Mapping[int, str] = {}
    confidence: np.ndarray | None = None

    def to_json(self) -> dict[str, np.ndarray]:
        if self.confidence is None:
            return {"labels": self.labels}
        return {"labels": self.labels, "confidence": _rounded(self.confidence)}

    def header(self, others: list[str]) -> list[str]:
        taken = {name.strip().lower() for name in others}
        own = ["cluster", *[CONFIDENCE] * (self.confidence is not None)]
        return [*others, *(free_name(name, taken) for name in own)]

    def columns(self, rows: slice) -> list[Any]:
        """As Arrow arrays."""
        from partita.table import arrow

        labels = self.labels[rows]
        own = arrow.from_numpy(labels)
        if self.names:
            present, codes = np.unique(labels, return_inverse=True)
            names = [None if c < 0 else self.names.get(c, str(c)) for c in present.tolist()]
            own = arrow.texts(names).take(arrow.from_numpy(codes))
        if self.confidence is None:
            return [own]
        return [own, arrow.from_numpy(_rounded(self.confidence[rows]))]


def _rounded(confidence: np.ndarray) -> np.ndarray:
    return np.nan_to_num(confidence.astype(float)).round(4)
