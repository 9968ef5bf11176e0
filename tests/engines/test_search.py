"""The default fit: no luck, no dependence on order, no k, no pull from outliers."""

import itertools

import numpy as np
import pytest
from twins import blobs, squared_distances

from partita import Estimator, InputError, KMeans
from partita.engines.choose_k import choose_k
from partita.engines.recipe import Recipe
from partita.metrics import adjusted_rand


def points(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


@pytest.mark.parametrize("seed", range(8))
def test_tiny_inputs_reach_the_optimum_of_brute_force(seed):
    X = np.random.default_rng(seed).normal(size=(8, 2))
    labellings = np.array(list(itertools.product(range(3), repeat=8)))
    members = labellings[:, None, :] == np.arange(3)[:, None]
    explained = (((members @ X) ** 2).sum(axis=2) / np.maximum(members.sum(axis=2), 1)).sum(axis=1)
    assert KMeans(3, n_init=3).fit(X).inertia_ == pytest.approx((X**2).sum() - explained.max())


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n", [3000, 40_000])
def test_every_group_of_a_grid_gets_its_centre(n, init):
    rng = np.random.default_rng(0)
    grid = 10.0 * np.array(list(itertools.product(range(7), repeat=2)))
    X = grid[rng.integers(49, size=n)] + rng.normal(size=(n, 2))
    for seed in range(3):
        model = KMeans(49, init=init, random_state=seed).fit(X)
        assert squared_distances(grid, model.cluster_centers_).min(axis=1).max() < 1


def test_a_few_far_rows_are_not_lost_in_the_sample():
    X, truth = blobs(300_000, 2, 3, spread=30)
    X[:3], truth[:3] = X[:3] / 100 + 4000, 3
    for seed in range(3):
        assert adjusted_rand(truth, KMeans(4, random_state=seed).fit_predict(X)) == 1


def test_rare_rows_among_heavy_duplicates_get_centres():
    X = np.zeros((100_000, 2))
    X[:5] = np.arange(10).reshape(5, 2)
    assert KMeans(6).fit(X).inertia_ == 0


def test_the_mean_gap_to_the_best_known_errors(data):
    gaps = []
    for line in data("points/best.csv").read_text().split()[1:13]:
        name, k, best = line.split(",")
        X = points(next(data("points").glob(f"{name}.csv*")))
        gaps += [KMeans(int(k), random_state=s).fit(X).inertia_ / float(best) - 1 for s in range(3)]
    assert np.mean(gaps) < 0.0005


@pytest.mark.parametrize("params", [{}, {"n_clusters": "auto"}, {"trim": 0.05}, {"init": "random"}])
@pytest.mark.parametrize("kind", ["noise", "large noise", "ties"])
def test_shuffled_rows_get_the_same_labels(kind, params):
    rng = np.random.default_rng(0)
    X = rng.random((25_000 if kind == "large noise" else 600, 3))
    if kind == "ties":
        X = np.array(list(itertools.product(np.arange(6) / 10, repeat=2)) * 3)
    order, model = rng.permutation(len(X)), KMeans(**{"n_clusters": 4} | params)
    labels, centers = model.fit_predict(X), model.cluster_centers_
    assert (model.predict(X) == labels).all()
    assert (model.fit_predict(X[order]) == labels[order]).all()
    assert (model.cluster_centers_ == centers).all()


def test_duplicates_act_as_weights():
    rng = np.random.default_rng(0)
    X, counts = rng.random((200, 2)), rng.integers(4, size=200)
    weighted = KMeans(7).fit(X, sample_weight=counts)
    repeated = KMeans(7).fit(X.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


def test_clusters_are_numbered_by_falling_size():
    sizes = np.bincount(KMeans(9).fit_predict(np.random.default_rng(0).random((999, 2))))
    assert sizes.tolist() == sorted(sizes, reverse=True)


@pytest.mark.parametrize(
    "criterion", ["distinctness", "calinski_harabasz", "silhouette", "davies_bouldin"]
)
def test_auto_finds_the_number_of_blobs(criterion):
    model = KMeans("auto", k_criterion=criterion).fit(blobs(900, 12, 6)[0])
    assert model.n_clusters_ == model.k_choice_.k == 6
    assert list(model.k_choice_.curve) == list(range(2, 11))
    assert model.k_choice_.runner_up in (5, 7)
    assert model.k_choice_.structured


@pytest.mark.parametrize(("name", "k"), [("s4", 15), ("a3", 50), ("unbalance", 8)])
def test_auto_on_reference_sets(data, name, k):
    choice = KMeans("auto", max_clusters=120).fit(points(data(f"points/{name}.csv"))).k_choice_
    assert (choice.k, choice.structured) == (k, True)


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
@pytest.mark.parametrize("shape", [(60, 1), (100, 2), (3000, 2), (500, 5), (300, 60)])
def test_auto_says_when_there_is_no_structure(draw, shape):
    for seed in range(3):
        X = getattr(np.random.default_rng(seed), draw)(shape) * np.linspace(1, 2, shape[1])
        choice = KMeans("auto").fit(X).k_choice_
        assert choice.k >= 2
        assert not choice.structured


def test_auto_sees_weak_groups_among_many_columns():
    choice = KMeans("auto").fit(blobs(1500, 60, 7, spread=0.7)[0]).k_choice_
    assert (choice.k, choice.structured) == (7, True)


def test_auto_prefers_few_clusters_on_a_rising_curve_but_not_over_clear_ones():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=(600, 4)) * [1.6, 1, 1, 1], rng.normal(0, 0.3, 600)])
    choice = KMeans("auto").fit(X).k_choice_
    assert choice.penalty == 0.05
    assert max(choice.curve, key=choice.curve.get) == choice.k < 10
    assert KMeans("auto").fit(blobs(900, 12, 10)[0]).n_clusters_ == 10


def test_auto_on_few_distinct_rows():
    assert KMeans("auto").fit([[0.1], [5], [9]] * 20).n_clusters_ == 3
    with pytest.raises(InputError, match="rows are the same"):
        KMeans("auto").fit([[1]] * 20)


def test_auto_serves_an_algorithm_that_knows_nothing_of_it():
    class Gaps(Estimator):
        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit(self, X):
            values = np.sort(X[:, 0])
            cuts = np.sort(values[np.argsort(np.diff(values))[1 - self.n_clusters :]])
            self.labels_ = cuts.searchsorted(X[:, 0])
            return self

    X = np.random.default_rng(0).random((90, 1)) + 9 * (np.arange(90) % 3)[:, None]
    assert choose_k(Recipe.of(Gaps), X).k == 3


def test_trimming_by_hand():
    X = np.array([0, 1, 2, 10, 11, 12, 13, 14, -900, 1000.0])[:, None]
    model = KMeans(2, trim=0.2).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [1] * 3 + [0] * 5 + [-1] * 2
    assert (model.cluster_centers_.ravel().tolist(), model.inertia_) == ([12, 1], 12)


@pytest.mark.parametrize("reach", [3, 1e3, 1e9])
def test_trimmed_seeding_is_not_drawn_to_far_noise(data, reach):
    clean = points(data("points/s1.csv"))
    truth = KMeans(15).fit(clean).cluster_centers_
    for seed in range(4):
        noise = 5e5 + reach * 1e6 * np.random.default_rng(seed).uniform(-1, 1, (100, 2))
        model = KMeans(15, trim=0.05, random_state=seed).fit(np.concatenate([clean, noise]))
        assert np.sqrt(squared_distances(truth, model.cluster_centers_).min(axis=1)).max() < 1e4
        assert (model.labels_ == -1).sum() == 255


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_trimming_takes_a_share_of_the_weight_whatever_its_unit(unit):
    weights = unit * np.array([4, 4, 1, 1])
    labels = KMeans(1, trim=0.2).fit_predict([[0], [2], [50], [90]], sample_weight=weights)
    assert labels.tolist() == [0, 0, -1, -1]
