"""The rows being fitted, with what every step shares: one encoder, one order, one sampler."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from partita.checks import choice
from partita.kernels import even_steps, hash_order, row_hashes
from partita.table.columns import Column, Table
from partita.table.encode.encoder import Encoder
from partita.table.encode.scaling import SCALES
from partita.table.layout import Layout
from partita.table.parallel import map_parts

_BLOCK_CELLS, _FEW_CELLS = 1 << 17, 10_000
_ROWS, _CELLS, _ROWS_A_CLUSTER = 12_000, 2_000_000, 25
_MOST_ROWS = 50_000  # with the rows added for rare clusters, a rank still fits in 16 bits
# Whole weights become that many copies up to so many cells, and a sample of them beyond.
_COPIED_CELLS, _FEWEST_COPIES = 20_000_000, 20_000


@dataclass(frozen=True, eq=False)
class Dataset(Table):
    """A table to be fitted. Whatever is derived from it is worked out once, on first use."""

    scale: str = "robust"
    n_threads: int | None = None
    #: How many rows each row stands for; None if each stands for one.
    weights: np.ndarray | None = None
    #: The encoder to use, or the dataset whose encoder it is. None fits one to these rows.
    encoded_as: "Dataset | Encoder | None" = None
    #: If these rows were resampled, the dataset that they are from, whose coding of cells holds.
    origin: "Dataset | None" = None
    #: Whether ``array`` is the matrix, as it stands.
    bare: bool = False

    @classmethod
    def of(cls, table: Table, scale: str | None = None, **settings: Any) -> "Dataset":
        """The table itself, if it is a dataset already and has this scale."""
        if isinstance(table, Dataset) and scale in (None, table.scale):
            return table
        kept = {"weights": table.weights} if isinstance(table, Dataset) else {}
        return _dataset(table, scale=choice("scale", scale or "robust", SCALES), **kept | settings)

    @classmethod
    def of_matrix(cls, X: np.ndarray, n_threads: int | None = None) -> "Dataset":
        """Numbers that are used as they are."""
        columns = tuple(Column(f"x{j + 1}", "number", values) for j, values in enumerate(X.T))
        return cls(columns, len(X), array=X, scale="none", n_threads=n_threads, bare=True)

    @classmethod
    def encoded(cls, table: Table, by: "Dataset | Encoder", n_threads: int | None) -> "Dataset":
        """Rows to be encoded as others were."""
        return _dataset(table, scale=by.scale, n_threads=n_threads, encoded_as=by)

    @property
    def search_threads(self) -> int | None:
        """Those for many short steps. On a few thousand cells, two are a third slower than one."""
        return self.n_threads if len(self) * self.width >= _FEW_CELLS else 1

    def take(self, rows: np.ndarray) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(super().take(rows), weights=weights, encoded_as=self)

    def with_columns(self, columns: Iterable[Column]) -> Self:
        return replace(super().with_columns(columns), encoded_as=None, origin=None, bare=False)

    @cached_property
    def encoder(self) -> Encoder:
        if isinstance(self.encoded_as, Dataset):
            return self.encoded_as.encoder
        if self.encoded_as is None and self.weights is not None:
            return self.unweighted.encoder
        return self.encoded_as or Encoder.fit(self, self.scale, self.n_threads)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The rows as numbers, scaled and with no missing cell."""
        if self.bare and self.array is not None:
            return self.array
        return self.encoder.transform(self, self.n_threads)

    @property
    def compact(self) -> np.ndarray:
        """``matrix``, unless that would be a wider copy of a vector's float16 or bytes."""
        unchanged = self.encoder.lone_vector(self)
        return self.matrix if unchanged is None else unchanged

    @cached_property
    def hashes(self) -> np.ndarray:
        """A number for each row, from its cells in the used columns."""
        if (array := self.as_array(self.used)) is not None and array.flags.c_contiguous:
            return row_hashes(array, 0, self.n_threads)
        columns = [column.magnitudes for column in self.used]
        step = max(_BLOCK_CELLS // self.width, 256)

        def of_block(start: int) -> np.ndarray:
            cells = [values[start : start + step] for values in columns]
            return row_hashes(np.column_stack(cells).astype(np.float64, copy=False), 0, 1)

        starts = range(0, len(self), step)
        return np.concatenate(map_parts(of_block, starts, len(self), self.n_threads))

    @cached_property
    def blank(self) -> np.ndarray | None:
        """True for each row whose used cells are all missing; None if there is no such row."""
        return self.blank_rows(self.used)

    @property
    def filled(self) -> Self:
        """The rows that are not blank."""
        return self if self.blank is None else self.take(np.flatnonzero(~self.blank))

    @cached_property
    def layout(self) -> Layout:
        return Layout.fitted(self)

    def spread(self, values: np.ndarray, fill: float) -> np.ndarray:
        """A value for each row, from one for each row that is not blank."""
        if self.blank is None:
            return values
        spread = np.full(len(self), fill, values.dtype)
        spread[~self.blank] = values
        return spread

    @cached_property
    def _order(self) -> tuple[np.ndarray, np.ndarray]:
        return hash_order(self.hashes)

    def sample(
        self, size: int, labels: np.ndarray | None = None, distinct: int = 0, each: int = 1
    ) -> np.ndarray:
        """The indices of about ``size`` rows. Which, and in what order, depends only on content.

        Every label keeps ``each`` rows, and ``distinct`` rows differ, if there are so many.
        Weighted rows are drawn as their copies would be, so ``drawn`` takes them without weights.
        """
        if self.weights is not None:
            own = None if labels is None else labels[self.copies]
            rows = self.copies[self.unweighted.sample(size, own, distinct, each)]
            return rows if labels is None else self._with_every_label(rows, labels)
        order, repeated = self._order
        if labels is not None and repeated.any() and np.diff(labels[order])[repeated].any():
            order = np.lexsort((labels, self.hashes))
        picks = even_steps(len(order), size)
        if len(picks) == len(order):
            return order
        if distinct and len(np.unique(self.hashes[order[picks]])) < 2 * distinct:
            picks = np.union1d(picks, np.flatnonzero(np.append(True, ~repeated))[: 2 * distinct])
        if labels is not None:
            lacking = each - np.bincount(labels[order[picks]] + 1, minlength=labels.max() + 2)
            if len(rare := np.flatnonzero((lacking > 0)[labels + 1][order])):
                rare = rare[labels[order[rare]].argsort(kind="stable")]
                own = labels[order[rare]]
                places = np.arange(len(rare)) - own.searchsorted(own)
                picks = np.union1d(picks, rare[places < lacking[own + 1]])
        return order[picks]

    def among(self, chosen: np.ndarray, size: int) -> np.ndarray:
        """The indices of the rows where ``chosen`` is true; of more than ``size``, a sample."""
        if np.count_nonzero(chosen) <= size:
            return np.flatnonzero(chosen)
        order = self._order[0][chosen[self._order[0]]]
        return np.sort(order[even_steps(len(order), size)])

    def drawn(self, rows: np.ndarray) -> "Dataset":
        """The rows of a sample, which each stand for one."""
        return replace(self.take(rows), weights=None)

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @cached_property
    def has_whole_weights(self) -> bool:
        return self.weights is None or bool((self.weights == np.rint(self.weights)).all())

    @cached_property
    def copies(self) -> np.ndarray:
        """The rows, each as often as its weight says.

        Weights that are not whole say only how rows compare, and so give no more rows than there
        are: a systematic sample along the rows' hashes.
        """
        if (weights := self.weights) is None:
            return np.arange(len(self))
        size = int(np.count_nonzero(weights))
        if self.has_whole_weights:
            size = max(size, _COPIED_CELLS // sum(c.width for c in self.columns), _FEWEST_COPIES)
            if weights.sum() <= size:
                return np.arange(len(self)).repeat(weights.astype(np.intp))
        order = np.lexsort((weights, self.hashes)) if self._order[1].any() else self._order[0]
        rows = np.sort(order[even_steps(len(order), size, weights[order])])
        # A fit must learn which columns have gaps, even if only light rows have them.
        for column in self.used:
            if not (missing := column.missing)[rows].any() and missing.any():
                rows = np.append(rows, order[missing[order].argmax()])
        return rows

    @cached_property
    def unweighted(self) -> "Dataset":
        """The table of ``copies``, for whatever knows nothing of weights."""
        if self.weights is None:
            return self
        is_sample = self.is_sample or not self.is_copied
        copies = self.drawn(self.copies)
        return replace(copies, encoded_as=self.encoded_as, is_sample=is_sample)

    @property
    def is_copied(self) -> bool:
        """Whether ``copies`` are exactly what the weights ask for."""
        return self.weights is None or (
            self.has_whole_weights and len(self.copies) == self.weights.sum()
        )

    def counted(self, labels: np.ndarray) -> tuple["Dataset", np.ndarray]:
        """``unweighted`` and its labels, with a row for any label that is too light to be in it."""
        if self.weights is None:
            return self, labels
        rows = self._with_every_label(self.copies, labels)
        return self.unweighted if len(rows) == len(self.copies) else self.drawn(rows), labels[rows]

    def _with_every_label(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        order = self._order[0]
        lacking = order[~np.isin(labels[order], labels[rows])]
        return np.append(rows, lacking[np.unique(labels[lacking], return_index=True)[1]])

    def sample_size(self, k: int) -> int:
        """Enough rows to place thresholds well and to see each cluster; fewer if they are wide."""
        affordable = _CELLS // max(self.width, 1)
        for_clusters = min(_ROWS_A_CLUSTER * k, max(5 * affordable, 2 * k), _MOST_ROWS)
        return max(min(affordable, _ROWS), for_clusters, 500)


def _dataset(table: Table, **settings: Any) -> Dataset:
    return Dataset(**{each.name: getattr(table, each.name) for each in fields(Table)} | settings)
