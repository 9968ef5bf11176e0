"""The built-in algorithms, registered as any plugin's are and imported on first use."""

from collections.abc import Callable

from partita.hookspecs import hookimpl


@hookimpl
def partita_algorithms(register: Callable[..., None]) -> None:
    register("auto", "partita.algorithms.auto:AutoClustering")
    register("mixture", "partita.algorithms.mixture:Mixture")
    register("kmeans", "partita.algorithms.kmeans:KMeans")
    register("cluster2", "partita.algorithms.cluster2:Cluster2")
    register("rules", "partita.algorithms.rules:RuleClustering")
    register("som", "partita.algorithms.som:SOM")
    register("esom", "partita.algorithms.esom:EvolutionarySOM")
    register("rsom", "partita.algorithms.rsom:RecursiveSOM")
    register("consensus", "partita.algorithms.consensus:Consensus")
