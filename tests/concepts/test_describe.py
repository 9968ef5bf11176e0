import numpy as np
import pytest

from partita import as_table
from partita.concepts import describe


def test_the_rules_behind_a_labelling_are_found(shop):
    found = describe(*shop)
    assert [(d.precision, d.coverage) for d in found] == [(1, 1)] * 3
    assert str(found[0].rule) == "region = west"
    assert {str(s) for s in found[1].rule.alternatives[0]} == {
        "region in {north, south}",
        "spend ≤ 50",
    }


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_precision_and_coverage_are_counted_on_the_rows(n_rows):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n_rows, 3))
    labels = (X @ rng.normal(size=(3, 5))).argmax(axis=1) - 1
    labels[7] = 4  # a cluster of one row is described too
    table = as_table(X)
    found = describe(table, labels)
    assert len(found) == 5
    for label, description in enumerate(found):
        covered = description.rule.covers(table)
        assert description.precision == pytest.approx(np.mean(labels[covered] == label))
        assert description.coverage == pytest.approx(np.mean(covered[labels == label]))
        assert description.coverage > 0


def test_equal_rows_in_two_clusters_and_an_empty_cluster():
    found = describe(as_table({"c": list("aaabb")}), np.array([0, 0, 1, 3, 3]))
    assert [str(d.rule) for d in found] == ["c = a", "c = a", "no row", "c = b"]
    assert [d.precision for d in found] == pytest.approx([2 / 3, 1 / 3, 0, 1])


def test_one_cluster_and_none():
    table = as_table({"x": [1.5, 2, 3]})
    assert str(describe(table, np.zeros(3, int))[0].rule) == "any row"
    assert describe(table, np.full(3, -1)) == []
