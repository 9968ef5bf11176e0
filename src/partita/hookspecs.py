"""The two hooks that a plugin implements. The built-ins use the same ones."""

from collections.abc import Callable

import pluggy

hookspec = pluggy.HookspecMarker("partita")
hookimpl = pluggy.HookimplMarker("partita")


@hookspec
def partita_algorithms(register: Callable[..., None]) -> None:
    """Call ``register(name, cls)`` for each algorithm.

    ``cls`` is the estimator class, or ``"module:Class"`` to import it on first use.
    """


@hookspec
def partita_criteria(register: Callable[..., None]) -> None:
    """Call ``register(name, function, judges=..., higher_is_better=...)`` for each criterion.

    With ``judges="partition"``, ``function(X, labels)`` returns one number; such a criterion
    scores results and can choose k. With ``judges="rules"``, ``function(candidates)`` returns one
    number for each candidate of a batch; such a criterion can stand in a LEF. ``function`` may be
    ``"module:name"`` to import it on first use.
    """
