import numpy as np
import pytest

import partita
from partita import InputError, KMeans, RecursiveSOM
from partita.algorithms.rsom.metric import Metric
from partita.algorithms.rsom.recursion import core_patterns
from partita.kernels import BlockPool
from partita.metrics import adjusted_rand


def test_core_patterns_are_those_far_from_the_border():
    X = np.array([[-1.0], [0], [3], [4], [6], [10]])
    with BlockPool(1) as pool:
        firm = core_patterns(X, np.array([[0.0], [10]]), 0.5, pool)
    assert firm.tolist() == [True, True, False, False, False, True]


def test_each_level_halves_the_rows_and_adds_partitions():
    X, lines = np.random.default_rng(0).random((800, 2)), []
    with partita.listening(trace=lines.append):
        model = RecursiveSOM(3).fit(X)
    rows = [int(line.split()[2]) for line in lines]
    np.testing.assert_allclose(rows, [800, 400, 200, 100], atol=4)
    assert model.partitions_.shape == (2 + 3 * 3, 800)
    assert [name[:7] for name in model.details()["members"][:6]] == (
        ["level 1"] * 2 + ["level 2"] * 3 + ["level 3"]
    )


@pytest.mark.parametrize("core", [0.01, 0.5, 1])
def test_ends_on_heavy_duplicates(core):
    X = np.repeat([[0.0, 0], [0, 1], [9, 9], [9, 8]], [500, 3, 200, 1], axis=0)
    labels = RecursiveSOM(2, max_levels=20, core=core).fit_predict(X)
    assert labels.tolist() == [0] * 503 + [1] * 201


def test_parts_stretched_groups_that_k_means_cuts_across():
    rng, truth = np.random.default_rng(0), np.arange(900) % 3
    X = rng.normal(size=(900, 2)) * [3, 0.3] + truth[:, None] * [3, 3]
    assert adjusted_rand(truth, KMeans(3).fit_predict(X)) < 0.6
    assert adjusted_rand(truth, RecursiveSOM(3).fit_predict(X)) > 0.97
    assert RecursiveSOM(3, learn_metric=False).fit(X).get_state()["metric"] is None


def test_the_metric_makes_clusters_rounder_and_leaves_flags_alone():
    rng, labels = np.random.default_rng(0), np.arange(4000) % 2
    spread = rng.normal(size=(4000, 2)) @ [[2, 1], [1, 2]]  # variances 9 and 1 on its axes
    X = np.column_stack([spread + 20 * labels[:, None], labels])
    points = Metric.fit(X, labels, 0).apply(X)
    assert np.array_equal(points[:, 2], labels)
    low, high = np.linalg.eigvalsh(np.cov(points[labels == 0, :2].T))
    assert high / low == pytest.approx(9 * (0.85 * 0.2 + 0.15) / (0.85 * 1.8 + 0.15), rel=0.1)


@pytest.mark.parametrize("params", [{"max_levels": 21}, {"core": 0}, {"learn_metric": "yes"}])
def test_refusals(params):
    with pytest.raises(InputError, match=next(iter(params))):
        RecursiveSOM(2, **params).fit(np.eye(5))
