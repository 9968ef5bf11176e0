"""What an algorithm may offer. The built-in ones use nothing that is not here.

Only ``Clusterer`` is required. partita asks a fitted estimator for each of the others, so a class
needs no base: it has the members or it does not. ``data`` is a float matrix, or a ``Dataset`` if
the class sets ``takes = "table"``.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np


class Trial(NamedTuple):
    """One candidate for the number of clusters."""

    k: int
    labels: "np.ndarray"
    #: The value of the estimator's ``own_criterion``, if it has one.
    score: float | None = None


@dataclass(frozen=True)
class KChoice:
    """The k chosen, and the evidence."""

    k: int
    criterion: str
    #: The values that were compared, by k. Infinite where every cluster holds only equal rows.
    curve: dict[int, float]
    runner_up: int | None
    #: False if the rows are one cloud, which the clusters only divide.
    structured: bool
    higher_is_better: bool = True
    #: The share by which the curve is made worse for each cluster from the sixth to the tenth.
    penalty: float = 0.0


@runtime_checkable
class Clusterer(Protocol):
    #: After ``fit``, a whole number for each row: its cluster from 0, or -1 for none.
    labels_: Any

    def fit(self, data: Any) -> object: ...


@runtime_checkable
class Predicts(Protocol):
    def predict(self, data: Any) -> Any:
        """The labels of new rows."""


@runtime_checkable
class PredictsProbabilities(Protocol):
    def predict_proba(self, data: Any) -> Any:
        """Rows x clusters: the chance that each row belongs to each."""


@runtime_checkable
class Saves(Predicts, Protocol):
    def get_state(self) -> dict[str, Any]:
        """JSON values or arrays, with finite numbers, that do not grow with the rows."""

    def set_state(self, state: dict[str, Any]) -> object:
        """Restore a fit from what a file holds. Raises ``InputError`` if that is damaged."""


@runtime_checkable
class Sweeps(Protocol):
    def sweep(self, data: Any, ks: range) -> Iterable[Trial | tuple[int, Any]]:
        """A trial for each k in turn, so that choosing k can reuse work between them."""


@runtime_checkable
class ScoresItself(Protocol):
    #: The name of a method, such as "bic", that takes ``data`` and scores the fit. Lower is better.
    own_criterion: str


@runtime_checkable
class PrefersFewClusters(Protocol):
    #: If true, each cluster from the sixth to the tenth must improve the criterion by 5 %.
    prefers_few_clusters: bool


@runtime_checkable
class ChoosesK(Protocol):
    #: Set by a class that has the parameter ``max_clusters``, and so handles "auto" itself.
    k_choice_: KChoice | None


@runtime_checkable
class Refines(Protocol):
    def refine(self, blocks: Callable[[], Iterable[Any]]) -> object:
        """Improve a fit on a sample. Each call of ``blocks`` yields all the rows afresh."""


@runtime_checkable
class Renumbers(Protocol):
    def renumber(self, order: "np.ndarray") -> None:
        """Give cluster ``order[i]`` the label i. A file may rank them otherwise than its sample."""


@runtime_checkable
class Enlarges(Protocol):
    def enlarge(self, data: Any, least: float) -> object:
        """Move the borders until each cluster has so many of a ``Dataset``'s rows, by weight."""


@runtime_checkable
class Delegates(Protocol):
    #: The fitted estimator that this one settled on, which takes its place from then on.
    chosen_: Any


@runtime_checkable
class HasLayout(Protocol):
    #: The columns as the fit read them. Those that are not ``listed`` stay so in a model file.
    layout_: Any


@runtime_checkable
class HasVerdict(Protocol):
    #: A sentence on whether the clusters are real, and why.
    verdict_: str


@runtime_checkable
class ComparesDirections(Protocol):
    #: If true, numbers are not standardised by default, and scores use the cosine.
    compares_directions: bool


@runtime_checkable
class TakesVectors(Protocol):
    #: If true of a class that takes the table, vector columns are not left out of it.
    takes_vectors: bool


@runtime_checkable
class TakesCompact(Protocol):
    #: If true of a class that takes the matrix, a vector of float16 or bytes is not widened for it.
    takes_compact: bool


@runtime_checkable
class HasRules(Protocol):
    #: A ``partita.concepts.RuleSet`` whose rules are the clusters.
    rules_: Sequence[Any]


@runtime_checkable
class HasScores(Protocol):
    #: Numbers by name, which join the result's scores.
    scores_: Mapping[str, float]


@runtime_checkable
class HasConfidence(Protocol):
    #: For each row, how firmly it sits in its cluster, from 0 to 1.
    confidence_: "np.ndarray"


@runtime_checkable
class HasDetails(Protocol):
    def details(self) -> Mapping[str, Any]:
        """JSON values that are particular to the method."""
