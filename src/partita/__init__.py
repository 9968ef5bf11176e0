"""Fast clustering that says what each cluster is.

Every public name is imported on first use, so ``import partita`` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_EXPORTS = {
    "errors": ["InputError", "NotFittedError", "PartitaWarning", "PluginError"],
    "contract": ["KChoice", "Trial"],
    "events": ["listening"],
    "hookspecs": ["hookimpl"],
    "table": ["Column", "Dataset", "Table", "as_table"],
    "algorithms.base.estimator": ["Estimator"],
    "algorithms.auto": ["AutoClustering"],
    "algorithms.mixture": ["Mixture"],
    "algorithms.kmeans": ["KMeans"],
    "algorithms.cluster2": ["Cluster2"],
    "algorithms.rules": ["RuleClustering"],
    "algorithms.som": ["SOM"],
    "algorithms.esom": ["EvolutionarySOM"],
    "algorithms.rsom": ["RecursiveSOM"],
    "algorithms.consensus": ["Combiner", "Consensus", "combine"],
    "registry": ["load_plugin"],
    "pipeline": ["Comparison", "Model", "Result", "cluster", "compare", "explain", "load"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBMODULES = ["contract", "metrics", "report", "testing"]
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from partita import metrics as metrics
    from partita.algorithms.auto import AutoClustering as AutoClustering
    from partita.algorithms.base.estimator import Estimator as Estimator
    from partita.algorithms.cluster2 import Cluster2 as Cluster2
    from partita.algorithms.consensus import Combiner as Combiner
    from partita.algorithms.consensus import Consensus as Consensus
    from partita.algorithms.consensus import combine as combine
    from partita.algorithms.esom import EvolutionarySOM as EvolutionarySOM
    from partita.algorithms.kmeans import KMeans as KMeans
    from partita.algorithms.mixture import Mixture as Mixture
    from partita.algorithms.rsom import RecursiveSOM as RecursiveSOM
    from partita.algorithms.rules import RuleClustering as RuleClustering
    from partita.algorithms.som import SOM as SOM
    from partita.contract import KChoice as KChoice
    from partita.contract import Trial as Trial
    from partita.errors import InputError as InputError
    from partita.errors import NotFittedError as NotFittedError
    from partita.errors import PartitaWarning as PartitaWarning
    from partita.errors import PluginError as PluginError
    from partita.events import listening as listening
    from partita.hookspecs import hookimpl as hookimpl
    from partita.pipeline import Comparison as Comparison
    from partita.pipeline import Model as Model
    from partita.pipeline import Result as Result
    from partita.pipeline import cluster as cluster
    from partita.pipeline import compare as compare
    from partita.pipeline import explain as explain
    from partita.pipeline import load as load
    from partita.registry import load_plugin as load_plugin
    from partita.table import Column as Column
    from partita.table import Dataset as Dataset
    from partita.table import Table as Table
    from partita.table import as_table as as_table


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"partita.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'partita' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"partita.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
