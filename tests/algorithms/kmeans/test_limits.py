import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from twins import blobs, squared_distances

from partita import InputError, KMeans


def test_by_hand():
    X = np.array([[0], [1], [2], [3], [4], [20]])
    assert KMeans(2).fit(X).labels_.tolist() == [0, 0, 0, 0, 0, 1]
    model = KMeans(2, size_min=2).fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1]
    assert (model.cluster_centers_.ravel().tolist(), model.inertia_) == ([1.5, 12], 133)
    assert model.predict(X).tolist() == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_limits_are_met_in_any_order_of_the_rows(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(30, 3000), rng.integers(1, 25)
    X = blobs(n, rng.integers(1, 6), rng.integers(1, 8), seed)[0].round(seed % 3 - 1)
    low, high = int(n // k * rng.choice([1, 0.9, 0])), int(-(-n // k) * rng.choice([1, 1.2, 9]))
    model = KMeans(k, size_min=low, size_max=high).fit(X)
    sizes = np.bincount(model.labels_, minlength=k)
    assert max(low, 1) <= sizes.min() <= sizes.max() <= high
    assert (np.diff(sizes) <= 0).all()
    assert model.inertia_ == pytest.approx(((X - model.cluster_centers_[model.labels_]) ** 2).sum())
    other = KMeans(k, size_min=low, size_max=high, n_threads=3).fit(X[::-1])
    assert (other.cluster_centers_ == model.cluster_centers_).all()


@pytest.mark.parametrize("seed", range(5))
def test_equal_sizes_cost_what_the_best_matching_does(seed):
    X = blobs(360, 4, 5, seed, spread=3)[0]
    model = KMeans(12, size_min=30, size_max=30).fit(X)
    costs = squared_distances(X, model.cluster_centers_).repeat(30, axis=1)
    assert model.inertia_ == pytest.approx(costs[linear_sum_assignment(costs)].sum(), rel=1e-4)


def test_limits_that_do_not_bind_change_nothing():
    X = blobs(600, 3, 4)[0]
    assert (KMeans(4, size_min=5, size_max=500).fit(X).labels_ == KMeans(4).fit(X).labels_).all()


def test_a_chosen_k_is_one_that_the_limits_allow():
    assert KMeans("auto", size_max=100).fit(blobs(600, 3, 2)[0]).n_clusters_ == 6


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"size_min": 26}, "need 104 rows, but there are 100; lower size_min to 25"),
        ({"size_max": 24}, "hold 96 rows, but there are 100; raise size_max to 25"),
        ({"size_min": 9, "size_max": 8}, "more than size_max"),
        ({"size_min": 0.1}, "size_min must be a whole number"),
        ({"size_min": 2, "trim": 0.1}, "cannot be used with trim"),
    ],
)
def test_limits_that_cannot_be_met_say_why(params, message):
    with pytest.raises(InputError, match=message):
        KMeans(4, **params).fit(blobs(100, 2, 2)[0])
