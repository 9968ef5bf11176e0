"""What the estimators whose clusters are rules have in common."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from partita.algorithms.base import Estimator
from partita.algorithms.parameters import seed_of
from partita.algorithms.rules.mixture import Mixture
from partita.concepts import RuleSet
from partita.concepts.evidence import Evidence
from partita.concepts.sampling import fingerprints
from partita.errors import InputError
from partita.table import Encoder, Layout, Table, as_table


class RuleEstimator(Estimator):
    takes = "table"
    schema: Any
    random_state: int | None
    n_threads: int | None
    rules_: RuleSet

    def predict(self, X: Any) -> np.ndarray:
        """The label of the rule that covers each row, or -1 if none does."""
        self._check_fitted()
        return self.rules_.predict(as_table(X, layout=self.layout_))

    def renumber(self, labels: np.ndarray) -> np.ndarray:
        """Order the clusters by their falling size in ``labels``, then by rule; return the labels.

        For a fit on a sample, whose clusters may rank differently in the whole file.
        """
        rules = self.rules_
        sizes = np.bincount(labels + 1, minlength=len(rules) + 1)[1:]
        order = sorted(range(len(rules)), key=lambda label: (-sizes[label], str(rules[label])))
        new = np.append(np.argsort(order), -1).astype(np.int32)
        self.rules_, self.labels_ = RuleSet(rules[label] for label in order), new[self.labels_]
        return new[labels]

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return {"layout": self.layout_.to_json(), "rules": self.rules_.to_json()}

    def set_state(self, state: Any) -> Self:
        if not isinstance(state, dict) or not {"layout", "rules"} <= state.keys():
            raise InputError("the state of a rule model must hold 'layout' and 'rules'")
        layout, rules = Layout.from_json(state["layout"]), RuleSet.from_json(state["rules"])
        if not rules or not all(rule.alternatives for rule in rules):
            raise InputError("a rule model must have a rule for each of one or more clusters")
        rules.predict(Table(layout.used, 0))  # refuses a column that is absent or of another kind
        self.layout_, self.rules_, self.n_clusters_ = layout, rules, len(rules)
        return self

    def sweep(self, data: Table, ks: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """For each k, the groups that the rules would aim at; a quick guide to choosing k."""
        order = np.argsort(fingerprints(data))
        for k, labels in self._mixture(Evidence(data.take(order), k=max(ks))).sweep(ks):
            yield k, labels[np.argsort(order)]

    def _mixture(self, evidence: Evidence) -> Mixture:
        rng = np.random.default_rng(seed_of(self.random_state))
        return Mixture(evidence.features, rng, self.n_threads)

    def _read(self, X: Any) -> Table:
        table = as_table(X, self.schema)
        if len(table) == 0:
            raise InputError("the table has no rows")
        if not table.used:
            raise InputError("the table has no column that varies and could be tested in a rule")
        return table

    def _choose_k(self, table: Table) -> int:
        return self._resolve_k(table, lambda: Encoder.fit(table).transform(table))

    def _finish(self, table: Table, rules: RuleSet, labels: np.ndarray) -> Self:
        self.layout_, self.rules_, self.n_clusters_ = Layout.of(table), rules, len(rules)
        self.labels_ = labels
        self.renumber(labels)
        return self
