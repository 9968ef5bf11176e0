"""An algorithm with its parameters, in any of the ways that a user may name one."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from partita import registry


@dataclass(frozen=True)
class Recipe:
    algorithm: registry.Algorithm
    parameters: dict[str, Any]
    #: An estimator to copy in place of building one, if it is not built in.
    template: Any = None

    @classmethod
    def of(cls, given: Any) -> "Recipe":
        """From a name, a class, an estimator, a pair (name, parameters) or {"algorithm": name}."""
        if isinstance(given, list | tuple) and len(given) == 2 and isinstance(given[1], Mapping):
            return cls.of(given[0]).having(**given[1])
        if isinstance(given, Mapping):
            parameters = dict(given)
            return cls.of(parameters.pop("algorithm", None)).having(**parameters)
        if isinstance(given, type) or not hasattr(given, "fit"):
            return cls(registry.entry(given), {})
        if (algorithm := registry.entry(type(given))).source == registry.BUILT_IN:
            return cls(algorithm, given.get_params())
        return cls(algorithm, {}, given)

    @property
    def unnamed(self) -> bool:
        """Whether a file could not say what this is: an object, or an unregistered class."""
        known = registry.algorithms().get(self.algorithm.name)
        return self.template is not None or known is not self.algorithm

    def having(self, **parameters: Any) -> "Recipe":
        return replace(self, parameters=self.parameters | parameters)

    def defaulting(self, **parameters: Any) -> "Recipe":
        """With these parameters where the user gave none. A template has all of its own."""
        return (
            self
            if self.template is not None
            else replace(self, parameters=parameters | self.parameters)
        )

    def build(self) -> Any:
        if self.template is None:
            return self.algorithm.build(**self.parameters)
        estimator = copy.deepcopy(self.template)
        vars(estimator).update(self.parameters)
        return estimator
