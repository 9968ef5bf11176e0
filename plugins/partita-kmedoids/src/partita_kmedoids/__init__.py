"""k-medoids with Gower distance, as a partita plugin."""

from collections.abc import Callable

import partita


@partita.hookimpl
def partita_algorithms(register: Callable[..., None]) -> None:
    # By name, so that commands which do not use the algorithm do not import it.
    register("kmedoids", "partita_kmedoids.estimator:KMedoids")
