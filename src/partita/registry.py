"""Every algorithm and criterion by name, built in or from a plugin.

Plugins are found on first use, each on its own: one that fails is recorded in ``failures()`` and
takes nothing else with it. What a plugin registers as ``"module:name"`` is imported only when it
is asked for.
"""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from partita.contract import Clusterer
from partita.errors import InputError, PluginError, unknown

if TYPE_CHECKING:
    import numpy as np

BUILT_IN = "partita"
DEFAULT_ALGORITHM = "auto"
MAX_LABEL = 10_000_000
#: What the pipeline offers every algorithm; one whose constructor lacks them does without.
SHARED_PARAMETERS = ("n_clusters", "random_state", "n_threads", "scale")


@dataclass(frozen=True)
class Entry:
    """Something registered, and who registered it."""

    what: ClassVar[str]
    name: str
    target: Any
    #: The distribution or file that it came from.
    source: str

    @cached_property
    def loaded(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        module, _, attribute = self.target.partition(":")
        try:
            return getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:
            raise self.fault(f"cannot be imported: {_explain(error)}") from error

    def fault(self, problem: str) -> PluginError:
        return PluginError(f"{self.what} {self.name!r} of plugin {self.source!r} {problem}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Within the block, an unexpected error of third-party code names its plugin."""
        try:
            yield
        except (InputError, PluginError):
            raise
        except (Exception, SystemExit) as error:
            if self.source == BUILT_IN:
                raise
            raise self.fault(f"raised {_explain(error)}") from error


E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Algorithm(Entry):
    what = "algorithm"

    @property
    def takes(self) -> str:
        """What ``fit`` is handed: the numeric "matrix" or the typed "table"."""
        takes = getattr(self.loaded, "takes", "matrix")
        if takes not in ("matrix", "table"):
            raise self.fault(f"has takes = {takes!r}, which must be 'matrix' or 'table'")
        return takes

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The constructor's parameters and their defaults (``inspect.Parameter.empty``: none)."""
        with self.blamed():
            parameters = inspect.signature(self.loaded).parameters.values()
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        return {each.name: each.default for each in parameters if each.kind in named}

    def build(self, **params: Any) -> Any:
        for name in params:
            if name not in self.parameters and name not in SHARED_PARAMETERS:
                raise unknown(f"{self.name} parameter", name, self.parameters)
        with self.blamed():
            return self.loaded(**{name: params[name] for name in params if name in self.parameters})

    def checked_labels(self, labels: Any, n_rows: int) -> "np.ndarray":
        """What the algorithm gave as the labels of ``n_rows`` rows, as int32."""
        import numpy as np

        if labels is None:
            raise self.fault("gave no labels")
        with self.blamed():
            labels = np.asarray(labels)
        if labels.shape != (n_rows,):
            got = f"{len(labels)} labels" if labels.ndim == 1 else f"labels of shape {labels.shape}"
            raise self.fault(f"gave {got} for {n_rows} rows")
        whole = labels.dtype.kind in "iub" or (
            labels.dtype.kind == "f" and np.array_equal(labels, np.floor(labels))
        )
        if not whole or (n_rows and (labels.min() < -1 or labels.max() >= MAX_LABEL)):
            raise self.fault(f"gave labels that are not whole numbers from -1 to {MAX_LABEL - 1:,}")
        return labels.astype(np.int32, copy=False)

    def fit(self, estimator: Any, data: Any, **given: Any) -> "np.ndarray":
        """Fit an estimator of this algorithm and return its labels, checked."""
        with self.blamed():
            estimator.fit(data, **given)
        labels = estimator.labels_ if isinstance(estimator, Clusterer) else None
        return self.checked_labels(labels, len(data))


@dataclass(frozen=True)
class Criterion(Entry):
    what = "criterion"
    #: "partition": ``function(X, labels)`` is one number. "rules": one for each candidate.
    judges: str = "partition"
    higher_is_better: bool = True

    def function(self, *args: Any, **kwargs: Any) -> Any:
        with self.blamed():
            return self.loaded(*args, **kwargs)


@dataclass(frozen=True)
class Failure:
    """A plugin, or one name in it, that could not be registered."""

    source: str
    problem: str

    def __str__(self) -> str:
        return f"plugin {self.source!r} {self.problem}"


@dataclass
class _Registry:
    algorithms: dict[str, Algorithm] = field(default_factory=dict)
    criteria: dict[str, Criterion] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)

    def add(self, source: str, load: Callable[[], object]) -> None:
        try:
            entries = _entries(load(), source)
        except (Exception, SystemExit) as error:
            self.failures.append(Failure(source, f"failed to load: {_explain(error)}"))
            return
        for entry in entries:
            known: dict[str, Any] = self.criteria if entry.what == "criterion" else self.algorithms
            if (first := known.setdefault(entry.name, entry)) is not entry:
                problem = f"reuses the {entry.what} name {entry.name!r} of {first.source!r}"
                self.failures.append(Failure(source, problem))


def _entries(plugin: object, source: str) -> list[Entry]:
    """All that one plugin registers. A manager of its own keeps its faults from the others."""
    import pluggy

    from partita import hookspecs

    entries: list[Entry] = []

    def register_algorithm(name: str, cls: Any) -> None:
        entries.append(Algorithm(name, cls, source))

    def register_criterion(
        name: str, function: Any, *, judges: str, higher_is_better: bool
    ) -> None:
        if judges not in ("partition", "rules"):
            raise ValueError(f"judges must be 'partition' or 'rules', not {judges!r}")
        entries.append(Criterion(name, function, source, judges, bool(higher_is_better)))

    manager = pluggy.PluginManager("partita")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin, name=source)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise ValueError("it has no function marked with @partita.hookimpl")
    manager.hook.partita_algorithms(register=register_algorithm)
    manager.hook.partita_criteria(register=register_criterion)
    for entry in entries:
        if not (isinstance(entry.name, str) and entry.name):
            raise TypeError(f"a name must be text, not {entry.name!r}")
        if not (isinstance(entry.target, str) or callable(entry.target)):
            raise TypeError(f"{entry.what} {entry.name!r} cannot be called")
    return entries


def _explain(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")


_lock = threading.RLock()
_state: _Registry | None = None


def _registry() -> _Registry:
    global _state
    with _lock:
        if _state is None:
            from importlib.metadata import entry_points

            # Set first: a plugin may consult the registry as it is imported.
            _state = _Registry()
            points = [
                (point.dist.name if point.dist else point.name, point)
                for point in entry_points(group="partita")
            ]
            # The built-ins come first, so that no plugin can take one of their names.
            for source, point in sorted(points, key=lambda pair: (pair[0] != BUILT_IN, pair[0])):
                _state.add(source, point.load)
        return _state


def _import_file(path: Path) -> object:
    from importlib.machinery import SourceFileLoader
    from importlib.util import module_from_spec, spec_from_loader

    loader = SourceFileLoader(f"partita_plugin_{len(_registry().files)}", str(path))
    spec = spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file and register what its hooks offer. Its faults go to ``failures()``."""
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(f"plugin file {os.fspath(path)!r} does not exist")
    with _lock:
        registry = _registry()
        if file not in registry.files:
            registry.files.add(file)
            registry.add(file.name, partial(_import_file, file))


@contextmanager
def isolated() -> Iterator[None]:
    """Forget, at the end of the block, the plugins that were added within it."""
    global _state
    before = _registry()
    _state = _Registry(*(part.copy() for part in vars(before).values()))
    try:
        yield
    finally:
        _state = before


def failures() -> list[Failure]:
    return list(_registry().failures)


def algorithms() -> dict[str, Algorithm]:
    """Every algorithm by name, none of them imported yet."""
    return dict(_registry().algorithms)


def criteria(judges: str | None = None) -> dict[str, Criterion]:
    """Every criterion by name, or only those that judge a "partition" or "rules"."""
    found = _registry().criteria
    return {name: each for name, each in found.items() if judges in (None, each.judges)}


def _find(kind: type[E], wanted: Any, known: dict[str, E]) -> E:
    """The entry with this name, or for this class or function, which need not be registered."""
    if isinstance(wanted, str) and wanted in known:
        return known[wanted]
    if not callable(wanted):
        # A plugin that failed may be why the name is unknown, so the error tells of it.
        raise InputError("; ".join(map(str, [unknown(kind.what, wanted, known), *failures()])))
    name = getattr(wanted, "__name__", type(wanted).__name__)
    for each in known.values():
        if each.target is wanted or (f"{each.target}".endswith(name) and each.loaded is wanted):
            return each
    return kind(name, wanted, wanted.__module__)


def entry(algorithm: Any) -> Algorithm:
    """An algorithm by its name or its class."""
    return _find(Algorithm, algorithm, _registry().algorithms)


def criterion(wanted: Any) -> Criterion:
    """A criterion by its name or its function. Unless it is registered, higher is better."""
    return _find(Criterion, wanted, _registry().criteria)
