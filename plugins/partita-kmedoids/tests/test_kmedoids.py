import itertools
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from partita_kmedoids.estimator import KMedoids
from partita_kmedoids.gower import Feature, cells, distances
from partita_kmedoids.pam import pam

import partita
from partita.testing import check_algorithm, example_table


def test_conforms():
    check_algorithm("kmedoids")


def test_gower_distances_by_hand():
    table = partita.as_table(
        {"x": [0.0, 2.5, 10.0], "c": ["a", "a", "b"], "size": ["S", None, "M"]},
        {"size": {"kind": "linear", "order": ["S", "M", "L"]}, "c": {"weight": 2}},
    )
    features = [Feature.of(column) for column in table.used]
    rows = cells(features, table)
    first, second, third = 0.25 / 3, (1 + 2 + 0.5) / 4, (0.75 + 2) / 3
    expected = [[0, first, second], [first, 0, third], [second, third, 0]]
    np.testing.assert_allclose(distances(features, rows, rows), expected)


@pytest.mark.parametrize("seed", range(5))
def test_no_swap_improves_on_pam(seed):
    points = np.random.default_rng(seed).random((25, 2))
    apart = np.abs(points[:, None] - points).sum(axis=2)
    medoids = pam(apart, 4)
    cost = apart[medoids].min(axis=0).sum()
    for out, into in itertools.product(range(4), range(25)):
        swapped = [*medoids[:out], into, *medoids[out + 1 :]]
        assert apart[swapped].min(axis=0).sum() >= cost - 1e-9


def test_medoids_are_the_middle_rows():
    fitted = KMedoids(2).fit({"x": [0.0, 1, 2, 3, 4, 20, 21, 23]})
    assert fitted.medoids_.tolist() == [[2], [21]]
    assert fitted.predict({"x": [-50.0, 12, 11]}).tolist() == [0, 1, 0]


def test_an_unseen_category_leaves_the_choice_to_other_columns():
    fitted = KMedoids(2).fit({"x": [0.0, 1, 2, 10, 11], "c": ["a", "a", "a", "b", "b"]})
    assert fitted.predict({"x": [1.0, 10.0], "c": ["new", "new"]}).tolist() == [0, 1]


def test_memory_is_linear_in_the_rows():
    table, truth = example_table(200_000)
    table = partita.as_table(table)
    tracemalloc.start()
    labels = KMedoids(3).fit(table).labels_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert partita.metrics.adjusted_rand(truth, labels) > 0.99


def test_works_throughout_partita():
    table, truth = example_table()
    result = partita.cluster(table, "kmedoids", truth=truth)
    assert (result.k, result.scores["adjusted_rand"]) == (3, 1)
    assert "kmedoids" in partita.report.html(result)
    (run,) = partita.compare(table, ["kmedoids"], k=3, truth=truth).runs
    assert run.scores["adjusted_rand"] == 1
    ensemble = partita.cluster(table, "consensus", 3, truth=truth, members=["kmedoids", "kmeans"])
    assert ensemble.scores["adjusted_rand"] > 0.95


def test_the_command_line_lists_it():
    command = [sys.executable, "-m", "partita", "plugins", "kmedoids", "--json"]
    (listed,) = json.loads(subprocess.check_output(command))["algorithms"]
    assert (listed["source"], listed["takes"]) == ("partita-kmedoids", "table")
