"""What the estimators whose clusters are rules have in common."""

from typing import Any, Self

import numpy as np

from partita.algorithms.base.tables import TableEstimator
from partita.concepts import RuleSet
from partita.engines.codebook import renumbered
from partita.engines.sizes import sizes_of
from partita.errors import InputError
from partita.table import Dataset, Layout, Table


class RuleEstimator(TableEstimator):
    rules_: RuleSet

    def predict(self, X: Any) -> np.ndarray:
        """The label of the rule that covers each row, or -1 if none does."""
        table = self._read_new(X)
        return self.rules_.predict(table)

    def renumber(self, order: np.ndarray) -> None:
        self.rules_ = RuleSet(self.rules_[label] for label in order)
        self.labels_ = renumbered(self.labels_, order)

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
        self.layout_, self.rules_, self.n_clusters_ = layout, rules.about(layout), len(rules)
        return self

    def _finish(self, table: Dataset, rules: RuleSet, labels: np.ndarray) -> Self:
        """Keep the fit, with the clusters in order of falling size and then of their rules."""
        self.layout_ = table.layout.listing(rules.columns)
        self.rules_, self.n_clusters_ = rules.about(self.layout_), len(rules)
        self.labels_, sizes = labels, sizes_of(labels, table.weights, len(rules))
        self.renumber(np.lexsort((np.array(list(map(str, rules))), -sizes)))
        return self
