import numpy as np
import pytest

import partita

COSTS = {"biopsy": {"meta": {"cost": 400}}, "blood_test": {"meta": {"cost": 20}}}


def columns_of(result):
    return {name for rule in result.rules for name in rule.columns}


@pytest.fixture
def patients():
    """A biopsy tells two groups apart exactly, and a blood test nearly."""
    rng = np.random.default_rng(0)
    ill = np.arange(400) % 2
    return {
        "biopsy": (10 * ill + rng.normal(size=400)).round(2),
        "blood_test": (4.5 * ill + rng.normal(size=400)).round(2),
    }


def test_rules_trade_a_little_fit_for_a_cheaper_column(patients):
    usual = partita.cluster(patients, k=2, schema=COSTS)
    thrifty = partita.cluster(patients, k=2, schema=COSTS, lef="fit:0.5,cost,complexity")
    assert columns_of(usual) == {"biopsy"}
    assert columns_of(thrifty) == {"blood_test"}
    assert thrifty.scores["cost"] == 20
    assert partita.metrics.accuracy(usual.labels, thrifty.labels) > 0.95


def test_cluster2_splits_on_the_cheaper_column():
    # Every combination occurs, so a cluster needs just the column that it is split on.
    table = {"biopsy": list("aabb"), "blood_test": list("xyxy")}
    options = {"algorithm": "cluster2", "k": 2, "schema": COSTS, "seeds": [0, 3]}
    assert columns_of(partita.cluster(table, **options)) == {"biopsy"}
    thrifty = partita.cluster(table, lef="cost,sparseness", **options)
    assert columns_of(thrifty) == {"blood_test"}
    assert thrifty.scores["cost"] == 20


def test_a_column_without_a_cost_costs_one(patients):
    result = partita.cluster(patients, k=2, lef="cost,fit")
    assert result.scores["cost"] == 1


@pytest.mark.parametrize("cost", ["dear", -1, True])
def test_a_bad_cost_is_named(patients, cost):
    with pytest.raises(partita.InputError, match="cost of column 'biopsy'"):
        partita.cluster(patients, k=2, schema={"biopsy": {"meta": {"cost": cost}}}, lef="cost")
