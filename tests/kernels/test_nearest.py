import numpy as np
import pytest
from twins import assert_nearest, blobs, squared_distances

from partita import InputError, kernels
from partita.kernels import BlockPool, Extent, Lloyd, Partition, Rows

pytestmark = pytest.mark.usefixtures("kernel")

DTYPES = [np.float32, np.float64]
SHAPES = [
    ("floats", 1, 1, 1),
    ("floats", 65, 1, 7),
    ("floats", 700, 2, 300),
    ("floats", 333, 3, 5),
    ("floats", 129, 4, 9),
    ("floats", 1100, 7, 37),
    ("floats", 90, 33, 3),
    ("rows", 70, 16, 1),
    ("rows", 201, 37, 5),
    ("rows", 130, 100, 300),
    ("bytes", 1, 2, 1),
    ("bytes", 301, 7, 70),
    ("bytes", 207, 33, 37),
    ("bytes", 200, 128, 33),
    ("bytes", 103, 301, 65),
    ("tree", 1, 2, 1),
    ("tree", 1500, 1, 9),
    ("tree", 3000, 2, 17),
    ("tree", 1700, 3, 270),
    ("tree", 2001, 4, 6),
]
ONE_OF_EACH = [
    ("floats", 300, 3, 9),
    ("floats", 300, 9, 9),
    ("rows", 200, 21, 6),
    ("bytes", 200, 40, 40),
]
ONE_OF_EACH += [("tree", 1500, 2, 9)]


def partition_of(X, k, screen, pool=None):
    rows = Rows(X)
    return Partition(rows, k, Extent.of(rows).grid(), pool, screen)


def follow(X, centers, screen, steps=5):
    """Labels must be right at every step, when bounds carry over from the last."""
    partition = partition_of(X, len(centers), screen)
    lloyd = Lloyd(partition, centers, X.dtype == np.float32)
    for _ in range(steps):
        before = lloyd.centers.copy()
        lloyd.step()
        assert_nearest(partition.labels, X, before)
    once = Partition(Rows(X), len(centers), screen=screen)
    once.assign(before)
    assert (once.labels == partition.labels).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("screen", "n", "d", "k"), SHAPES)
def test_labels_are_those_of_brute_force(screen, n, d, k, dtype):
    X = blobs(n, d, 5, spread=1)[0].astype(dtype)
    follow(X, X[:k], screen)


def hostile(name, rng, n, d, dtype):
    X, single = rng.normal(size=(n, d)), dtype == np.float32
    match name:
        case "offset":
            X += 5e5 if single else 1.7e12
        case "huge":
            X *= 1e36 if single else 1e130
        case "tiny":
            X *= 1e-41 if single else 1e-130
        case "outliers":
            X[[1, 50, 77]] *= [[1e37], [1e9], [-1e20]]
        case "far apart":
            X += 1e5 * rng.integers(2, size=(n, 1))
        case "uneven columns":
            X *= 10.0 ** rng.integers(-6, 6, size=d)
        case "duplicates":
            X = X[rng.integers(12, size=n)]
        case "sparse":
            X *= rng.random((n, d)) < 0.1
        case "equal magnitudes":  # the largest sums that the 16-bit lanes must hold
            X = np.sign(X[:, :1]) * (1 + 0.02 * X)
    return X.astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "name",
    [
        "offset",
        "huge",
        "tiny",
        "outliers",
        "far apart",
        "uneven columns",
        "duplicates",
        "sparse",
        "equal magnitudes",
    ],
)
def test_screens_are_not_fooled(name, dtype):
    for screen, n, d, k in [*ONE_OF_EACH, ("bytes", 100, 260, 33)]:
        X = hostile(name, np.random.default_rng(d), n, d, dtype)
        follow(X, X[:k], screen, steps=4)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("screen", "n", "d", "k"), ONE_OF_EACH)
def test_rows_a_hair_from_the_boundary(screen, n, d, k, dtype):
    rng = np.random.default_rng(1)
    centers = rng.normal(size=(k, d)).astype(dtype).astype(float)
    first = rng.integers(k, size=n)
    second = np.argsort(squared_distances(centers, centers), axis=1)[first, 1]
    shares = 0.5 + rng.normal(size=(n, 1)) * 10.0 ** rng.integers(-12, -2, size=(n, 1))
    X = (centers[first] * shares + centers[second] * (1 - shares)).astype(dtype)
    partition = partition_of(X, k, screen)
    for nudge in [0, 1e-12, 1e-9, 1e-6, 1e-3, 0]:
        moved = centers + nudge * rng.normal(size=centers.shape)
        partition.assign(moved)
        assert_nearest(partition.labels, X, moved)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("screen", "n", "d", "k"), ONE_OF_EACH)
def test_exact_ties_go_to_the_lower_index(screen, n, d, k, dtype):
    rng = np.random.default_rng(2)
    X = rng.integers(3, size=(n, d)).astype(dtype)
    partition = partition_of(X, k, screen)
    centers = rng.integers(3, size=(k, d)).astype(float)
    for _ in range(4):
        partition.assign(centers)
        assert (partition.labels == squared_distances(X, centers).argmin(axis=1)).all()
        centers[rng.integers(k)] = centers[rng.integers(k)]
    assert partition.tied


@pytest.mark.parametrize(("screen", "n", "d", "k"), ONE_OF_EACH)
def test_centres_that_jump_far_away_and_back(screen, n, d, k):
    X = blobs(n, d, 4)[0].astype(np.float32)
    partition = partition_of(X, k, screen)
    for factors in ([1], [1e30] + [1] * (k - 1), [1], 1e20 * np.arange(k, 0, -1), [1e100], [1]):
        centers = X[:k] * np.array(factors, float)[:, None]
        partition.assign(centers)
        assert_nearest(partition.labels, X, centers)


@pytest.mark.parametrize(("n", "d", "k"), [(60_000, 2, 20), (9000, 9, 40), (2500, 90, 90)])
def test_threads_change_no_bit(n, d, k):
    X = np.random.default_rng(3).random((n, d))
    results = []
    for threads in (1, 2, 5):
        with BlockPool(threads) as pool:
            lloyd = Lloyd(partition_of(X, k, None, pool), X[:k])
            lloyd.run(3, 0)
            results.append((lloyd.centers.tobytes(), lloyd.assignment.labels.tobytes()))
    assert results[0] == results[1] == results[2]
    assert_nearest(lloyd.assignment.labels, X, lloyd.centers)


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("n", "d", "k"), [(4, 1, 2), (40, 2, 3), (40, 9, 3), (300, 200, 90)])
def test_values_that_are_not_finite_are_located(n, d, k, value):
    X = np.random.default_rng(0).random((n, d), np.float32)
    centers = X[:k].copy()
    X[n - 2, d - 1] = value
    with pytest.raises(InputError, match=f"row {n - 2}, column {d - 1}"):
        kernels.nearest(X, centers)


def test_shapes_and_labels_are_checked_before_any_kernel():
    X = np.zeros((4, 2))
    with pytest.raises(ValueError, match="expected 6 values"):
        kernels.nearest(X, np.zeros((3, 5)))
    with pytest.raises(ValueError, match="k must be positive"):
        kernels.nearest(X, np.zeros((0, 2)))
    for labels in ([0, 1, 2, 0], [0, -2, 0, 0]):
        with pytest.raises(ValueError, match="labels must run from -1 to 1"):
            kernels.group_means(X, labels, 2)
        with pytest.raises(ValueError, match="labels must run from -1 to 1"):
            kernels.squared_errors(X, X[:2], labels)
