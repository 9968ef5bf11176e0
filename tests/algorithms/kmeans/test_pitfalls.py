"""Faults that other libraries have had, each with its right answer."""

import _thread
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from twins import blobs

from partita import InputError, KMeans, PartitaWarning, listening


def column(values, dtype=float):
    return np.array(values, dtype)[:, None]


@pytest.mark.parametrize(("offset", "dtype"), [(5e6, np.float32), (1.7e12, np.float64)])
def test_large_offset(offset, dtype):
    X = column(offset + np.array([0, 1, 10, 11]), dtype)
    model = KMeans(2).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1]
    assert model.cluster_centers_.ravel().tolist() == [offset + 0.5, offset + 10.5]
    assert model.inertia_ == 1


@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_magnitudes_that_cannot_be_squared_ask_for_rescaling(scale):
    with pytest.raises(InputError, match="rescale"):
        KMeans(2).fit(column([0, 1, 10, 11]) * scale)


@pytest.mark.parametrize(
    ("scale", "dtype"), [(1e130, "f8"), (1e-130, "f8"), (1e37, "f4"), (1e-43, "f4")]
)
def test_extreme_magnitudes_short_of_that(scale, dtype):
    X = (column([0, 1, 10, 11]) * scale).astype(dtype)
    assert KMeans(2).fit_predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_nan_and_infinity_are_located(value, word, metric):
    bad = column([-1, 1, value, 11])
    model = KMeans(2, metric=metric).fit(column([-1, 1, 10, 11]))
    for method in (model.predict, model.transform, model.score, model.partial_fit, model.fit):
        with pytest.raises(InputError, match=f"{word} at row 2, column 0"):
            method(bad)


def test_rows_times_clusters_passes_two_to_the_31():
    centers = column(range(32768))
    model = KMeans(32768, init=centers, max_iter=1).fit(centers)
    rows = np.arange(70_000) % 32768
    assert (model.predict(column(rows)) == rows).all()


def test_labels_follow_the_last_move():
    X = column([0, 2, 3, 10])
    model = KMeans(2, init=[[0], [2]], max_iter=1).fit(X)
    assert model.cluster_centers_.ravel().tolist() == [0, 5]
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("values", [[3, 3, 3, 8, 8], [0.1, 0.1, 0.1, 0.7, 0.7]])
def test_too_few_distinct_rows(values):
    with pytest.warns(PartitaWarning, match="only 2 of the 3 clusters"):
        model = KMeans(3).fit(column(values))
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]
    assert model.cluster_centers_.ravel() == pytest.approx([values[0], values[-1]])
    assert model.n_clusters_ == 2
    assert model.n_iter_ <= 3


def test_an_empty_cluster_is_refilled():
    model = KMeans(3, init=[[0.5], [10.5], [500]]).fit(column([0, 1, 10, 11]))
    assert len(set(model.labels_)) == 3
    assert model.inertia_ == 0.5
    assert model.n_iter_ <= 4


def test_refilling_ends_when_rows_run_out():
    with pytest.warns(PartitaWarning):
        model = KMeans(3, init=[[0], [20], [30]]).fit(column([4, 4, 9]))
    assert model.inertia_ == 0
    assert model.n_iter_ <= 4


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_row_without_weight_is_never_a_centre(init):
    for seed in range(20):
        model = KMeans(2, init=init, random_state=seed)
        model.fit(column([0, 2, 10, 12, 1000]), sample_weight=[1, 1, 1, 1, 0])
        assert model.cluster_centers_.ravel().tolist() == [1, 11]
        assert model.labels_[-1] == 1


@pytest.mark.parametrize("form", ["fortran", "strided", "read-only", "mapped", "big-endian"])
def test_the_callers_arrays_are_read_right_and_left_alone(form, tmp_path):
    def given(values):
        array = np.array(values, float)
        match form:
            case "fortran":
                return np.asfortranarray(array)
            case "strided":
                return np.repeat(array, 2, axis=-1)[..., ::2]
            case "big-endian":
                return array.astype(">f8")
            case "mapped":
                np.save(path := tmp_path / f"{array.size}-{array.ndim}.npy", array)
                return np.load(path, mmap_mode="r")
        array.flags.writeable = False
        return array

    values = [[0, 0], [0, 1], [9, 5], [9, 6]], [2, 2, 3, 3], [[0, 0], [9, 9]]
    X, weights, start = map(given, values)
    for model in (KMeans(2, init=start), KMeans(2)):
        model.fit(X, sample_weight=weights)
        assert sorted(model.cluster_centers_.tolist()) == [[0, 0.5], [9, 5.5]]
        model.cluster_centers_.flags.writeable = False
        assert (model.predict(X) == model.labels_).all()
    assert (X.tolist(), weights.tolist(), start.tolist()) == values


def test_threads_change_nothing():
    X = blobs(5000, 30, 3)[0]
    fits = [KMeans(3, n_init=10, n_threads=threads).fit(X) for threads in (1, 2, 4, 4)]
    assert len({(m.labels_.tobytes(), m.cluster_centers_.tobytes(), m.inertia_) for m in fits}) == 1


def test_fits_in_several_threads_give_the_serial_answers():
    X = np.random.default_rng(0).random((20_000, 6))

    def fit(seed):
        return KMeans(12, random_state=seed, max_iter=20).fit(X).cluster_centers_.tobytes()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(fit, range(6))) == list(map(fit, range(6)))


def threaded_labels():
    return KMeans(40, n_threads=2).fit_predict(blobs(5000, 30, 40)[0])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_fit():
    labels, context = threaded_labels(), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(threaded_labels()), daemon=True)
    child.start()
    assert (results.get(timeout=30) == labels).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_fit(threads):
    X = np.random.default_rng(0).random((100_000, 20))
    timer, started = threading.Timer(0.3, _thread.interrupt_main), time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        KMeans(500, n_init=10_000, n_threads=threads).fit(X)  # this would take an hour
    assert time.monotonic() - started < 20
    assert KMeans(2).fit_predict(column([0, 1, 10, 11])).tolist() == [0, 0, 1, 1]


def test_a_listener_can_stop_a_fit():
    def stop(stage, done, total):
        raise TimeoutError(stage)

    with listening(progress=stop), pytest.raises(TimeoutError):
        KMeans(2).fit(column([0, 1, 10, 11]))
