"""Inputs large and wide enough for mini-batches keep every promise."""

import tracemalloc

import numpy as np
import pytest
from twins import assert_nearest, blobs

from partita import EvolutionarySOM, InputError, KMeans, kernels, listening
from partita.metrics import adjusted_rand


def embeddings(n=6000, d=96, seed=0):
    """No clear groups, and spread that falls off slowly over the axes."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(5, (n, d)) / np.sqrt(np.arange(1, d + 1))
    return (X + 0.3).astype(np.float32)


def stages(fit):
    seen = set()
    with listening(progress=lambda stage, *_: seen.add(stage)):
        fit()
    return seen


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [2, 40, 300])
def test_the_same_bits_in_any_order_and_on_any_kernel_and_threads(k, metric):
    X, before = embeddings(), kernels.kernel_name()
    model = KMeans(k, metric=metric, n_threads=1)
    assert "training" in stages(lambda: model.fit(X))
    assert (model.labels_ == model.predict(X)).all()
    assert model.inertia_ == pytest.approx(-model.score(X))
    assert (np.diff(np.bincount(model.labels_, minlength=k)) <= 0).all()
    if metric == "euclidean":
        assert_nearest(model.labels_, X, model.cluster_centers_)
    order = np.random.default_rng(0).permutation(len(X))
    try:
        for name in kernels.available_kernels():
            kernels.use_kernel(name)
            other = KMeans(k, metric=metric, n_threads=3).fit(X[order])
            assert (other.cluster_centers_ == model.cluster_centers_).all()
            assert (other.labels_ == model.labels_[order]).all()
    finally:
        kernels.use_kernel(before)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_error_is_below_that_of_converged_iterations(metric):
    X = embeddings()
    classic = KMeans(150, metric=metric, relocate=False).fit(X)
    assert KMeans(150, metric=metric).fit(X).inertia_ < 0.995 * classic.inertia_


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("n", "k"), [(20_000, 3), (20_000, 30), (12_000, 200)])
def test_every_blob_is_found_however_uneven(n, k, seed):
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, k + 1)
    truth = rng.choice(k, n, p=shares / shares.sum())
    X = rng.normal(size=(n, 48)) + 3 * rng.normal(size=(k, 48))[truth] + 1e6
    model = KMeans(k, random_state=seed).fit(X)
    # With many small blobs, to merge two and split the largest may be better still.
    planted = KMeans(init=kernels.group_means(X, truth, k)[0]).fit(X)
    assert model.inertia_ < 1.015 * planted.inertia_
    if k < 200:
        assert adjusted_rand(truth, model.labels_) == 1
        np.testing.assert_allclose(
            model.cluster_centers_[0], X[truth == 0].mean(axis=0), rtol=1e-12
        )


@pytest.mark.parametrize("k", [4, 40])
@pytest.mark.parametrize("distance", [300, 1e6, 1e20])
def test_a_few_far_rows_get_a_centre(k, distance):
    X = embeddings(40_000, 48)
    X[:3] += distance
    labels = KMeans(k).fit(X).labels_
    assert (labels == labels[0]).nonzero()[0].tolist() == [0, 1, 2]


def test_a_whole_weight_is_that_many_copies():
    X, weights = embeddings(), np.random.default_rng(0).integers(4, size=6000)
    weights[7] = 3000
    weighted = KMeans(20).fit(X, sample_weight=weights)
    assert (
        weighted.cluster_centers_ == KMeans(20).fit(X.repeat(weights, 0)).cluster_centers_
    ).all()


@pytest.mark.parametrize("params", [{}, {"size_max": 900}])
def test_equal_rows_of_unequal_weights_may_come_in_any_order(params):
    X, weights = embeddings(), np.random.default_rng(0).random(6000)
    X[::2] = X[:300].repeat(10, axis=0)
    fits = [KMeans(9, **params).fit(X[::way], sample_weight=weights[::way]) for way in (1, -1)]
    assert (fits[0].cluster_centers_ == fits[1].cluster_centers_).all()


def test_groups_too_tight_for_float32_are_still_split():
    X, truth = blobs(6000, 100, 6)
    X = X * 1e-9 + np.eye(100)[truth % 2]
    assert adjusted_rand(truth, KMeans(6).fit(X).labels_) == 1


def test_flags_and_the_genetic_search_take_no_mini_batches():
    X = embeddings()
    assert "training" not in stages(lambda: KMeans(5).fit(X > 0.3))
    assert len(EvolutionarySOM(3, max_epochs=2).fit(X).history_) > 1


def test_a_tolerance_that_is_given_is_iterated_to():
    X = embeddings()
    model = KMeans(10, tol=0).fit(X)
    means = [X[model.labels_ == label].mean(axis=0, dtype=float) for label in range(10)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-6)


def test_more_starts_are_no_worse():
    X = embeddings()
    assert KMeans(10, n_init=3).fit(X).inertia_ < 1.002 * KMeans(10).fit(X).inertia_


def test_refining_a_small_sample_on_a_stream_nears_the_fit_in_memory():
    X = embeddings(30_000)
    model = KMeans(100).fit(X[:1000]).refine(lambda: iter(np.array_split(X, 7)))
    assert model.inertia_ < 1.002 * KMeans(100).fit(X).inertia_


@pytest.mark.parametrize(
    ("dtype", "metric"),
    [("float16", "euclidean"), ("int8", "euclidean"), ("uint8", "cosine"), ("float32", "cosine")],
)
def test_compact_types_and_the_cosine_are_not_copied_whole(dtype, metric, tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "rows.npy", rng.integers(100, size=(40_000, 1024), dtype="u1").astype(dtype))
    X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    KMeans(2).fit(X[:3000])  # imports
    tracemalloc.start()
    labels = (model := KMeans(12, metric=metric).fit(X)).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size / 2
    assert (labels == model.labels_).all()
    assert (labels[:500] == model.predict(np.array(X[:500], np.float32))).all()


@pytest.mark.parametrize("params", [{}, {"trim": 0.01}, {"size_max": 2000}, {"metric": "cosine"}])
def test_rows_converted_by_the_block_give_what_their_floats_do(params):
    X = blobs(9000, 512, 5)[0].astype(np.float16)
    X[17] = 0
    ours, theirs = KMeans(5, **params).fit(X), KMeans(5, **params).fit(X.astype(np.float32))
    assert (ours.cluster_centers_ == theirs.cluster_centers_).all()
    assert (ours.labels_ == theirs.labels_).all()
    assert "metric" not in params or ours.labels_[17] == -1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_bad_value_in_a_late_block_is_named(metric):
    X = np.ones((9000, 512), np.float16)
    X[8000, 3] = np.nan
    with pytest.raises(InputError, match="NaN at row 8000, column 3"):
        KMeans(2, metric=metric).fit(X)


def test_a_tensor_that_offers_only_dlpack():
    X = blobs(100, 3, 2)[0]

    class Tensor:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    assert (KMeans(2).fit(Tensor()).labels_ == KMeans(2).fit(X).labels_).all()
