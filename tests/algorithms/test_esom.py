import numpy as np
import pytest

from partita import EvolutionarySOM, InputError, KMeans
from partita.kernels import _genetic, distances


@pytest.mark.parametrize("k", [1, 2, 5, 40])
def test_the_match_costs_what_scipys_does(k):
    from scipy.optimize import linear_sum_assignment

    rng = np.random.default_rng(k)
    for costs in [*rng.random((10, k, k)), *rng.integers(3, size=(10, k, k)).astype(float)]:
        partners = _genetic.match(costs)
        assert sorted(partners) == list(range(k))
        least = costs[linear_sum_assignment(costs)].sum()
        assert costs[np.arange(k), partners].sum() == pytest.approx(least)


def test_crossover_takes_one_of_each_matched_pair():
    first = 10.0 * np.arange(200).reshape(100, 2)
    second = np.random.default_rng(0).permutation(first + 1)
    partners = _genetic.match(distances(first, second))
    children = [_genetic.crossover(first, second, partners, seed) for seed in (0, 0, 1)]
    for child in children:
        assert {tuple(gene) for gene in child - first} == {(0, 0), (1, 1)}
        assert 30 < (child - first)[:, 0].sum() < 70
    assert np.array_equal(children[0], children[1])
    assert not np.array_equal(children[0], children[2])


def test_mutation_moves_one_centre_to_a_row_drawn_by_error():
    centers, rows = np.zeros((4, 2)), np.array([[1.0, 1], [2, 2], [3, 3]])
    errors = np.array([1.0, 0, 3])
    mutants = np.array([_genetic.mutate(centers, rows, errors, seed) for seed in range(2000)])
    moved = mutants.any(axis=2)
    assert (moved.sum(axis=1) == 1).all()
    np.testing.assert_allclose(moved.mean(axis=0), 0.25, atol=0.04)
    drawn = np.bincount(mutants[moved][:, 0].astype(int)) / 2000
    np.testing.assert_allclose(drawn, [0, 0.25, 0, 0.75], atol=0.04)
    assert not centers.any()
    assert not _genetic.mutate(centers, rows, np.zeros(3), 0).any()


def test_selection_is_a_tournament_of_two():
    pairs = np.array([_genetic.select(np.array([3.0, 1, 2]), seed) for seed in range(3000)])
    assert (pairs[:, 0] != pairs[:, 1]).all()
    np.testing.assert_allclose(np.bincount(pairs[:, 0]) / 3000, [1 / 9, 5 / 9, 3 / 9], atol=0.03)


def test_the_operators_check_shapes():
    two, three = np.zeros((2, 2)), np.zeros((3, 2))
    for call in (
        lambda: _genetic.select(np.zeros(0), 0),
        lambda: _genetic.match(three),
        lambda: _genetic.match(two + np.nan),
        lambda: _genetic.crossover(two, three, np.arange(2), 0),
        lambda: _genetic.crossover(two, two, np.array([0, 2]), 0),
        lambda: _genetic.mutate(two, three, np.zeros(2), 0),
    ):
        with pytest.raises(ValueError, match=r"must|empty|range"):
            call()


def test_history_never_worsens_and_ends_below_k_means():
    X = np.random.default_rng(0).random((1000, 2))
    model = EvolutionarySOM(30).fit(X)
    assert (np.diff(model.history_) <= 0).all()
    assert model.history_[-1] < model.history_[0] <= KMeans(30).fit(X).inertia_ * (1 + 1e-9)
    errors = ((X - model.cluster_centers_[model.labels_]) ** 2).sum()
    assert model.inertia_ == pytest.approx(errors) == model.fitness_
    assert model.history_[-1] == pytest.approx(errors, rel=1e-4)


def test_stops_at_max_epochs_or_on_stagnation(blobs):
    assert len(EvolutionarySOM(3, max_epochs=4).fit(blobs[0]).history_) == 4
    assert len(EvolutionarySOM(3, patience=6).fit(blobs[0]).history_) == 1 + 6


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_dot_reaches_the_brute_force_maximum(scale):
    X = np.random.default_rng(1).normal(size=(10, 3)) * np.arange(1, 11)[:, None] * scale
    sides = (np.arange(1024)[:, None] >> np.arange(10)) & 1
    best = (np.linalg.norm(sides @ X, axis=1) + np.linalg.norm((1 - sides) @ X, axis=1)).max()
    model = EvolutionarySOM(2, objective="dot").fit(X)
    np.testing.assert_allclose([model.fitness_, model.history_[-1], model.score(X)], best)
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert np.array_equal(model.labels_, (X @ model.cluster_centers_.T).argmax(axis=1))
    assert (np.diff(model.history_) >= 0).all()


def test_dot_gives_a_row_of_zeros_no_cluster():
    X = [[5, 0], [1, 0], [0, 0], [0, 2], [3, 0]]
    model = EvolutionarySOM(2, objective="dot").fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, -1, 1, 0]
    assert model.score(X) == pytest.approx(11) == model.fitness_


def test_dot_numbers_clusters_by_rows_and_not_by_their_lengths():
    labels = EvolutionarySOM(2, objective="dot").fit_predict([[99, 0], [0, 1], [0, 2]])
    assert labels.tolist() == [1, 0, 0]


@pytest.mark.parametrize(("name", "k", "best"), [("s4", 15, 1.570314e13), ("u1060", 10, 1.75484e9)])
def test_reaches_the_best_known_error(data, name, k, best):
    X = np.loadtxt(data(f"points/{name}.csv"), delimiter=",", skiprows=1)
    assert EvolutionarySOM(k).fit(X).inertia_ < best * 1.0001


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"population": 1001}, "population"),
        ({"population": 1000, "n_clusters": 5000}, "passes the limit"),
        ({"n_clusters": 5001}, "at most 5,000"),
        ({"objective": "cosine"}, "unknown objective"),
        ({"max_epochs": 0}, "max_epochs"),
    ],
)
def test_refusals(params, message):
    with pytest.raises(InputError, match=message):
        EvolutionarySOM(**params).fit(np.ones((6000, 11)))
