"""The built-in criteria, registered as any plugin's are and imported on first use."""

from collections.abc import Callable

from partita.hookspecs import hookimpl


@hookimpl
def partita_criteria(register: Callable[..., None]) -> None:
    for name, higher_is_better in [
        ("distinctness", True),
        ("silhouette", True),
        ("calinski_harabasz", True),
        ("davies_bouldin", False),
    ]:
        register(
            name, f"partita.metrics:{name}", judges="partition", higher_is_better=higher_is_better
        )
    for name, higher_is_better in [
        ("sparseness", False),
        ("complexity", False),
        ("commonality", True),
        ("disjointness", True),
        ("discrimination", True),
        ("balance", True),
        ("fit", True),
    ]:
        register(
            name, f"partita.criteria.lef:{name}", judges="rules", higher_is_better=higher_is_better
        )
