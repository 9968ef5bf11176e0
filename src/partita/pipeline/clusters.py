"""One cluster of a result, and the rule that describes it."""

from dataclasses import dataclass
from typing import Any

from partita.concepts import Description, Rule
from partita.pipeline.centers import Center


@dataclass(frozen=True)
class Cluster:
    label: int
    #: What the labelling that was explained calls it; otherwise the label as text.
    name: str
    size: int
    rule: Rule
    #: The share of the rows that satisfy the rule which are in the cluster.
    precision: float
    #: The share of the cluster's rows that satisfy the rule.
    coverage: float
    #: Short phrases on what else sets the cluster apart.
    typical: tuple[str, ...]
    #: Each column's mean or most frequent category, in the table's own units.
    center: Center

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "name": self.name,
            "size": self.size,
            "rule": str(self.rule),
            "sql": self.rule.sql,
            "precision": self.precision,
            "coverage": self.coverage,
            "complexes": self.rule.complexes,
            "typical": list(self.typical),
            "center": self.center,
        }


class DescribingRule(Description):
    """Stands in for a rule that only describes, and is never shown without how well it does."""

    def __repr__(self) -> str:
        precision, coverage = (
            min(round(100 * s), 99 + (s == 1)) for s in (self.precision, self.coverage)
        )
        return f"{self.rule} (precision {precision}%, coverage {coverage}%)"

    def __getattr__(self, name: str) -> Any:
        if name in ("alternatives", "columns", "complexes", "covers", "sql"):
            return getattr(self.rule, name)
        raise AttributeError(name)
