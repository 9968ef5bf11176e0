"""What a clustering found. Everything beyond the labels is worked out on first use."""

import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import partita
from partita import events, registry
from partita.pipeline.centers import Center, centers
from partita.pipeline.data import Data
from partita.pipeline.model import Model
from partita.pipeline.outputs import warn, write_labelled
from partita.pipeline.plain import plain_choice, plain_items, plain_score
from partita.pipeline.predictors import (
    ByEstimator,
    ByNearestMean,
    rules_of,
)
from partita.pipeline.scoring import criterion_scores, truth_scores
from partita.registry import can_be_saved, can_predict
from partita.table import OutlyingCell, Table, outlying_cells

if TYPE_CHECKING:
    from partita.algorithms.choose_k import KChoice
    from partita.concepts import Rule
    from partita.pipeline.clusters import Cluster, DescribingRule


@dataclass(frozen=True)
class Fit:
    """A fitted estimator, and what labels further rows for it."""

    algorithm: registry.Algorithm
    estimator: Any
    predictor: ByEstimator | ByNearestMean


class Result:
    """Labels, and what they mean.

    Attributes
    ----------
    labels : int32 array
        The cluster of each row, in the input's order; -1 for a row in no cluster.
    k : int
        The number of clusters.
    sizes : dict
        The number of rows for each label.
    k_choice : KChoice or None
        The curve and the runner-up, if k was chosen.
    notes : tuple of str
        What the reader and the fit did that deserves to be known.
    """

    def __init__(
        self,
        data: Data,
        labels: np.ndarray,
        arguments: Mapping[str, Any],
        fit: Fit | None = None,
        *,
        k_choice: "KChoice | None" = None,
        table_labels: np.ndarray | None = None,
        names: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self.data, self.labels, self.arguments, self._fit = data, labels, arguments, fit
        self.algorithm: str = arguments["algorithm"]
        self.k_choice, self._names = k_choice, names
        self.notes = (*data.table.notes, *notes)
        self._table_labels = labels if table_labels is None else table_labels
        self.sizes = cluster_sizes(labels)
        self.k = len(self.sizes)
        self.unassigned = len(labels) - sum(self.sizes.values())

    @property
    def table(self) -> Table:
        """The rows as they were understood; of a large file, the sample."""
        return self.data.table

    @property
    def estimator(self) -> Any:
        return self._fit and self._fit.estimator

    @property
    def rule_based(self) -> bool:
        """Whether the rules are the clusters, as opposed to describing them."""
        return rules_of(self.estimator) is not None

    @cached_property
    def codes(self) -> np.ndarray:
        """For each row of ``table``, the position of its cluster in ``clusters``, or -1."""
        present = list(self.sizes)
        if present == list(range(self.k)):
            return self._table_labels
        positions = np.full(max(present, default=0) + 2, -1, np.int32)
        positions[present] = np.arange(self.k)
        return positions[self._table_labels]

    @cached_property
    def rules(self) -> Sequence["Rule | DescribingRule"]:
        """One rule for each cluster. One that only describes has a precision and a coverage."""
        if self.rule_based:
            return [self.estimator.rules_[label] for label in self.sizes]
        from partita.concepts import Rule, describe
        from partita.pipeline.clusters import DescribingRule

        events.progress("describing the clusters", 0)
        found = describe(self.table, self.codes) if self.table.used and self.k else []
        described = [DescribingRule(d.rule, float(d.precision), float(d.coverage)) for d in found]
        return described + [DescribingRule(Rule(()), 0.0, 0.0)] * (self.k - len(described))

    @cached_property
    def centers(self) -> list[Center]:
        """Each cluster's middle. Outlying cells count only where they counted in the fit."""
        skip = []
        if self.data.scale == "robust":
            skip = outlying_cells(self.table) if self.data.streamed else self.outliers
        return centers(self.table, self.codes, self.k, skip)

    @cached_property
    def clusters(self) -> list["Cluster"]:
        from partita.concepts import typical
        from partita.pipeline.clusters import Cluster, DescribingRule

        fits = [
            r if isinstance(r, DescribingRule) else DescribingRule(r, 1.0, 1.0) for r in self.rules
        ]
        phrases = []
        if self.table.used and self.k:
            phrases = typical(self.table, self.codes, [fit.rule for fit in fits])
        return [
            Cluster(
                label,
                self.name(label),
                size,
                fit.rule,
                fit.precision,
                fit.coverage,
                tuple(phrases[code]) if code < len(phrases) else (),
                self.centers[code],
            )
            for code, ((label, size), fit) in enumerate(zip(self.sizes.items(), fits, strict=True))
        ]

    def name(self, label: int) -> str:
        return self._names[label] if self._names else str(label)

    @cached_property
    def scores(self) -> dict[str, float]:
        """Agreement with the truth, the criteria (on a sample if large), and the method's own."""
        events.progress("scoring", 0)
        own = getattr(self.estimator, "scores_", None)
        scores = {
            str(name): int(value) if isinstance(value, numbers.Integral) else float(value)
            for name, value in (own.items() if isinstance(own, Mapping) else ())
            if isinstance(value, numbers.Real)
        }
        scores |= criterion_scores(self.data, self.codes)
        return scores | truth_scores(self.data.truth, self.labels)

    @cached_property
    def outliers(self) -> list[OutlyingCell]:
        """Cells far from all others in their column, as a mistyped one is. Rows count from 0."""
        return list(outlying_cells(self.table))

    @cached_property
    def details(self) -> dict[str, Any]:
        """What is particular to the method, such as a map's U-matrix, as plain values."""
        if self._fit is None or not hasattr(self.estimator, "details"):
            return {}
        with self._fit.algorithm.blamed():
            return plain_items(self.estimator.details())

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """How firmly each row sits in its cluster, from 0 to 1, if the method says."""
        values = np.asarray(getattr(self.estimator, "confidence_", ()))
        return values if values.shape == self.labels.shape and values.dtype.kind == "f" else None

    def _model(self, keeps_estimator: bool) -> Model:
        fit, data = self._fit, self.data
        if fit is not None and (keeps_estimator or isinstance(fit.predictor, ByNearestMean)):
            return Model(self.algorithm, self.k, data.layout, fit.predictor)
        data.check_usable()
        means = ByNearestMean.fit(
            data.encoder, self.table, self._table_labels, data.options.get("n_threads")
        )
        return Model(self.algorithm, self.k, data.layout, means)

    @cached_property
    def model(self) -> Model:
        """The part of the result that labels new rows."""
        return self._model(can_predict(self.estimator))

    def predict(self, table: Any, **options: Any) -> np.ndarray:
        """The cluster of each new row, or -1. Columns are matched by name."""
        return self.model.predict(table, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for ``partita.load`` and ``partita predict``."""
        self.data.check_output(path)
        model = self._model(can_be_saved(self.estimator))
        model.save(path)
        if model.estimator is None:
            share = int(1000 * np.mean(model.predictor(self.table) == self._table_labels)) / 1000
            warn(
                f"{self.algorithm!r} has no state to save: the model labels by nearest cluster "
                f"mean, which agrees with the fit on {share:.1%} of the rows"
            )

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the input's rows, in order, with their cluster as a last column."""
        self.data.check_output(path)
        write_labelled(self.data.source, path, self.labels)

    def to_json(self, *, rows: bool = True) -> dict[str, Any]:
        """What ``--json`` prints. With ``rows=False``, without the lists of a value a row."""
        document = {
            "algorithm": self.algorithm,
            "k": self.k,
            **self.data.to_json(),
            "clusters": [cluster.to_json() for cluster in self.clusters],
            "scores": {name: plain_score(value) for name, value in self.scores.items()},
            "unassigned": self.unassigned,
            "outliers": [
                {"row": int(cell.row), "column": cell.column, "value": float(cell.value)}
                for cell in self.outliers
            ],
            "notes": list(self.notes),
        }
        if self.k_choice is not None:
            document["k_choice"] = plain_choice(self.k_choice)
        if self.details:
            document["details"] = self.details
        if rows:
            document |= {name: values.tolist() for name, values in self.per_row.items()}
        return document

    @property
    def per_row(self) -> dict[str, np.ndarray]:
        if self.confidence is None:
            return {"labels": self.labels}
        return {
            "labels": self.labels,
            "confidence": np.nan_to_num(self.confidence.astype(float)).round(4),
        }

    def __repr__(self) -> str:
        return f"Result(algorithm={self.algorithm!r}, k={self.k}, rows={len(self.labels)})"

    # Python and notebooks look for views on the object itself, hence through the public package.

    def __str__(self) -> str:
        return partita.report.text(self)

    def _repr_html_(self) -> str:
        return partita.report.notebook(self)


def cluster_sizes(labels: np.ndarray) -> dict[int, int]:
    """Counted in steps, since bincount widens all that it is given to 64 bits."""
    counts = np.zeros(int(labels.max()) + 2, np.int64)
    for start in range(0, len(labels), 1 << 20):
        counts += np.bincount(labels[start : start + (1 << 20)] + 1, minlength=len(counts))
    present = np.flatnonzero(counts[1:])
    return dict(zip(present.tolist(), counts[1:][present].tolist(), strict=True))
