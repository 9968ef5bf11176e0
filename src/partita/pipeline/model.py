"""A fitted model, which labels new rows, and the JSON file that holds one."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

import partita
from partita import __version__, events, registry
from partita.checks import parsed
from partita.contract import HasRules
from partita.engines.codebook import Codebook
from partita.engines.predictor import Predictor
from partita.errors import InputError, PluginError, warn
from partita.pipeline.names import renamed
from partita.pipeline.shares import Share, Sizes, compared
from partita.table import Dataset, Drift, Encoder, Layout, Source, Table, atomic_write, open_source
from partita.table.columns import placed
from partita.table.write.added import Added
from partita.table.write.output import write_rows

if TYPE_CHECKING:
    from partita.engines.mixture.hierarchy import Level

FORMAT = "partita-model"
VERSION = 2
MAX_BYTES = 1 << 30


@dataclass(frozen=True, repr=False)
class Model:
    """How the columns were read and how rows get their labels. It holds none of the rows."""

    algorithm: str
    k: int
    layout: Layout
    predictor: Predictor
    #: None for an algorithm that takes the table.
    encoder: Encoder | None
    n_threads: int | None = None
    #: What turns the predictor's labels into broader or finer ones.
    level: "Level | None" = None
    #: Whether a row with no cell at all gets a cluster, as in format version 1.
    labels_blank_rows: bool = False
    #: What each label is called, if the clusters have names.
    names: Mapping[int, str] = field(default_factory=dict)
    #: Those of the fit.
    sizes: Sizes | None = None

    def __repr__(self) -> str:
        return f"Model(algorithm={self.algorithm!r}, k={self.k})"

    @property
    def estimator(self) -> Any:
        """The fitted estimator; None where rows go to the nearest cluster mean."""
        return None if self.predictor.codebook else self.predictor.estimator

    @property
    def rules(self) -> Any:
        """The rules that are the clusters; None unless the algorithm is rule-based."""
        return None if self.level else self.own_rules

    @property
    def own_rules(self) -> Any:
        """Those of the estimator, before any change of level."""
        return rules_of(self.estimator)

    def predict(self, table: Any, **options: Any) -> np.ndarray:
        """The cluster of each row of a file, frame or array, or -1 for a row in none.

        Columns are matched by name. ``options`` are those of the reader, such as ``encoding``.
        """
        return self.label(table, **options).labels

    def renamed(self, names: Sequence[str] | Mapping[Any, str]) -> "Model":
        """With a name for each cluster, or with some by label or by their old name."""
        labels = self.sizes.by_label if self.sizes else range(self.k)
        return replace(self, names=renamed({c: self.names.get(c, str(c)) for c in labels}, names))

    def predict_proba(self, table: Any, **options: Any) -> np.ndarray:
        """Rows x clusters: the chance that each row belongs to each, if the algorithm says."""
        blocks = self._blocks(self._source(table, options), Drift(self.layout))
        return np.concatenate([self.probabilities(block) for block in blocks])

    def probabilities(self, data: Dataset) -> np.ndarray:
        chances = self.predictor.probabilities(data)
        return self.level.probabilities(chances, data, self.n_threads) if self.level else chances

    def confidence(self, data: Dataset, labels: np.ndarray) -> np.ndarray:
        """The chance that each row belongs to the cluster that it was given; 0 if to none."""
        chances = self.probabilities(data)
        return np.where(labels < 0, 0, chances[np.arange(len(labels)), labels % chances.shape[1]])

    def labels(self, data: Dataset) -> np.ndarray:
        labels = without_blank(self.predictor.labels(data), self._blank(data))
        return self.level.labels(labels, data, self.n_threads) if self.level else labels

    def label(self, table: Any, confidence: bool = False, **options: Any) -> "Prediction":
        """``predict``, with each cluster's share then and now, and if asked the confidence."""
        source = self._source(table, options)
        if (codebook := self.predictor.codebook) and codebook.offsets is None:
            warn(f"this model of {self.algorithm!r} labels each row by the nearest cluster mean")
        parts, chances, weights = list[np.ndarray](), [], []
        drift, rules = Drift(self.layout), self.own_rules
        weight = self.sizes.weight if self.sizes and self.sizes.weight in source.names else None
        for block in self._blocks(source, drift):
            parts.append(self.labels(block))
            drift.explain(parts[-1], self._blank(block), rules.columns if rules else ())
            if confidence:
                chances.append(self.confidence(block, parts[-1]))
            if weight:
                column = block.column(weight)
                weights.append(column.values * (1 if column.kind == "number" else np.nan))
        labels, every = np.concatenate(parts), np.concatenate(weights) if weights else None
        if every is not None and not (np.isfinite(every) & (every >= 0)).all():
            warn(f"column {weight!r} lacks a weight in some rows, so the shares count rows")
            every = None
        shares = compared(self.sizes, Sizes.of(labels, every, weight), self.names)
        sure = np.concatenate(chances) if chances else None
        return Prediction(self, source, labels, shares, None if every is None else weight, sure)

    def sql(self, dialect: str = "standard") -> str:
        """One CASE expression that gives each row of a database table its label."""
        from partita.pipeline.deployment import sql_of

        return sql_of(self, dialect)

    def _source(self, table: Any, options: dict[str, Any]) -> Source:
        """To a model of one vector, a matrix is that column."""
        first, *others = self.layout.used
        is_matrix = isinstance(table, np.ndarray) and table.ndim == 2
        is_column = is_matrix and first.kind == "vector" and not others
        return open_source({first.name: table} if is_column else table, **options)

    def _blank(self, data: Dataset) -> np.ndarray | None:
        return None if self.labels_blank_rows else data.blank_rows(self.layout.used)

    def dataset(self, table: Table) -> Dataset:
        if self.encoder is None:
            return Dataset.of(table, n_threads=self.n_threads)
        return Dataset.encoded(table, self.encoder, self.n_threads)

    def _blocks(self, source: Source, drift: Drift) -> Iterator[Dataset]:
        """After the last one, warns of what is new in them."""
        blocks = source.blocks(self.layout) if source.is_large else [source.read(self.layout)]
        notes: dict[str, None] = {}
        for block in counted(map(self.dataset, map(drift.conformed, blocks)), None):
            notes |= dict.fromkeys(block.notes)
            yield block
        for warning in (*notes, *drift.warnings):
            warn(warning)

    def save(self, path: str | os.PathLike[str]) -> None:
        fitted = self.predictor.to_json()
        if self.estimator is None:
            fitted = {"means": {"centers": fitted.pop("prototypes"), **fitted}}
        document = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            "algorithm": self.algorithm,
            "k": self.k,
            "layout": self.layout.to_json(),
            "encoder": self.encoder and self.encoder.to_json(),
            **fitted,
            **({"names": {str(c): name for c, name in self.names.items()}} if self.names else {}),
            **({"sizes": msgspec.to_builtins(self.sizes)} if self.sizes else {}),
            **({"level": self.level.to_json()} if self.level else {}),
            **({"labels_blank_rows": True} if self.labels_blank_rows else {}),
        }
        # One line for each part: easy to look into, without a line for every number.
        lines = (f' "{key}": {json.dumps(part, allow_nan=False)}' for key, part in document.items())
        content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
        with atomic_write(path) as file:
            file.write(content)


@dataclass(frozen=True)
class Prediction:
    """New rows, labelled."""

    model: Model
    source: Source = field(repr=False)
    labels: np.ndarray
    #: Each cluster's share of the fitted rows and of these, and the column that weighs both.
    shares: list[Share]
    weight: str | None
    confidence: np.ndarray | None

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the rows, in order, with their cluster and any confidence."""
        added = Added(self.labels, self.model.names, self.confidence)
        write_rows(self.source, path, added, self.model.layout, lambda: partita.report.sheets(self))

    def to_json(self) -> dict[str, Any]:
        """Without ``per_row``."""
        about = {"algorithm": self.model.algorithm, "k": self.model.k, "rows": len(self.labels)}
        return about | {"weight": self.weight, "clusters": list(map(asdict, self.shares))}

    @property
    def per_row(self) -> dict[str, np.ndarray]:
        return Added(self.labels, confidence=self.confidence).to_json()

    def __str__(self) -> str:
        return partita.report.text(self)


def without_blank(labels: np.ndarray, blank: np.ndarray | None) -> np.ndarray:
    return labels if blank is None else np.where(blank, np.int32(-1), labels)


def rules_of(estimator: Any) -> Any:
    """The RuleSet of an estimator whose rules are its clusters; else None."""
    if not isinstance(estimator, HasRules):
        return None
    from partita.concepts import RuleSet

    return estimator.rules_ if isinstance(estimator.rules_, RuleSet) else None


def by_means(predictor: Predictor, table: Dataset, labels: np.ndarray) -> Predictor:
    """The predictor with the cluster means standing in for its estimator."""
    if not len(rows := np.flatnonzero(labels >= 0)):
        raise InputError("no row is in a cluster, so there is nothing to label new rows by")
    return replace(predictor, codebook=Codebook.of_means(table.drawn(rows).matrix, labels[rows]))


def counted(blocks: Iterable[Dataset], total: int | None) -> Iterator[Dataset]:
    """The same blocks, with progress reported as they are labelled."""
    for rows, block in placed(blocks):
        events.progress("labelling rows", rows.start, total)
        yield block


class _Saved(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]
    algorithm: str
    k: Annotated[int, msgspec.Meta(ge=0)]
    layout: Any
    encoder: Any = None
    means: dict[str, Any] | None = None
    level: dict[str, Any] | None = None
    labels_blank_rows: bool = False
    names: dict[str, str] = {}
    sizes: Sizes | None = None


def load(
    path: str | os.PathLike[str], *, algorithm: type | None = None, n_threads: int | None = None
) -> Model:
    """Read a model file. It is checked in full, and nothing in it is run.

    ``algorithm`` is the class that was fitted, if no plugin registers it.
    """
    document = _read(name := os.fspath(path))
    version, needed = document.get("version"), document.get("algorithm")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} is a model of format version {version}, and this partita reads up to "
            f"version {VERSION}; upgrade partita"
        )
    if "state" in document and not algorithm and str(needed) not in registry.algorithms():
        raise InputError(
            f"{name} needs the algorithm {needed!r}; install its plugin, load it with --plugin, "
            "or pass its class to partita.load as algorithm="
        )
    try:
        return _from_json(document, algorithm, n_threads)
    except PluginError:
        raise
    # The file is outside input, so whatever trips over its values has found a fault in it.
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(f"{name} is a damaged model file: {error}") from error


def _read(name: str) -> dict[str, Any]:
    try:
        with open(name, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise InputError(f"{name} is not a partita model file: it is over 1 GiB")
            content = file.read()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    try:
        document = msgspec.json.decode(content)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:100]:
            raise InputError(f"{name} is a truncated or damaged model file: {error}") from error
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a partita model file, such as --model writes")
    return document


def _from_json(document: dict[str, Any], given: type | None, n_threads: int | None) -> Model:
    saved = parsed("its heading", document, _Saved)
    layout = Layout.from_json(saved.layout)
    if not layout.used:
        raise InputError("it uses no column")
    encoder = None if saved.encoder is None else Encoder.from_json(saved.encoder)
    if saved.means is not None:
        document = saved.means | {"prototypes": saved.means.get("centers")}
    width = encoder.width if encoder else 0
    predictor = Predictor.from_json(saved.algorithm, document, width, n_threads, given)
    if predictor.takes_matrix != (encoder is not None):
        raise InputError(f"its encoder does not suit the algorithm {saved.algorithm!r}")
    level, blank_rows = None, saved.labels_blank_rows or saved.version == 1
    if saved.level is not None:
        from partita.engines.mixture.hierarchy import Level

        level = Level.from_json(saved.level, Table(layout.columns, 0), width)
    names, sizes = dict(zip(map(int, saved.names), saved.names.values(), strict=True)), saved.sizes
    if sizes and (not sizes.rows or len(sizes.weights or sizes.rows) != len(sizes.rows)):
        raise InputError("its sizes do not have one number for each cluster")
    parts = layout, predictor, encoder, n_threads, level, blank_rows, names, sizes
    model = Model(saved.algorithm, saved.k, *parts)
    # Each part has checked itself. Labelling one row checks that they belong together.
    model.labels(model.dataset(_one_row(layout)))
    return model


def _one_row(layout: Layout) -> Table:
    columns = (
        replace(c, values=np.full((1, *c.values.shape[1:]), cell, c.values.dtype))
        for c in layout.columns
        for cell in [-(c.kind == "category" and not c.categories)]
    )
    return Table(tuple(columns), 1)
