"""The m nearest centres, sparse rows, conversions and the flow, against plain NumPy and SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from partita import kernels
from partita.kernels import BlockPool, Rows, SparseRows, as_rows, assign_within, rank_centers


def squared(X, centers):
    return np.array([Rows(X).errors(center[None]) for center in centers]).T


def cloud(kind, n, d, rng):
    X = rng.normal(size=(n, d))
    if kind == "one axis":
        return X + 20 * rng.normal(size=(n, 1))
    if kind == "tight":
        return X * 1e-4 + rng.integers(3, size=(n, 1)) + 1e3
    if kind == "wild":
        X[::50] *= 1e17
    return X.round() if kind == "ties" else X


@pytest.mark.parametrize("kind", ["plain", "one axis", "tight", "ties", "wild"])
@pytest.mark.parametrize(
    ("d", "k", "m"),
    [(1, 9, 9), (5, 70, 3), (33, 40, 1), (130, 1000, 2), (200, 1100, 4), (24, 300, 40)],
)
@pytest.mark.parametrize("screen", ["floats", "bytes"])
def test_ranking_is_that_of_the_exact_distances(kernel, kind, d, k, m, screen):
    rng = np.random.default_rng(d)
    both = cloud(kind, 100 + k, d, rng).astype(np.float32 if d % 2 else np.float64)
    X, centers = both[:100], both[100:].astype(np.float64)
    apart = squared(X, centers)
    for biases in None, rng.normal(size=k) * np.median(apart) / 20:
        scores = apart + (0 if biases is None else biases)
        labels, found, _ = rank_centers(Rows(X), centers, m, biases, None, screen)
        assert (labels == scores.argsort(kind="stable")[:, :m]).all()
        assert (found == np.sort(scores)[:, :m]).all()


@pytest.mark.parametrize(("d", "k"), [(33, 1), (40, 3), (100, 7), (385, 21)])
@pytest.mark.parametrize("kind", ["plain", "tight", "ties", "wild"])
def test_few_long_centres(kernel, kind, d, k):
    both = cloud(kind, 700 + k, d, np.random.default_rng(k)).astype(np.float32)
    X, centers = both[k:], both[:k].astype(np.float64)
    with BlockPool(2) as pool:
        labels, errors, _ = kernels.measured(Rows(X), centers, pool)
    assert (labels == squared(X, centers).argmin(axis=1)).all()
    assert (errors == squared(X, centers).min(axis=1)).all()


@pytest.mark.parametrize("spherical", [False, True])
@pytest.mark.parametrize("d", [12, 50, 100])
def test_a_mini_batch_has_the_bits_of_the_portable_kernels(kernel, d, spherical):
    rows = as_rows(cloud("one axis", 600, d, np.random.default_rng(d)), spherical)

    def learnt():
        state = kernels.MiniBatch(rows, 70, 2, spherical)
        state.means[:, :d] = (rows.X[:70] - state.origin) * state.scale
        for part in np.split(np.arange(600), 3):
            state.learn(rows, part, np.ones(200), 70, 2, 0.5)
        return np.r_[state.means.ravel(), state.axes.ravel(), state.statistics.ravel()]

    ours = learnt()
    kernels.use_kernel("portable")
    assert (ours == learnt()).all()


def test_a_mini_batch_moves_each_centre_to_the_moving_mean_of_its_rows():
    rows = Rows(np.array([[0.0, 0], [2, 0], [10, 0], [6, 0], [100, 0]]))
    state = kernels.MiniBatch(rows, 2, 2, False)
    state.means[:, :2] = ([[0, 0], [90, 0]] - state.origin) * state.scale
    assert state.learn(rows, np.array([0, 1, 4]), np.ones(3), 2, 2, 1)[:, 0].tolist() == [0, 0, 1]
    state.learn(rows, np.array([2]), np.ones(1), 2, 2, 0.5)
    assert state.means[:, 0] / state.scale + state.origin[0] == pytest.approx([5.5, 100], abs=1e-5)


def test_every_half_becomes_the_same_float():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, 16)
    np.testing.assert_array_equal(as_rows(halves, False).X, halves.astype(np.float32))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "float32", "float64"])
def test_listed_rows_at_unit_length(dtype):
    X = np.array([[3, 4], [0, 0], [0, 2]], dtype)
    rows = as_rows(X, True, None, None, np.array([2, 1, 0]))
    np.testing.assert_allclose(rows.X, [[0, 1], [0, 0], [0.6, 0.8]], rtol=1e-7)
    assert rows.weights.tolist() == [1, 0, 1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("k", [1, 16, 37])
def test_sparse_distances(kernel, dtype, k):
    rng = np.random.default_rng(k)
    X = sparse.random_array((90, 200), density=0.02, format="csr", dtype=dtype, rng=rng)
    centers = rng.normal(size=(k, 200)).astype(dtype) / 10
    apart, rows = squared(X.toarray(), centers), SparseRows(X)
    with BlockPool(2) as pool:
        labels, errors, _ = kernels.ranked(rows, centers, min(k, 3), pool)
    assert (labels == apart.argsort()[:, :3]).all()
    np.testing.assert_allclose(errors, np.sort(apart)[:, :3], rtol=1e-12)
    assert (rows.errors(centers, labels[:, 0].copy()) == errors[:, 0]).all()


def test_a_sparse_matrix_that_points_outside_itself_is_refused():
    X = sparse.eye_array(3, format="csr")
    X.indices[1] = 3
    with pytest.raises(ValueError, match="outside the columns"):
        SparseRows(X)


@pytest.mark.parametrize("seed", range(24))
def test_the_flow_costs_what_a_linear_programme_does(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(20, 70), rng.integers(2, 9)
    low, high = n // k - rng.integers(3), -(-n // k) + rng.integers(3)
    costs = (rng.random((n, k)) * 5 + rng.random(k) * 5).round(seed % 3)
    candidates = np.tile(np.arange(k, dtype=np.int32), (n, 1))
    labels, prices = assign_within(candidates, costs, rng.normal(size=k) * (seed % 2), low, high)
    sizes, each = np.tile(np.eye(k), n), np.kron(np.eye(n), np.ones(k))
    best = linprog(costs.ravel(), np.r_[sizes, -sizes], [high] * k + [-low] * k, each, np.ones(n))
    counts = np.bincount(labels, minlength=k)
    assert low <= counts.min() <= counts.max() <= high
    assert costs[np.arange(n), labels].sum() == pytest.approx(best.fun)
    assert (costs + prices)[np.arange(n), labels] == pytest.approx((costs + prices).min(axis=1))
