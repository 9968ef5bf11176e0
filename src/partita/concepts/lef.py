"""The lexicographic evaluation functional: criteria in order, each with a tolerance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from partita import registry
from partita.concepts.candidates import Candidates
from partita.errors import InputError, unknown

_FORM = "name or name:tolerance, as in 'sparseness:0.1,complexity'"


@dataclass(frozen=True)
class Term:
    criterion: registry.Criterion
    #: How far a candidate may fall short of the best, as a share of the best's value.
    tolerance: float

    def values(self, candidates: Candidates) -> list[Any]:
        """One finite Python number for each candidate. Whole numbers keep all their digits."""
        result = self.criterion.function(candidates)
        with self.criterion.blamed():
            array = np.asarray(result, dtype=None if isinstance(result, np.ndarray) else object)
        if array.shape != (len(candidates),):
            got = f"{len(array)} values" if array.ndim == 1 else f"values of shape {array.shape}"
            raise self.criterion.fault(f"gave {got} for {len(candidates)} candidates")
        values = [v.item() if isinstance(v, np.generic) else v for v in array.tolist()]
        for value in values:
            if not isinstance(value, int) and not (
                isinstance(value, float) and math.isfinite(value)
            ):
                raise self.criterion.fault(f"gave {value!r:.40}, which is not a finite number")
        return values

    def losses(self, candidates: Candidates) -> list[Any]:
        values = self.values(candidates)
        return [-value for value in values] if self.criterion.higher_is_better else values

    def limit(self, least: Any) -> Any:
        """The greatest loss that is within tolerance of the least."""
        if isinstance(least, int):
            share = Fraction(str(self.tolerance))
            return least + abs(least) * share if share else least
        return least + abs(least) * (self.tolerance + 1e-12)  # rounding does not break a tie


class LEF:
    """Keeps the candidates within tolerance of the best by one criterion, then asks the next.

    ``spec`` is text such as ``"sparseness:0.1,complexity"``, or a list of names and of
    (name, tolerance) pairs.
    """

    def __init__(self, spec: Any) -> None:
        items = spec.split(",") if isinstance(spec, str) else spec
        if not isinstance(items, list | tuple) or not items:
            raise InputError(f"lef must list one or more criteria, each a {_FORM}")
        self.terms = [_term(item) for item in items]
        self.names = [term.criterion.name for term in self.terms]

    def best(self, candidates: Candidates) -> int:
        """The index of the best candidate. A tie goes to the earlier one."""
        alive = np.arange(len(candidates))
        for term in self.terms:
            if len(alive) > 1:
                losses = term.losses(candidates.take(alive))
                limit = term.limit(min(losses))
                alive = alive[[loss <= limit for loss in losses]]
        return int(alive[0])

    def leaders(self, candidates: Candidates, count: int) -> list[int]:
        """The best candidate, then the best of the rest, and so on up to ``count``."""
        table = [term.losses(candidates) for term in self.terms]
        rest, chosen = list(range(len(candidates))), list[int]()
        while rest and len(chosen) < count:
            alive = rest
            for term, losses in zip(self.terms, table, strict=True):
                limit = term.limit(min(losses[i] for i in alive))
                alive = [i for i in alive if losses[i] <= limit]
            chosen.append(alive[0])
            rest.remove(alive[0])
        return chosen

    def scores(self, candidates: Candidates, index: int = 0) -> dict[str, Any]:
        """Each criterion's value for one candidate, by name."""
        one = candidates.take([index])
        return {term.criterion.name: term.values(one)[0] for term in self.terms}

    def summary(self, candidates: Candidates, index: int = 0) -> str:
        """The scores of one candidate, for a trace."""
        return ", ".join(
            f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.scores(candidates, index).items()
        )


def _term(item: Any) -> Term:
    parts: Sequence[Any] = item.split(":") if isinstance(item, str) else item
    if not isinstance(parts, list | tuple) or len(parts) not in (1, 2):
        raise InputError(f"lef: {item!r:.60} is not a {_FORM}")
    name, tolerance = (*parts, 0)[:2]
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"lef: {item!r:.60} is not a {_FORM}")
    name, known = name.strip(), registry.criteria("rules")
    if name not in known:
        if name in registry.criteria():
            raise InputError(f"lef: {name!r} judges partitions, not rules; use {', '.join(known)}")
        raise unknown("LEF criterion", name[:60], known)
    return Term(known[name], _tolerance(name, tolerance))


def _tolerance(name: str, given: Any) -> float:
    try:
        if isinstance(given, str | Real) and 0 <= (tolerance := float(given)) <= 1:
            return tolerance
    except (ValueError, OverflowError):
        pass
    raise InputError(f"lef: the tolerance of {name!r} must be a number from 0 to 1, such as 0.1")
