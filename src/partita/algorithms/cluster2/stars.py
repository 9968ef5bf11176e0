"""Stars: the most general complexes that cover one seed and none of the others."""

from collections.abc import Sequence

import numpy as np

from partita.concepts import LEF
from partita.concepts.candidates import Covers
from partita.concepts.evidence import Evidence
from partita.concepts.space import Variable
from partita.kernels import bitsets


def star(evidence: Evidence, seed: int, others: Sequence[int], lef: LEF, bound: int) -> np.ndarray:
    """At most ``bound`` complexes, the best by the LEF, in the order of the variables."""
    space, levels = evidence.space, evidence.levels
    complexes = space.pack([{}])
    for other in others:
        pairs = enumerate(
            zip(space.variables, levels[seed].tolist(), levels[other].tolist(), strict=True)
        )
        extensions = space.pack(
            [{v: _against(x, own, rival)} for v, (x, own, rival) in pairs if own != rival]
        )
        clear = (evidence.events[other] & ~complexes).any(axis=1)
        products = [
            c[None] if done else c & extensions for c, done in zip(complexes, clear, strict=True)
        ]
        complexes = np.concatenate(products)
        complexes = complexes[bitsets.maximal(complexes)]
        if len(complexes) > bound:
            complexes = complexes[sorted(lef.leaders(_reduced(evidence, complexes), bound))]
    return complexes


def reduced_star(evidence: Evidence, complexes: np.ndarray) -> Covers:
    """Each complex shrunk to the events that it covers and generalised; equal ones once."""
    batch = _reduced(evidence, complexes)
    return batch.take(np.sort(np.unique(batch.hulls[:, 0], axis=0, return_index=True)[1]))


def _reduced(evidence: Evidence, complexes: np.ndarray) -> Covers:
    reduced, _ = evidence.geometry.reduce(complexes, evidence.distinct_events)
    return Covers(evidence, reduced[:, None])


def _against(variable: Variable, own: int, rival: int) -> int:
    """The widest set of levels that the variable's kind allows, with ``own`` and not ``rival``."""
    missing = variable.n_values
    if rival == missing or not (variable.linear or variable.nodes):
        return variable.everything ^ 1 << rival
    if own == missing:
        return 1 << own
    if variable.nodes:
        fitting = (n for n in variable.nodes.values() if n >> own & 1 and not n >> rival & 1)
        bits = next(fitting, 1 << own)
    else:
        bits = (1 << rival) - 1 if own < rival else (1 << missing) - (2 << rival)
    return bits | variable.gaps << missing
