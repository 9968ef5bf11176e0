"""What a clustering found. Everything beyond the labels is worked out on first use."""

import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import partita
from partita import contract, events
from partita.checks import whole
from partita.engines.codebook import by_size, renumbered
from partita.engines.predictor import Predictor
from partita.engines.sizes import sizes_of
from partita.errors import InputError, warn
from partita.pipeline.examples import example_rows
from partita.pipeline.input import Input
from partita.pipeline.model import Model, by_means, rules_of
from partita.pipeline.names import renamed
from partita.pipeline.scoring import criterion_scores, truth_scores
from partita.pipeline.shares import Sizes
from partita.pipeline.stability import MOST_CLUSTERS, Refit, stability
from partita.plain import plain_items, plain_score
from partita.table import Dataset, OutlyingCell, outlying_cells
from partita.table.columns import placed
from partita.table.outliers import Outliers, find_outliers
from partita.table.write.added import Added
from partita.table.write.output import write_rows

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
    #: The label as text, unless it was given a name.
    name: str
    #: Its rows, or the sum of their weights; and that as a share of all.
    size: float
    share: float
    rows: int
    rule: "Rule"
    #: As in ``Description``; both are 1 where the rule is the cluster.
    precision: float
    coverage: float
    #: Short phrases on what else sets the cluster apart.
    typical: tuple[str, ...]
    #: Each column's mean or most frequent category, in the table's own units.
    center: "Center"
    _result: "Result" = field(repr=False, compare=False)
    _code: int = field(repr=False, compare=False)

    @property
    def stability(self) -> float | None:
        """From 0 to 1, how well it returns when the rows are resampled and clustered again."""
        return self._result.stability[self._code]

    @property
    def examples(self) -> list[str | int]:
        """Typical rows, or all of a few, by the table's identifier or else by index."""
        return self._result.examples[self._code]

    def to_json(self) -> dict[str, Any]:
        rule = {"rule": str(self.rule), "sql": self.rule.sql, "complexes": self.rule.complexes}
        own = {name: value for name, value in vars(self).items() if name[0] != "_"}
        more = {"stability": self.stability, "examples": self.examples}
        return own | rule | {"typical": list(self.typical)} | more


class Result:
    """Labels, and what they mean.

    Attributes
    ----------
    labels : int32 array
        The cluster of each row, in the input's order; -1 for a row in no cluster.
    k : int
        The number of clusters.
    sizes : dict
        The number of rows for each label, or the sum of their weights.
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
        refit: Refit | None = None,
    ) -> None:
        self.data, self.labels, self.arguments = data, labels, arguments
        self._predictor = predictor or Predictor(arguments["algorithm"])
        #: What defines the clusters, which under "auto" is the mixture or the rules.
        self.algorithm = self._predictor.name
        self.estimator, self.k_choice, self._refit = self._predictor.estimator, k_choice, refit
        #: False where the columns are labellings that were merged, and so describe nothing.
        self.described = described
        self._root: Result | None = origin[0] if origin else None
        self._level: Level | None = origin[1] if origin else None
        #: The estimator, if what it says of its own clusters holds for these.
        self._own = None if origin or self._has_moved_borders else self.estimator
        self._notes = notes
        self._table_labels = labels if table_labels is None else table_labels
        self._sizes = Sizes.of(labels, data.weights, data.roles.weight)
        self.sizes, self.unassigned = self._sizes.by_label, self._sizes.rows[-1]
        self.k = len(self.sizes)
        self._names = {label: names[label] for label in self.sizes} if names else {}

    @property
    def _has_moved_borders(self) -> bool:
        return bool(self._predictor.codebook and self._predictor.codebook.offsets is not None)

    @cached_property
    def shares(self) -> dict[int, float]:
        """For each label, its part of the rows or of their weight."""
        return {label: share for label, share in self._sizes.shares(True).items() if label >= 0}

    @cached_property
    def row_counts(self) -> dict[int, int]:
        return {label: self._sizes.rows[label] for label in self.sizes}

    @property
    def names(self) -> list[str]:
        return list(map(self.name, self.sizes))

    @names.setter
    def names(self, names: Sequence[str]) -> None:
        self.rename(names)

    @property
    def is_named(self) -> bool:
        return bool(self._names)

    def rename(self, names: Sequence[str] | Mapping[Any, str]) -> Self:
        """Name each cluster, or some by label or by their old name. Returns this same result."""
        self._names = renamed(dict(zip(self.sizes, self.names, strict=True)), names)
        for name in "clusters", "model", "profile":
            vars(self).pop(name, None)
        return self

    def name(self, label: int) -> str:
        return self._names.get(label, str(label))

    @property
    def notes(self) -> tuple[str, ...]:
        blank = 0 if self.table.blank is None else int(self.table.blank.sum())
        rows = (
            "Some rows have"
            if self.data.streamed
            else f"{blank:,} row{'s have' if blank > 1 else ' has'}"
        )
        told = [f"{rows} every used cell missing, and so the label -1."] * bool(blank)
        told += [
            "Borders were moved to give each cluster the least size."
        ] * self._has_moved_borders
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
        return self._positions(self._table_labels)

    def _positions(self, labels: np.ndarray) -> np.ndarray:
        present = list(self.sizes)
        if present == list(range(self.k)):
            return labels
        positions = np.full(max(present, default=0) + 2, -1, np.int32)
        positions[present] = np.arange(self.k)
        return positions[labels]

    @cached_property
    def rules(self) -> Sequence["Rule"]:
        """One rule for each cluster. One that only describes has a precision and a coverage."""
        if self.rule_based:
            return [self.estimator.rules_[label] for label in self.sizes]
        from partita.concepts import Description, describe

        events.progress("describing the clusters", 0)
        if not self.table.describing:
            return [Description(((),), share, 1.0) for share in self.shares.values()]
        table = self.table.without_vectors("a vector")
        # Groups made elsewhere may well be long lists of names.
        found = describe(table, self.codes, *[] if self.estimator else [64])
        return found + [Description((), 0.0, 0.0)] * (self.k - len(found))

    @cached_property
    def statistics(self) -> "Profile":
        """Each column in each cluster."""
        from partita.profile import Profile

        profile = Profile(self.table, self.codes, self.k, [c.name for c in self.data.leading])
        if self.data.streamed:
            events.progress("profiling the clusters", 0)
            profile.count(self._blocks())
        return profile

    def _blocks(self) -> Iterator[tuple[Dataset, np.ndarray]]:
        """Every row with its weight, and the position of its cluster."""
        weights = self.data.weights
        for rows, block in placed(self.data.blocks()):
            block = block if weights is None else replace(block, weights=weights[rows])
            yield block, self._positions(self.labels[rows])

    @cached_property
    def profile(self) -> list[dict[str, Any]]:
        """Each column overall and in each cluster, as under "profile" in the JSON."""
        from partita.profile import entries

        return entries(self.statistics, list(self.sizes))

    @cached_property
    def stability(self) -> list[float | None]:
        """For each cluster, its mean Jaccard index under resampling; None if it is not known."""
        if not self.described:
            return list(self.details["stability"])
        refit = (self._root or self)._refit
        if refit is None or not 0 < self.k <= MOST_CLUSTERS:
            return [None] * self.k
        refit = refit if self._root is None else replace(refit, level=self.k)
        return stability(self.table, self.codes, refit, self.arguments["seed"])

    @cached_property
    def is_one_cloud(self) -> bool:
        """Whether the clusters only divide rows that have no groups, whoever chose k."""
        from partita.engines.mixture.groups import APART
        from partita.pipeline.cloud import divide_one_cloud

        if (choice := (self._root or self).k_choice) is not None:
            return not choice.structured
        if self.estimator is None or not self.described or self.verdict == APART:
            return False
        return divide_one_cloud(self.data, self.codes, self.k)

    @cached_property
    def slices(self) -> list[bool]:
        """For each cluster, whether it is only a part of a cloud, however stable."""
        from partita.engines.mixture.groups import FAR, FAR_SHARE

        has_far_groups = (self._root or self).verdict == FAR
        return [
            self.is_one_cloud or (has_far_groups and s >= FAR_SHARE) for s in self.shares.values()
        ]

    @cached_property
    def example_rows(self) -> list[np.ndarray]:
        """For each cluster, the indices of the rows behind ``examples``, the most typical first."""
        return example_rows(self.data, self.labels, self.row_counts) if self.k else []

    @cached_property
    def row_names(self) -> dict[int, str]:
        """What the table's identifier calls the examples and the outliers."""
        rows = [row for own in self.example_rows for row in own.tolist()]
        return self.data.row_names([*rows, *(cell.row for cell in self.outliers)])

    @cached_property
    def examples(self) -> list[list[str | int]]:
        return [[self.row_names.get(r, r) for r in rows.tolist()] for rows in self.example_rows]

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
        clusters = []
        for code, (label, fit) in enumerate(zip(self.sizes, fits, strict=True)):
            size = self.sizes[label], self.shares[label], self.row_counts[label]
            rule = fit.rule, fit.precision, fit.coverage
            about = tuple(map(str, typical[code])), self.centers[code]
            clusters.append(Cluster(label, self.name(label), *size, *rule, *about, self, code))
        return clusters

    @cached_property
    def importance(self) -> dict[str, float]:
        """From 0 to 1, how well each describing column tells the clusters apart; best first."""
        used = (each for each in self.statistics.columns if not each.is_leading)
        found = {each.column.name: each.importance for each in used}
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    @cached_property
    def _hierarchy(self) -> "Hierarchy":
        from partita.engines.mixture.hierarchy import hierarchy_of

        return hierarchy_of(
            *self.table.counted(self._table_labels),
            self.arguments.get("seed", 0),
            self.data.by_cosine,
        )

    @cached_property
    def nesting(self) -> "Node":
        """The clusters within broader kinds, and any finer groups within them."""
        from partita.pipeline.nesting import nesting

        events.progress("nesting the clusters", 0)
        return nesting(self._hierarchy, self.shares)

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
        labels = np.empty_like(self.labels)
        for rows, block in placed(self.data.blocks()):
            labels[rows] = level.labels(self.labels[rows], block, threads)
        order = by_size(sizes_of(labels, self.data.weights, len(level.numbers)))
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
        return scores | truth_scores(self.data, self.labels)

    @cached_property
    def all_outliers(self) -> Outliers:
        return find_outliers(self.table)

    @property
    def outliers(self) -> list[OutlyingCell]:
        """Cells far from all others in their column, as a mistyped one is. Rows count from 0."""
        return self.all_outliers.cells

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
        return None if self.data.streamed else self._confidence()

    @cached_property
    def scored_confidence(self) -> np.ndarray | None:
        """That of the rows in clusters; where it has to be worked out, of the scored rows alone."""
        if not self._has_probabilities:
            return None if self.confidence is None else self.confidence[self.labels >= 0]
        rows = self.data.scored[0][self.codes[self.data.scored[0]] >= 0]
        return self.model.confidence(self.table.drawn(rows), self._table_labels[rows])

    @property
    def _has_probabilities(self) -> bool:
        gives = isinstance(self.estimator, contract.PredictsProbabilities)
        has_own = isinstance(self._own, contract.HasConfidence) and not self.data.streamed
        return gives and not (has_own or self._predictor.codebook)

    def _confidence(self) -> np.ndarray | None:
        values, blank = np.empty(0), self.table.blank
        if isinstance(self._own, contract.HasConfidence) and not self.data.streamed:
            values = np.asarray(self._own.confidence_)
            if self.table.weights is not None:
                values = self._per_weighted_row(values)
            elif blank is not None and values.shape == (len(blank) - blank.sum(),):
                values = self.table.spread(values, 0)
        elif self._has_probabilities:
            blocks = placed(self.data.blocks())
            values = np.concatenate([self.model.confidence(b, self.labels[at]) for at, b in blocks])
        return values if values.shape == self.labels.shape and values.dtype.kind == "f" else None

    def _per_weighted_row(self, values: np.ndarray) -> np.ndarray:
        """From a value for each copy that was fitted, if every row had one."""
        copies, spread = self.table.copies, np.full(len(self.table), np.nan)
        if values.shape == copies.shape and self.arguments.get("min_size") is None:
            spread[copies] = values
        return np.empty(0) if np.isnan(spread).any() else spread

    def _model(self, needed: type) -> Model:
        """With the estimator if that has what is needed, and else with the cluster means."""
        predictor = self._predictor
        if predictor.codebook is None and not isinstance(self.estimator, needed):
            predictor = by_means(predictor, self.table, (self._root or self)._table_labels)
        encoder, layout = self.table.encoder if predictor.takes_matrix else None, self.table.layout
        if encoder is None and isinstance(self.estimator, contract.HasLayout):
            listed = [column.name for column in self.estimator.layout_.columns if column.listed]
            for division in self._level.divisions if self._level else ():
                listed += division.model.names
            layout = layout.listing(listed)
        parts = layout, predictor, encoder, self.data.n_threads, self._level
        return Model(self.algorithm, self.k, *parts, names=self._names, sizes=self._sizes)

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
        """One CASE expression that gives each row of a database table its label, or its name."""
        return self.model.sql(dialect)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for ``partita.load`` and ``partita predict``."""
        self.data.check_output(path)
        model = self._model(contract.Saves)
        model.save(path)
        if model.estimator is None and not self._has_moved_borders:
            labels = model.labels(model.dataset(self.table))
            share = int(1000 * np.mean(labels == self._table_labels)) / 1000
            warn(
                f"{self.algorithm!r} has no state to save: the model labels by nearest cluster "
                f"mean, which agrees with the fit on {share:.1%} of the rows"
            )

    def write(self, path: str | os.PathLike[str], *, confidence: bool = False) -> None:
        """Write the input's rows, in order, with their cluster and if asked its confidence.

        A workbook also gets a summary and the profile.
        """
        self.data.check_output(path)
        sure = (
            (self._confidence() if self.data.streamed else self.confidence) if confidence else None
        )
        if confidence and sure is None:
            hint = "; -a mixture has one" * (self.algorithm != "mixture")
            these = " of a weighted or streamed table" * isinstance(
                self._own, contract.HasConfidence
            )
            raise InputError(f"{self.algorithm} gives no confidence for each row{these}{hint}")
        added = Added(self.labels, self._names, sure)
        write_rows(
            self.data.source, path, added, self.data.layout, lambda: partita.report.sheets(self)
        )

    def to_json(self, *, rows: bool = True) -> dict[str, Any]:
        """What ``--json`` prints. With ``rows=False``, without the lists of a value a row."""
        if self.described:
            clusters = [cluster.to_json() for cluster in self.clusters]
        else:
            pairs = zip(self.sizes.items(), self.stability, strict=True)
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
                | ({"name": self.row_names[cell.row]} if cell.row in self.row_names else {})
                for cell in self.outliers
            ],
            "outlying_rows": self.all_outliers.n_rows,
            "notes": list(self.notes),
        }
        if self.described:
            document |= {"importance": self.importance, "profile": self.profile}
            document |= {"identifier": self.data.identifier, "weight": self.data.roles.weight}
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
        return Added(self.labels, confidence=self.confidence).to_json()

    def __repr__(self) -> str:
        return f"Result(algorithm={self.algorithm!r}, k={self.k}, rows={len(self.labels)})"

    # Python and notebooks look for views on the object itself, hence through the public package.

    def __str__(self) -> str:
        return partita.report.text(self)

    def _repr_html_(self) -> str:
        return partita.report.notebook(self)
