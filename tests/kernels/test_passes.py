import math
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from twins import blobs, squared_distances

from partita import InputError, KMeans, kernels, metrics
from partita.kernels import BlockPool, Rows


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [1, 3, 8, 19])
def test_means_are_exact_in_any_order(kernel, d, dtype):
    rng = np.random.default_rng(d)
    X = (rng.normal(size=(500, d)) * 10.0 ** rng.integers(-3, 4, size=(500, 1))).astype(dtype)
    labels, order = rng.integers(-1, 3, size=500), rng.permutation(500)
    means, masses = kernels.group_means(X, labels, 4)
    exact = [[math.fsum(column) / len(column) for column in X[labels == j].T] for j in range(3)]
    np.testing.assert_allclose(means[:3], exact, rtol=1e-14)
    assert masses.tolist() == np.bincount(labels + 1, minlength=5)[1:].tolist()
    assert kernels.group_means(X[order], labels[order], 4)[0].tobytes() == means.tobytes()


def test_a_fill_value_in_one_group_costs_another_no_digits(kernel):
    X = np.array([[9.97e36], [0.1], [0.2], [0.6]])
    means, masses = kernels.group_means(X, [0, 1, 1, 1], 2, np.array([1, 1, 2, 1e-3]))
    assert means[1, 0] == pytest.approx(0.5006 / 3.001, rel=1e-9)
    assert masses[1] == pytest.approx(3.001)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [1, 3])
def test_magnitudes(kernel, d, dtype):
    X = np.zeros((41, d), dtype)
    assert Rows(X).magnitudes() == (0, np.inf)
    X[7, 0], X[40, -1] = -96, 0.125
    assert Rows(X).magnitudes() == (96, 0.125)


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (17, 3, 5), (100, 33, 18)])
def test_distances_keep_their_digits_far_from_the_origin(kernel, n, d, k):
    rng = np.random.default_rng(0)
    X, points = 1e9 + rng.random((n, d)), 1e9 + rng.random((k, d))
    expected = squared_distances(X, points)
    np.testing.assert_allclose(kernels.distances(X, points) ** 2, expected, rtol=1e-13)
    labels = rng.integers(k, size=n)
    errors = kernels.squared_errors(X, points, labels)
    np.testing.assert_allclose(errors, expected[np.arange(n), labels], rtol=1e-13)


@pytest.mark.parametrize(("n", "d"), [(11, 1), (150, 5), (140, 300)])
def test_silhouette_is_that_of_brute_force(kernel, n, d):
    X, labels = blobs(n, d, 3, spread=1)[0], np.arange(n) % 3
    apart = np.sqrt(squared_distances(X, X))
    sums = np.stack([apart[:, labels == j].sum(axis=1) for j in range(3)], axis=1)
    own = sums[np.arange(n), labels] / (np.bincount(labels)[labels] - 1)
    other = np.where(labels[:, None] == np.arange(3), np.inf, sums / np.bincount(labels)).min(
        axis=1
    )
    expected = (other - own) / np.maximum(own, other)
    np.testing.assert_allclose(metrics.silhouette_samples(X, labels), expected, atol=1e-12)


@pytest.mark.parametrize(("n", "d"), [(30, 1), (700, 5), (300, 33)])
def test_seeds_fall_one_in_each_far_group(kernel, n, d):
    truth = np.arange(n) % 10
    X = np.random.default_rng(0).normal(size=(n, d)) + 1e4 * truth[:, None]
    for seed in range(3):
        assert sorted(truth[kernels.seed_rows(Rows(X), 10, seed)]) == list(range(10))


def test_the_first_seed_is_drawn_by_weight():
    rows = Rows(np.array([[0.0], [1], [2]]), np.array([1.0, 0, 3]))
    counts = np.bincount([kernels.seed_rows(rows, 1, seed)[0] for seed in range(400)])
    assert counts[1] == 0
    assert 270 < counts[2] < 330


@pytest.mark.parametrize(("n", "d", "k"), [(900, 3, 20), (600, 100, 60)])
def test_every_kernel_gives_the_same_fit(kernel, n, d, k):
    X = np.random.default_rng(5).random((n, d), np.float32)
    ours = KMeans(k).fit(X)
    kernels.use_kernel("portable")
    assert KMeans(k).fit(X).cluster_centers_.tobytes() == ours.cluster_centers_.tobytes()


def test_hashes_follow_values_not_their_spelling():
    X = np.array([[0.0, 1.5], [-0.0, 1.5], [1.5, 0.0], [np.nan, 1], [-np.nan, 1]])
    hashes = kernels.row_hashes(X, 0)
    assert hashes[0] == hashes[1] != hashes[2]
    assert hashes[3] == hashes[4]
    assert (kernels.row_hashes(X.astype(np.float32), 0) == hashes).all()
    assert not (kernels.row_hashes(X, 1) == hashes).any()


@pytest.mark.parametrize("n", [50, 30_000])
def test_hashes_are_ordered_by_all_their_bits(n):
    rng = np.random.default_rng(0)
    hashes = rng.integers(n, size=n, dtype=np.uint64) << 40 | rng.integers(
        3, size=n, dtype=np.uint64
    )
    order, repeated = kernels.hash_order(hashes)
    assert sorted(order) == list(range(n))
    assert (hashes[order] == np.sort(hashes)).all()
    assert (repeated == (np.diff(hashes[order]) == 0)).all()


def test_a_sample_keeps_the_share_of_duplicates_in_any_order():
    rng = np.random.default_rng(0)
    X = np.concatenate([np.zeros((600, 1)), rng.random((400, 1))])
    shuffled = rng.permutation(X)
    sample = X[kernels.sample_rows(X, 100, 0)]
    assert (sample == shuffled[kernels.sample_rows(shuffled, 100, 0)]).all()
    assert (sample == 0).sum() == 60


def test_the_pool_keeps_order_and_passes_errors_on():
    with BlockPool(3) as pool:
        assert pool.map(abs, range(-50, 0)) == list(range(50, 0, -1))
        with pytest.raises(ZeroDivisionError):
            pool.map(lambda value: 1 / value, range(-50, 50))
    with pytest.raises(InputError, match="n_threads"):
        BlockPool(0)


def test_no_block_is_still_running_when_a_failure_leaves_the_pool():
    started, finished = threading.Event(), []

    def block(index, worker):
        if worker == 0:
            started.wait(30)
            raise ZeroDivisionError
        started.set()
        time.sleep(0.05)
        finished.append(index)

    with BlockPool(2) as pool:
        with pytest.raises(ZeroDivisionError):
            pool.spread(block, 100, 2)
        assert 1 <= len(finished) < 99


def test_the_pool_honours_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7,2")
    assert BlockPool().size == 7


@pytest.mark.parametrize(("asked", "said"), [("portable", "portable"), ("mmx", "cannot run")])
def test_the_environment_forces_a_kernel(asked, said):
    code = "from partita import kernels; print(kernels.kernel_name())"
    environment = os.environ | {"PARTITA_KERNEL": asked}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False
    )
    assert said in done.stdout + done.stderr
