import os
import pickle
import signal

import numpy as np
import pytest
from twins import blobs

from partita import InputError, KMeans, listening
from partita.metrics import adjusted_rand

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


def test_refining_on_a_stream_nears_the_fit_in_memory():
    X = blobs(30_000, 6, 10, spread=2)[0].astype(np.float32)
    model = KMeans(10).fit(X[:300])
    rough = -model.score(X)
    model.refine(lambda: iter(np.array_split(X, 7)))
    best = KMeans(10).fit(X).inertia_
    assert model.inertia_ == pytest.approx(-model.score(X))
    assert model.inertia_ < 1.002 * best < rough
    assert (np.diff(np.bincount(model.predict(X))) <= 0).all()


def test_a_stream_that_cannot_start_afresh_is_refused():
    X = blobs(3000, 2, 3, spread=1)[0]
    once = iter(np.array_split(X, 3))
    with pytest.raises(InputError, match="start afresh"):
        KMeans(3).fit(X[:30]).refine(lambda: once)


@pytest.mark.parametrize(
    "params", [{}, {"metric": "cosine"}, {"trim": 0.02}, {"n_clusters": "auto"}]
)
def test_dask_with_its_own_start(params):
    X, truth = blobs(3000, 8, 4)
    array = da.from_array(X, chunks=((1000, 0, 1500, 500), (5, 3)))
    model = KMeans(**{"n_clusters": 4} | params).fit(array)
    labels = model.labels_.compute()
    assert adjusted_rand(truth[labels >= 0], labels[labels >= 0]) == 1
    assert (labels == model.predict(X)).all()


def test_dask_refills_an_empty_cluster_as_memory_does():
    X, start = blobs(500, 2, 3)[0], [[0, 0], [1e6, 0], [0, 1e6]]
    model = KMeans(init=start).fit(da.from_array(X, chunks=(70, 2)))
    assert (model.cluster_centers_ == KMeans(init=start).fit(X).cluster_centers_).all()


def test_a_cluster_gives_the_same_centres_even_if_a_worker_dies():
    X = blobs(20_000, 5, 6, spread=1)[0].astype(np.float32)
    model = KMeans(8, init=X[:8], max_iter=6)
    centers, labels = model.fit(X).cluster_centers_, model.labels_
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        array = da.from_array(X, chunks=(1700, 5))
        assert (model.fit(array).cluster_centers_ == centers).all()
        doomed = list(client.run(os.getpid).values())[:1]

        def kill_a_worker(stage, done, total):
            if done == 2:
                os.kill(doomed.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

        with listening(progress=kill_a_worker):
            model.fit(array)
        assert not doomed
        assert (model.cluster_centers_ == centers).all()
        assert (model.labels_.compute() == labels).all()


@pytest.mark.parametrize(
    ("n", "d", "params"),
    [
        (50_000, 3, {"n_clusters": np.int64(6)}),
        (50_000, 3, {"n_clusters": 6, "trim": 0.03}),
        (50_000, 3, {"n_clusters": "auto"}),
        (900, 3, {"n_clusters": 6, "metric": "cosine"}),
        (30_000, 50, {"n_clusters": 5}),
        (15_000, 80, {"n_clusters": 50}),
    ],
)
def test_dask_gives_the_centres_that_memory_does(n, d, params):
    X = blobs(n, d, 4, spread=2)[0].astype(np.float32)
    X[::3], X[1::30] = X[0], X[1 : n // 3 : 10]  # one heavy row, and many pairs
    ours, model = (
        KMeans(**params).fit(da.from_array(X, chunks=(n // 7, d))),
        KMeans(**params).fit(X),
    )
    assert (ours.cluster_centers_ == model.cluster_centers_).all()
    assert (ours.labels_.compute() == model.labels_).all()


@pytest.mark.parametrize("seed", range(4))
def test_dask_finds_a_few_far_rows(seed):
    X = blobs(300_000, 2, 3, seed)[0]
    X[:8] += 5000
    labels = KMeans(4, random_state=seed).fit(da.from_array(X, chunks=(70_000, 2))).labels_
    assert (labels.compute() == 3).nonzero()[0].tolist() == list(range(8))


def test_dask_is_answered_block_by_block_and_is_not_pickled(monkeypatch):
    X = blobs(5000, 4, 3)[0]
    array = da.from_array(X, chunks=((2000, 0, 3000), 2))
    monkeypatch.setattr(da.Array, "__array__", None)
    model = KMeans(3).fit(array)
    assert model.score(array) == pytest.approx(model.score(X))
    assert (model.transform(array).compute() == model.transform(X)).all()
    assert (model.nearest(array, 2).compute() == model.nearest(X, 2)).all()
    assert len(pickle.dumps(model)) < 2000


def test_frames_are_matched_by_name_on_dask_and_in_a_stream():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    frame = pd.DataFrame(blobs(900, 3, 3)[0], columns=list("abc"))
    model, turned = KMeans(3).fit(dd.from_pandas(frame, 3)), frame[list("cab")]
    labels = KMeans(3).fit(frame).labels_
    assert (model.predict(dd.from_pandas(turned, 2)).compute() == labels).all()
    assert (model.refine(lambda: [turned[:400], turned[400:]]).predict(frame) == labels).all()
