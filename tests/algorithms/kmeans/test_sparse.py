import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from twins import assert_nearest

from partita import InputError, KMeans, PartitaWarning, kernels
from partita.metrics import adjusted_rand


def texts(n=1500, topics=6, words=2000, seed=0, dtype="float64"):
    """Rows of 30 words, half of them from one of some topics of uneven size."""
    rng = np.random.default_rng(seed)
    truth = (topics * rng.random(n) ** 1.5).astype(int)
    columns = rng.integers(words, size=(n, 30))
    columns[:, :15] = truth[:, None] * 40 + rng.integers(40, size=(n, 15))
    X = sparse.coo_array(
        (rng.random(n * 30) + 0.5, (np.arange(n).repeat(30), columns.ravel())), (n, words)
    )
    return X.tocsr().astype(dtype), truth


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("topics", [2, 6, 12])
@pytest.mark.parametrize("seed", range(3))
def test_topics_are_found(metric, topics, seed):
    X, truth = texts(topics=topics, seed=seed)
    model = KMeans(topics, metric=metric).fit(X)
    assert adjusted_rand(truth, model.labels_) > 0.99
    assert (model.labels_ == model.predict(X.toarray())).all()
    assert model.inertia_ == pytest.approx(-model.score(X.toarray()))


def test_k_can_be_chosen():
    assert KMeans("auto").fit(texts(topics=4)[0]).n_clusters_ == 4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_same_bits_in_any_order_form_kernel_and_threads(dtype):
    X, before = texts(dtype=dtype)[0], kernels.kernel_name()
    model, order = KMeans(40, n_threads=1).fit(X), np.random.default_rng(0).permutation(1500)
    assert model.cluster_centers_.dtype == dtype
    assert_nearest(model.labels_, X.toarray(), model.cluster_centers_)
    forms = sparse.csc_matrix, sparse.coo_array, sparse.lil_array, sparse.csr_matrix
    try:
        for name, form in zip(kernels.available_kernels(), forms, strict=False):
            kernels.use_kernel(name)
            other = KMeans(40, n_threads=3).fit(form(X[order]))
            assert (other.cluster_centers_ == model.cluster_centers_).all()
            assert (other.labels_ == model.labels_[order]).all()
    finally:
        kernels.use_kernel(before)


@pytest.mark.parametrize("params", [{}, {"metric": "cosine"}, {"trim": 0.1}, {"size_max": 300}])
def test_iterations_from_a_start_are_those_on_dense_rows(params):
    X, weights = texts()[0], np.random.default_rng(0).integers(3, size=1500)
    start = X[:6].toarray() + np.random.default_rng(0).random((6, 2000)) / 100
    start[5] += 100  # an empty cluster, to be refilled
    start = start[:5] if "size_max" in params else start
    ours = KMeans(init=start, **params).fit(X, sample_weight=weights)
    dense = KMeans(init=start, **params).fit(X.toarray(), sample_weight=weights)
    assert (ours.labels_ == dense.labels_).all()
    np.testing.assert_allclose(ours.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(ours.transform(X), dense.transform(X.toarray()), atol=1e-6)
    assert (ours.nearest(X, 3) == dense.nearest(X.toarray(), 3)).all()


def test_a_whole_weight_is_that_many_copies():
    X, weights = texts()[0], np.random.default_rng(0).integers(4, size=1500)
    copies = KMeans(9).fit(X[np.arange(1500).repeat(weights)])
    weighted = KMeans(9).fit(X, sample_weight=weights)
    np.testing.assert_allclose(weighted.cluster_centers_, copies.cluster_centers_, atol=1e-14)


def test_batches():
    (X, truth), model = texts(3000), KMeans(6)
    for part in np.split(np.arange(3000), 5):
        model.partial_fit(X[part])
    assert adjusted_rand(truth, model.predict(X)) > 0.99
    first = X[model.predict(X) == 0].mean(axis=0)
    np.testing.assert_allclose(model.cluster_centers_[0], first, atol=1e-2)


def test_empty_rows_repeated_entries_and_too_few_distinct_rows():
    X = sparse.csr_array(([1, 1, 2, 0, 5], [7, 7, 7, 3, 9], [0, 2, 4, 4, 5]), (4, 100_000))
    with pytest.warns(PartitaWarning, match="only 2 of the 3"):
        assert KMeans(3, metric="cosine").fit(X).labels_.tolist() == [0, 0, -1, 1]
    assert KMeans(3).fit(X).inertia_ == 0
    assert X.data.tolist() == [1, 1, 2, 0, 5]


def test_a_bad_value_is_named():
    X = texts()[0].tolil()
    X[700, 11] = np.inf
    for work in KMeans(2).fit, KMeans(2).fit(texts()[0]).predict:
        with pytest.raises(InputError, match="infinity at row 700, column 11"):
            work(X)


def test_memory_is_little_more_than_the_centres():
    X = texts(4000, words=20_000)[0]
    tracemalloc.start()
    centers = KMeans(200, max_iter=4).fit(X).cluster_centers_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * centers.nbytes
