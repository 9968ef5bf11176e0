"""Rules: what a cluster is, as alternatives that each join a few tests."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from partita.checks import parsed
from partita.concepts.matching import Complex, Matcher, first_match
from partita.concepts.selectors import Values, selector_from_json
from partita.concepts.where import where
from partita.sql import READABLE, Cells
from partita.table.columns import Table
from partita.table.layout import Layout


@dataclass(frozen=True, repr=False)
class Rule:
    """A row satisfies a rule if it passes every selector of any one of its ``alternatives``."""

    alternatives: tuple[Complex, ...]
    #: The columns that it is about, which say how the table writes them.
    layout: Layout | None = field(default=None, compare=False, kw_only=True)

    def __str__(self) -> str:
        several = len(self.alternatives) > 1
        texts = []
        for complex_ in self.alternatives:
            text = " and ".join(map(str, complex_)) or "any row"
            if len(complex_) > 1:
                texts.append(f"({text})" if several else text)
            else:
                texts.append(text[1:-1] if not several and text.endswith("or missing)") else text)
        return " or ".join(texts) or "no row"

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    @property
    def sql(self) -> str:
        """A WHERE expression that can be joined to others with AND as it stands."""
        return where(self.alternatives, Cells(READABLE, self.layout))

    @property
    def complexes(self) -> list[list[dict[str, Any]]]:
        """The alternatives as JSON values."""
        return [[selector.to_json() for selector in complex_] for complex_ in self.alternatives]

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the rule tests."""
        return tuple(dict.fromkeys(s.column for c in self.alternatives for s in c))

    def covers(self, table: Table) -> np.ndarray:
        """True for each row that satisfies the rule."""
        return Matcher(table).covered(self.alternatives)


class RuleSet(Sequence[Rule]):
    """One rule for each cluster, in the order of the labels."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = tuple(rules)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | Sequence[Rule]:
        return self._rules[index]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleSet) and self._rules == other._rules

    def __repr__(self) -> str:
        return "\n".join(f"{label}: {rule}" for label, rule in enumerate(self))

    @property
    def columns(self) -> set[str]:
        """The names of the columns that any rule tests."""
        return {name for rule in self for name in rule.columns}

    def about(self, layout: Layout) -> "RuleSet":
        return RuleSet(replace(rule, layout=layout) for rule in self)

    def predict(self, table: Table) -> np.ndarray:
        """The label of the rule that covers each row, or -1 if none does."""
        return self._labels(self._matches(table))

    def fitted_to(self, table: Table) -> tuple["RuleSet", np.ndarray]:
        """These rules without each "or missing" that the table has no use for, and its labels.

        Of a sample we know only which columns of the whole file have missing cells.
        """
        matches = self._matches(table)
        needed: dict[str, set[int] | range] = {}
        for name in self.columns:
            column = table.column(name)
            if table.is_sample:
                needed[name] = range(2**31 if column.missing.any() else 0)
            else:
                needed[name] = set(np.unique(matches[column.missing]).tolist())
        rules, index = [], 0
        for rule in self:
            alternatives = []
            for complex_ in rule.alternatives:
                kept = (
                    s
                    if index in needed[s.column] or (isinstance(s, Values) and not s.values)
                    else replace(s, missing=False)
                    for s in complex_
                )
                alternatives.append(tuple(kept))
                index += 1
            rules.append(Rule(tuple(alternatives)))
        return RuleSet(rules), self._labels(matches)

    def _matches(self, table: Table) -> np.ndarray:
        return first_match([c for rule in self for c in rule.alternatives], table)

    def _labels(self, matches: np.ndarray) -> np.ndarray:
        owners = [label for label, rule in enumerate(self) for _ in rule.alternatives]
        return np.array([*owners, -1], np.int32)[matches]

    def to_json(self) -> list[list[list[dict[str, Any]]]]:
        return [rule.complexes for rule in self]

    @classmethod
    def from_json(cls, value: Any) -> "RuleSet":
        rules = parsed("the list of rules", value, list[list[list[Any]]])
        return cls(Rule(tuple(tuple(map(selector_from_json, c)) for c in rule)) for rule in rules)
