"""What all four estimators promise."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import partita
from partita import InputError, PartitaWarning
from partita.metrics import adjusted_rand

KINDS = [partita.SOM, partita.EvolutionarySOM, partita.RecursiveSOM, partita.Consensus]
pytestmark = pytest.mark.parametrize("kind", KINDS)


def noise(n=400, d=3, dtype=np.float64):
    return np.random.default_rng(n).random((n, d)).astype(dtype)


def reloaded(model):
    copy = type(model)(**model.get_params())
    copy.set_state(json.loads(json.dumps(model.get_state(), allow_nan=False)))
    return copy


def test_finds_plain_groups_and_numbers_them_by_size(kind, blobs):
    X, truth = blobs
    assert kind(n_clusters=3).fit_predict(X).tolist() == truth.tolist()


def test_chooses_k(kind, blobs):
    model = kind(n_clusters="auto").fit(blobs[0])
    assert model.n_clusters_ == model.k_choice_.k == 3
    assert model.k_choice_.structured


@pytest.mark.parametrize("X", [noise(), noise(dtype=np.float32), (noise() * 3).round()])
def test_live_saved_and_pickled_models_predict_the_training_labels(kind, X):
    model, new = kind(n_clusters=5).fit(X), noise(99) * 3
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    for copy in (model, reloaded(model), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict(X), model.labels_)
        assert np.array_equal(copy.predict(new), model.predict(new))
        assert copy.predict(X[7:8])[0] == model.labels_[7]


def test_many_rows_give_the_same_bits_on_any_threads_and_no_larger_state(kind):
    X = noise(30_000, 4)
    settings = {"max_epochs": 2} if kind is partita.EvolutionarySOM else {}
    one, three = (kind(n_clusters=4, n_threads=n, **settings).fit(X) for n in (1, 3))
    assert one.get_state() == three.get_state()
    assert np.array_equal(reloaded(one).predict(X), three.labels_)
    small = kind(n_clusters=4, **settings).fit(X[:2000])
    assert len(json.dumps(one.get_state())) < 1.5 * len(json.dumps(small.get_state()))


def test_fits_in_several_python_threads_give_the_serial_answers(kind):
    def fit(seed):
        return kind(n_clusters=4, random_state=seed).fit(noise(200)).get_state()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3))) == [fit(seed) for seed in range(3)]


@pytest.mark.parametrize("n", range(1, 6))
def test_a_few_rows(kind, n):
    X = np.arange(n)[:, None] * [1.0, 2.0]
    for k in {1, (n + 1) // 2, n}:
        assert len(set(kind(n_clusters=k).fit_predict(X))) == k
    with pytest.raises(InputError, match="cannot make"):
        kind(n_clusters=n + 1).fit(X)
    if n > 1:
        assert kind(n_clusters="auto").fit(X).n_clusters_ == 2


@pytest.mark.parametrize(
    ("values", "labels"), [([7] * 5, [0] * 5), ([3, 3, 3, 8, 8], [0, 0, 0, 1, 1])]
)
def test_too_few_distinct_rows_give_fewer_clusters_and_a_warning(kind, values, labels):
    X = np.array(values * 40, float)[:, None]
    with pytest.warns(PartitaWarning, match=f"only {max(labels) + 1} of the 3"):
        model = kind(n_clusters=3).fit(X)
    assert model.labels_.tolist() == reloaded(model).predict(X).tolist() == labels * 40


@pytest.mark.parametrize(
    ("offset", "scale", "dtype"),
    [(5e6, 1, np.float32), (1.7e12, 1, float), (0, 1e130, float), (0, 1e-130, float)],
)
def test_offsets_and_magnitudes(kind, offset, scale, dtype):
    X = (offset + scale * np.array([[0.0], [1], [2], [10], [11]])).astype(dtype)
    model = kind(n_clusters=2).fit(X)
    assert model.labels_.tolist() == reloaded(model).predict(X).tolist() == [0, 0, 0, 1, 1]


def test_more_columns_than_rows(kind):
    truth = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 2000)) + truth[:, None]
    assert adjusted_rand(truth, kind(n_clusters=2).fit_predict(X)) == 1


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_says_where_a_value_is_not_finite(kind, bad):
    X = noise(20)
    model = kind(n_clusters=2).fit(X)
    X[13, 1] = bad
    for call in (kind(n_clusters=2).fit, kind(n_clusters="auto").fit, model.predict):
        with pytest.raises(InputError, match="at row 13, column 1"):
            call(X)


def damaged(value):
    """Copies of a JSON value, each wrong in one place."""
    yield from (None, "x", -7, 1e300, 2**31 - 1, 0.5, [], {})
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: wrong} for wrong in damaged(item))
    elif isinstance(value, list) and value:
        yield from (value[1:], value + value[:1])
        for at in range(len(value) if len(value) <= 4 else 1):
            yield from ([*value[:at], wrong, *value[at + 1 :]] for wrong in damaged(value[at]))


def test_a_damaged_state_is_refused_or_still_gives_labels(kind):
    X, refused = noise(30, 2), 0
    model = kind(n_clusters=2).fit(X)
    for state in damaged(model.get_state()):
        if isinstance(state, dict):
            copy = kind()
            try:
                copy.set_state(state)
                labels = copy.predict(X)
            except InputError:
                refused += 1
            else:
                assert -1 <= labels.min() <= labels.max() < copy.n_clusters_
    assert refused > 30


def test_reports_progress_and_a_trace(kind, blobs):
    stages, lines = [], []
    with partita.listening(lambda stage, done, total: stages.append(stage), lines.append):
        traced = kind(n_clusters=3).fit(blobs[0])
    assert stages
    assert lines[0].startswith(("epoch 1", "generation 0", "level 1", "kmeans, k = 3"))
    assert traced.get_state() == kind(n_clusters=3).fit(blobs[0]).get_state()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_long_fit(kind):
    X = noise(300_000, 16, np.float32)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    start = time.process_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            kind(n_clusters=1000, n_threads=1).fit(X)
    finally:
        timer.cancel()
    assert time.process_time() - start < 2


def test_small_fits_do_not_import_scipy(kind):
    code = (
        "import sys, numpy, partita;"
        f"partita.{kind.__name__}(n_clusters='auto').fit(numpy.random.rand(99, 3));"
        "assert not {'scipy', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_scikit_learn_checks(kind):
    """No check is excused."""
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    quick = {"max_epochs": 2, "max_levels": 2, "epochs": 3}
    model = kind(n_clusters=3)
    model.set_params(**{name: quick[name] for name in quick if name in model.get_params()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        checks.check_estimator(model)
        checks.check_clustering(kind.__name__, model)


def test_in_a_scikit_learn_pipeline_on_a_frame(kind, blobs):
    pandas = pytest.importorskip("pandas")
    base, pipeline, preprocessing = (
        pytest.importorskip(f"sklearn.{name}") for name in ("base", "pipeline", "preprocessing")
    )
    frame = pandas.DataFrame(blobs[0][:, :3], columns=list("abc"))
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), kind(n_clusters=3))
    assert np.array_equal(base.clone(steps).fit(frame).predict(frame), blobs[1])
    assert np.array_equal(kind(n_clusters=3).fit(frame).predict(frame[list("cab")]), blobs[1])


def test_the_threads_of_blas_change_no_bit(kind):
    code = (
        "import numpy, partita;"
        "X = numpy.random.default_rng(0).random((1500, 100));"
        f"print(partita.{kind.__name__}(n_clusters=2).fit(X).get_state())"
    )
    one, two = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings)
        for settings in (
            dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], n) for n in "12"
        )
    )
    assert hash(one) == hash(two)
