"""Random shapes, scales and moves, on every screen of every kernel."""

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from twins import assert_nearest

from partita.kernels import Extent, Partition, Rows, group_means


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    screen=st.sampled_from(["floats", "rows", "bytes", "tree"]),
    dtype=st.sampled_from([np.float32, np.float64]),
    scale=st.integers(-20, 20),
    offset=st.integers(-1, 14),
    tails=st.sampled_from([0, 1, 4]),
    seed=st.integers(0, 2**32),
)
def test_labels_and_sums_follow_the_centres(kernel, screen, dtype, scale, offset, tails, seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 5 if screen == "tree" else rng.choice([12, 200]))
    n, k = rng.integers(1, 1500 if screen == "tree" else 150), rng.integers(1, 80)
    X = rng.normal(size=(n, d)) * np.exp(tails * rng.normal(size=(n, 1))) + 10.0**offset
    X = (X * 10.0**scale).astype(dtype)
    rows, centers = Rows(X), X[rng.integers(n, size=k)].astype(float)
    partition = Partition(rows, k, Extent.of(rows).grid(), None, screen)
    for _ in range(4):
        partition.assign(centers)
        assert_nearest(partition.labels, X, centers)
        moves = rng.normal(size=(k, d)) * (rng.random((k, 1)) < rng.random())
        centers = centers + moves * 10.0 ** (scale - rng.integers(8))
        if rng.random() < 0.5:
            centers = centers.astype(dtype).astype(float)
    assert (partition.sums.means()[0] == group_means(X, partition.labels, k)[0]).all()
