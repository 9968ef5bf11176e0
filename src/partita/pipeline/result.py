"""What a clustering found. Everything beyond the labels is worked out on first use."""

import numbers
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import partita
from partita import contract, events
from partita.checks import whole
from partita.engines.codebook import by_size, renumbered
from partita.engines.predictor import Predictor
from partita.errors import warn
from partita.pipeline.input import Input
from partita.pipeline.model import Model, by_means, rules_of
from partita.pipeline.scoring import criterion_scores, truth_scores
from partita.plain import plain_items, plain_score
from partita.table import Dataset, OutlyingCell, outlying_cells

if TYPE_CHECKING:
    from partita.concepts import Rule
    from partita.engines.mixture.hierarchy import Hierarchy, Level
    from partita.pipeline.nesting import Node
    from partita.profile import Profile
    from partita.profile.columns import Center

MAX_LEVEL, _MOST_NESTED = 256, 30


@dataclass(frozen=True)
class Cluster:
    label: int
    #: What the labelling that was explained calls it; otherwise the label as text.
    name: str
    size: int
    rule: "Rule"
    #: As in ``Description``; both are 1 where the rule is the cluster.
    precision: float
    coverage: float
    #: Short phrases on what else sets the cluster apart.
    typical: tuple[str, ...]
    #: Each column's mean or most frequent category, in the table's own units.
    center: "Center"

    def to_json(self) -> dict[str, Any]:
        rule = {"rule": str(self.rule), "sql": self.rule.sql, "complexes": self.rule.complexes}
        return vars(self) | rule | {"typical": list(self.typical)}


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
        data: Input,
        labels: np.ndarray,
        arguments: Mapping[str, Any],
        predictor: Predictor | None = None,
        k_choice: contract.KChoice | None = None,
        table_labels: np.ndarray | None = None,
        *,
        names: Sequence[str] = (),
        notes: Sequence[str] = (),
        described: bool = True,
        origin: "tuple[Result, Level] | None" = None,
    ) -> None:
        self.data, self.labels, self.arguments = data, labels, arguments
        self._predictor = predictor or Predictor(arguments["algorithm"])
        #: What defines the clusters, which under "auto" is the mixture or the rules.
        self.algorithm = self._predictor.name
        self.estimator, self.k_choice, self._names = self._predictor.estimator, k_choice, names
        #: False where the columns are labellings that were merged, and so describe nothing.
        self.described = described
        self._root: Result | None = origin[0] if origin else None
        self._level: Level | None = origin[1] if origin else None
        #: The estimator, if what it says of its own clusters holds for these.
        self._own = None if origin else self.estimator
        self._notes = notes
        self._table_labels = labels if table_labels is None else table_labels
        self.sizes = cluster_sizes(labels)
        self.k = len(self.sizes)
        self.unassigned = len(labels) - sum(self.sizes.values())

    @property
    def notes(self) -> tuple[str, ...]:
        blank = 0 if self.table.blank is None else int(self.table.blank.sum())
        rows = (
            "Some rows have"
            if self.data.streamed
            else f"{blank:,} row{'s have' if blank > 1 else ' has'}"
        )
        told = [f"{rows} every used cell missing, and so the label -1."] * bool(blank)
        return (*self.table.notes, *told, *self._notes)

    @property
    def verdict(self) -> str | None:
        """Whether the clusters are real, and why, if the algorithm says."""
        return self._own.verdict_ or None if isinstance(self._own, contract.HasVerdict) else None

    @property
    def table(self) -> Dataset:
        """The rows as they were understood; of a large file, the sample."""
        return self.data.table

    @property
    def rule_based(self) -> bool:
        """Whether the rules are the clusters, as opposed to describing them."""
        return rules_of(self._own) is not None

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
    def rules(self) -> Sequence["Rule"]:
        """One rule for each cluster. One that only describes has a precision and a coverage."""
        if self.rule_based:
            return [self.estimator.rules_[label] for label in self.sizes]
        from partita.concepts import Description, describe

        events.progress("describing the clusters", 0)
        # Groups made elsewhere may well be long lists of names.
        found = describe(self.table, self.codes, *[] if self.estimator else [64])
        return found + [Description((), 0.0, 0.0)] * (self.k - len(found))

    @cached_property
    def statistics(self) -> "Profile":
        """Each column in each cluster."""
        from partita.profile import Profile

        return Profile(self.table, self.codes, self.k)

    @cached_property
    def centers(self) -> list["Center"]:
        """Each cluster's middle. Outlying cells count only where they counted in the fit."""
        skip = []
        if self.data.scale == "robust":
            skip = outlying_cells(self.table) if self.data.streamed else self.outliers
        return self.statistics.centers(skip)

    @cached_property
    def clusters(self) -> list[Cluster]:
        from partita.concepts import Description
        from partita.profile import traits

        fits = [
            r if isinstance(r, Description) else Description(r.alternatives, layout=r.layout)
            for r in self.rules
        ]
        typical = traits(self.statistics, [fit.columns for fit in fits])
        parts = zip(self.sizes.items(), fits, typical, self.centers, strict=True)
        return [
            Cluster(c, self.name(c), n, f.rule, f.precision, f.coverage, tuple(map(str, t)), center)
            for (c, n), f, t, center in parts
        ]

    @cached_property
    def importance(self) -> dict[str, float]:
        """From 0 to 1, how well each used column tells the clusters apart; the best first."""
        found = {each.column.name: each.importance for each in self.statistics.columns}
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    @cached_property
    def _hierarchy(self) -> "Hierarchy":
        from partita.engines.mixture.hierarchy import Hierarchy

        return Hierarchy(self.table, self._table_labels, self.arguments.get("seed", 0))

    @cached_property
    def nesting(self) -> "Node":
        """The clusters within broader kinds, and any finer groups within them."""
        from partita.pipeline.nesting import nesting

        events.progress("nesting the clusters", 0)
        return nesting(self._hierarchy, {c: n / len(self.labels) for c, n in self.sizes.items()})

    @property
    def shows_nesting(self) -> bool:
        return self.verdict is not None and 1 < self.k <= _MOST_NESTED

    def at(self, k: int) -> "Result":
        """The same rows in k clusters, which merge or divide these. Nothing is fitted again."""
        if self._root is not None:
            return self._root.at(k)
        if whole("k", k, 1, MAX_LEVEL) == self.k:
            return self
        level, threads = self._hierarchy.level(k), self.data.n_threads
        labels, start = np.empty_like(self.labels), 0
        for block in self.data.blocks():
            rows = slice(start, start := start + len(block))
            labels[rows] = level.labels(self.labels[rows], block, threads)
        order = by_size(np.bincount(labels + 1, minlength=len(level.numbers) + 1)[1:])
        level, labels = (
            replace(level, numbers=renumbered(level.numbers, order)),
            renumbered(labels, order),
        )
        own = level.labels(self._table_labels, self.table, threads) if self.data.streamed else None
        note = f"These clusters {'merge' if k < self.k else 'divide'} the {self.k} that were found."
        arguments, notes = self.arguments, (*self._notes, note)
        return Result(
            self.data,
            labels,
            arguments,
            self._predictor,
            None,
            own,
            notes=notes,
            origin=(self, level),
        )

    def name(self, label: int) -> str:
        return self._names[label] if self._names else str(label)

    @cached_property
    def scores(self) -> dict[str, float]:
        """Agreement with the truth, the criteria (on a sample if large), and the method's own."""
        events.progress("scoring", 0)
        own = self._own.scores_ if isinstance(self._own, contract.HasScores) else None
        scores = {
            str(name): int(value) if isinstance(value, numbers.Integral) else float(value)
            for name, value in (own.items() if isinstance(own, Mapping) else ())
            if isinstance(value, numbers.Real)
        }
        if self.described:
            scores |= criterion_scores(self.data, self.codes)
        return scores | truth_scores(self.data.truth, self.labels)

    @cached_property
    def outliers(self) -> list[OutlyingCell]:
        """Cells far from all others in their column, as a mistyped one is. Rows count from 0."""
        return list(outlying_cells(self.table))

    @cached_property
    def details(self) -> dict[str, Any]:
        """What is particular to the method, such as a map's U-matrix, as plain values."""
        if not isinstance(self._own, contract.HasDetails):
            return {}
        recipe = self._predictor.recipe
        with recipe.algorithm.blamed() if recipe else nullcontext():
            return plain_items(self._own.details())

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """How firmly each row sits in its cluster, from 0 to 1, if the method says."""
        values, blank = np.empty(0), self.table.blank
        if self.data.streamed:
            return None
        if isinstance(self._own, contract.HasConfidence):
            values = np.asarray(self._own.confidence_)
            if blank is not None and values.shape == (len(blank) - blank.sum(),):
                values = self.table.spread(values, 0)
        elif isinstance(self._own, contract.PredictsProbabilities):
            values = self._predictor.probabilities(next(self.data.blocks())).max(axis=1)
        return values if values.shape == self.labels.shape and values.dtype.kind == "f" else None

    def _model(self, needed: type) -> Model:
        """With the estimator if that has what is needed, and else with the cluster means."""
        predictor = self._predictor
        if predictor.codebook is None and not isinstance(self.estimator, needed):
            predictor = by_means(predictor, self.table, (self._root or self)._table_labels)
        encoder, layout = self.table.encoder if predictor.takes_matrix else None, self.table.layout
        if encoder is None and isinstance(self.estimator, contract.HasLayout):
            listed = [column.name for column in self.estimator.layout_.columns if column.listed]
            for division in self._level.divisions if self._level else ():
                listed += division.model.columns.names
            layout = layout.listing(listed)
        threads = self.data.n_threads
        return Model(self.algorithm, self.k, layout, predictor, encoder, threads, self._level)

    @cached_property
    def model(self) -> Model:
        """The part of the result that labels new rows."""
        return self._model(contract.Predicts)

    def predict(self, table: Any, **options: Any) -> np.ndarray:
        """The cluster of each new row, or -1. Columns are matched by name."""
        return self.model.predict(table, **options)

    def predict_proba(self, table: Any, **options: Any) -> np.ndarray:
        """Rows x clusters: the chance that each row belongs to each, if the algorithm says."""
        return self.model.predict_proba(table, **options)

    def sql(self, dialect: str = "standard") -> str:
        """One CASE expression that gives each row of a database table its label."""
        return self.model.sql(dialect)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for ``partita.load`` and ``partita predict``."""
        self.data.check_output(path)
        model = self._model(contract.Saves)
        model.save(path)
        if model.estimator is None:
            labels = model.labels(model.dataset(self.table))
            share = int(1000 * np.mean(labels == self._table_labels)) / 1000
            warn(
                f"{self.algorithm!r} has no state to save: the model labels by nearest cluster "
                f"mean, which agrees with the fit on {share:.1%} of the rows"
            )

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the input's rows, in order, with their cluster as a last column."""
        self.data.check_output(path)
        self.data.source.write_labelled(path, self.labels)

    def to_json(self, *, rows: bool = True) -> dict[str, Any]:
        """What ``--json`` prints. With ``rows=False``, without the lists of a value a row."""
        if self.described:
            clusters = [cluster.to_json() for cluster in self.clusters]
        else:
            pairs = zip(self.sizes.items(), self.details["stability"], strict=True)
            clusters = [{"label": c, "size": n, "stability": s} for (c, n), s in pairs]
        document = {
            "algorithm": self.algorithm,
            "k": self.k,
            **self.data.to_json(),
            "clusters": clusters,
            "scores": {name: plain_score(value) for name, value in self.scores.items()},
            "unassigned": self.unassigned,
            "outliers": [
                {"row": int(cell.row), "column": cell.column, "value": float(cell.value)}
                for cell in self.outliers
            ],
            "notes": list(self.notes),
        }
        if self.described:
            document["importance"] = self.importance
        if self.shows_nesting:
            document |= {"verdict": self.verdict, "nesting": self.nesting.to_json()}
        if self.k_choice is not None:
            curve = {str(k): plain_score(float(value)) for k, value in self.k_choice.curve.items()}
            document["k_choice"] = plain_items(asdict(self.k_choice) | {"curve": curve})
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
