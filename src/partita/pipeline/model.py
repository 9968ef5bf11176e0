"""A fitted model, which labels new rows, and the JSON file that holds one."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from partita import __version__, events, registry
from partita.errors import InputError, PluginError
from partita.pipeline.outputs import warn
from partita.pipeline.predictors import ByEstimator, ByNearestMean, rules_of
from partita.table import Encoder, Layout, Source, Table, atomic_write, open_source

FORMAT = "partita-model"
VERSION = 1
MAX_BYTES = 1 << 30


@dataclass(frozen=True, repr=False)
class Model:
    """How the columns were read and how rows get their labels. It holds none of the rows."""

    algorithm: str
    k: int
    layout: Layout
    predictor: ByEstimator | ByNearestMean

    def __repr__(self) -> str:
        return f"Model(algorithm={self.algorithm!r}, k={self.k})"

    @property
    def estimator(self) -> Any:
        """The fitted estimator; None where rows go to the nearest cluster mean."""
        return getattr(self.predictor, "estimator", None)

    @property
    def rules(self) -> Any:
        """The rules that are the clusters; None unless the algorithm is rule-based."""
        return rules_of(self.estimator)

    def predict(self, table: Any, **options: Any) -> np.ndarray:
        """The cluster of each row of a file, frame or array, or -1 for a row in none.

        Columns are matched by name. ``options`` are those of the reader, such as ``encoding``.
        """
        return self.label(open_source(table, **options))

    def label(self, source: Source) -> np.ndarray:
        """``predict`` for a source that is open already."""
        if self.estimator is None:
            warn(f"this model of {self.algorithm!r} labels each row by the nearest cluster mean")
        blocks = source.blocks(self.layout) if source.is_large else [source.read(self.layout)]
        parts, notes = [], dict[str, None]()
        for block in counted(blocks, None):
            parts.append(self.predictor(block))
            notes |= dict.fromkeys(block.notes)
        for note in notes:
            warn(note)
        labels = np.concatenate(parts)
        if outside := int((labels < 0).sum()):
            why = "no cluster takes" if self.rules is None else "no rule covers"
            warn(f"{why} {outside:,} of the {len(labels):,} rows; their label is -1")
        return labels

    def save(self, path: str | os.PathLike[str]) -> None:
        encoder = self.predictor.encoder
        document = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            "algorithm": self.algorithm,
            "k": self.k,
            "layout": self.layout.to_json(),
            "encoder": encoder and encoder.to_json(),
            **self.predictor.to_json(),
        }
        # One line for each part: easy to look into, without a line for every number.
        lines = (f' "{key}": {json.dumps(part, allow_nan=False)}' for key, part in document.items())
        content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
        with atomic_write(path) as file:
            file.write(content)


def counted(blocks: Iterable[Table], total: int | None) -> Iterator[Table]:
    """The same blocks, with progress reported as they are labelled."""
    done = 0
    for block in blocks:
        events.progress("labelling rows", done, total)
        yield block
        done += len(block)


def load(path: str | os.PathLike[str], *, n_threads: int | None = None) -> Model:
    """Read a model file. It is checked in full, and nothing in it is run."""
    name = os.fspath(path)
    document = _read(name)
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} is a model of format version {version}, and this partita reads up to "
            f"version {VERSION}; upgrade partita"
        )
    algorithm = document.get("algorithm")
    if (
        isinstance(algorithm, str)
        and "state" in document
        and algorithm not in registry.algorithms()
    ):
        raise InputError(
            f"{name} needs the algorithm {algorithm!r}; install its plugin or load it with --plugin"
        )
    try:
        return _from_json(document, n_threads)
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
        document = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:100]:
            raise InputError(f"{name} is a truncated or damaged model file: {error}") from error
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a partita model file, such as --model writes")
    return document


def _refuse_constant(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a number")


def _from_json(document: dict[str, Any], n_threads: int | None) -> Model:
    version, algorithm, k = (document.get(key) for key in ("version", "algorithm", "k"))
    if type(version) is not int or version < 1:
        raise InputError("it has no format version")
    if not isinstance(algorithm, str) or type(k) is not int or k < 0:
        raise InputError("it must name its algorithm and its number of clusters")
    layout = Layout.from_json(document.get("layout"))
    if not layout.used:
        raise InputError("it uses no column")
    encoder = None if document.get("encoder") is None else Encoder.from_json(document["encoder"])
    predictor: ByEstimator | ByNearestMean
    if "means" in document:
        predictor = ByNearestMean.from_json(document["means"], encoder, n_threads)
    else:
        predictor = ByEstimator.from_json(algorithm, document, encoder, n_threads)
    # Each part has checked itself. Labelling one row checks that they belong together.
    predictor(_one_row(layout))
    return Model(algorithm, k, layout, predictor)


def _one_row(layout: Layout) -> Table:
    columns = (
        replace(c, values=np.array([-(c.kind == "category" and not c.categories)], c.values.dtype))
        for c in layout.columns
    )
    return Table(tuple(columns), 1)
