import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import twins
from scipy import sparse
from sklearn import cluster
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from twins import blobs

from partita import InputError, KMeans, listening
from partita.metrics import adjusted_rand

TEXTBOOK = [[5, 3], [10, 15], [15, 12], [24, 10], [30, 45]]
TEXTBOOK += [[85, 70], [71, 80], [60, 78], [55, 52], [80, 91]]

pytestmark = pytest.mark.filterwarnings("ignore:Estimator KMeans does not inherit")


def test_the_worked_example():
    lines = []
    with listening(trace=lines.append):
        model = KMeans(2, init=TEXTBOOK[:2]).fit(TEXTBOOK)
    assert [line.removeprefix("  centres: ") for line in lines if "centres" in line] == [
        "(5, 3), (47.78, 50.33)",
        "(13.5, 10), (63.5, 69.33)",
        "(16.8, 17), (70.2, 74.2)",
        "(16.8, 17), (70.2, 74.2)",
    ]
    assert ["(80,", "91)", "115.62", "103.32", "1"] in [line.split() for line in lines]
    assert (model.n_iter_, model.inertia_) == (4, pytest.approx(2964.4))
    assert model.labels_.tolist() == [0] * 5 + [1] * 5


def test_weighted_iterations_are_those_of_numpy():
    X = blobs(400, 5, 4, spread=1)[0]
    weights = np.random.default_rng(0).random(400)
    model = KMeans(6, init=X[:6], max_iter=4, tol=0).fit(X, sample_weight=weights)
    centers, labels = twins.lloyd(X, X[:6], 4, weights)
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-13)
    assert (model.labels_ == labels).all()


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_a_given_start_ends_where_scikit_learn_does(tol):
    X = blobs(3000, 6, 5, spread=1)[0]
    ours = KMeans(9, init=X[:9], tol=tol).fit(X)
    theirs = cluster.KMeans(9, init=X[:9], tol=tol).fit(X)
    assert ours.n_iter_ == theirs.n_iter_
    assert (ours.labels_ == theirs.labels_).all()
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X[:50]) == pytest.approx(theirs.score(X[:50]))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)


def test_scikit_learns_checks_pass_with_no_exception():
    model = KMeans(3)
    results = estimator_checks.check_estimator(model, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 45
    # It yields these only for subclasses of its own ClusterMixin.
    estimator_checks.check_clustering("KMeans", model)
    estimator_checks.check_clustering("KMeans", model, readonly_memmap=True)
    estimator_checks.check_clusterer_compute_labels_predict("KMeans", model)
    estimator_checks.check_estimators_partial_fit_n_features("KMeans", model)


def test_in_a_pipeline_and_a_grid_search():
    X, truth = blobs(300, 3, 4)
    grid = {"kmeans__n_clusters": [2, 4, 6]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), KMeans()), grid, scoring="adjusted_rand_score"
    )
    assert search.fit(X, truth).best_params_ == {"kmeans__n_clusters": 4}


def test_cosine_sees_directions_only():
    X = np.array([[1, 0], [50, 0], [0, 2], [0, 70], [0, 3], [0, 0]])
    model = KMeans(2, metric="cosine").fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [1, 1, 0, 0, 0, -1]
    assert model.cluster_centers_.tolist() == [[0, 1], [1, 0]]
    np.testing.assert_allclose(model.transform([[3, 4], [0, 0]]), [[0.2, 0.4], [1, 1]])
    assert model.score([[3, 4]]) == pytest.approx(-0.2)


def test_cosine_centres_are_unit_means_of_unit_rows():
    X = blobs(500, 8, 5, spread=1)[0]
    model = KMeans(5, metric="cosine", tol=0).fit(X)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    means = np.array([unit[model.labels_ == j].mean(axis=0) for j in range(5)])
    np.testing.assert_allclose(
        model.cluster_centers_ * np.linalg.norm(means, axis=1)[:, None], means
    )
    assert model.inertia_ == pytest.approx(
        (1 - (unit @ model.cluster_centers_.T).max(axis=1)).sum()
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_are_matched_by_name(frame):
    a, b = [0.0, 1, 10, 11], [11.0, 10, 1, 0]
    model = KMeans(2).fit(frame({"a": a, "b": b}))
    assert (model.predict(frame({"b": b, "a": a})) == model.labels_).all()
    with pytest.raises(InputError, match="lacks the column 'b'"):
        model.predict(frame({"a": a, "c": b}))


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (sparse.eye_array(900) * np.nan, {}, "NaN at row 0, column 0"),
        (TEXTBOOK, {"init": TEXTBOOK[:3], "n_clusters": 8}, "init has 3 centres"),
        ([1, 2, 3], {}, "2 dimensions"),
        ([["a"], ["b"]], {}, "not numbers"),
        ([[1, 2], [3]], {}, "not a matrix"),
        (np.ma.masked_equal(TEXTBOOK, 5), {}, "masked"),
        (TEXTBOOK, {"n_clusters": 11}, "11 clusters of 10 rows"),
        (TEXTBOOK, {"n_clusters": 10**9}, "from 1 to 100,000"),
        (TEXTBOOK, {"n_clusters": 2.5}, "whole number"),
        (TEXTBOOK, {"init": "kmeans++"}, "did you mean 'k-means"),
        (TEXTBOOK, {"init": [[1], [2]]}, "init must be n x 2"),
        (TEXTBOOK, {"init": [[1, np.nan]]}, "finite"),
        (TEXTBOOK, {"init": TEXTBOOK[:2], "n_clusters": 3}, "init has 2 centres"),
        (TEXTBOOK, {"metric": "manhattan"}, "unknown metric"),
        (TEXTBOOK, {"trim": 5}, "trim must be"),
        (TEXTBOOK, {"tol": float("nan")}, "tol must be"),
        (TEXTBOOK, {"random_state": "x"}, "random_state"),
    ],
)
def test_bad_input_is_named(X, params, message):
    with pytest.raises(InputError, match=message):
        KMeans(**params).fit(X)


@pytest.mark.parametrize("params", [{}, {"trim": 0.1}, {"metric": "cosine"}])
def test_state_and_pickle_predict_as_the_live_model(params):
    X = blobs(2000, 4, 5, spread=2)[0].astype(np.float32)
    model, loaded = KMeans(5, **params).fit(X), KMeans(5, **params)
    saved = json.dumps(model.get_state())
    loaded.set_state(json.loads(saved))
    assert len(saved) < 800
    assert (loaded.predict(X) == model.labels_).all()
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.labels_).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"centers": []},
        {"centers": [[1], [2, 3]]},
        {"weights": [1]},
        {"dtype": "O"},
        {"inertia": "x"},
    ],
)
def test_damaged_state_is_refused(damage):
    with pytest.raises(InputError, match=next(iter(damage))):
        KMeans().set_state(KMeans(2).fit(TEXTBOOK).get_state() | damage)


@pytest.mark.parametrize("arrival", ["shuffled", "sorted", "row by row"])
def test_partial_fit_finds_the_groups(arrival):
    X, truth = blobs(300 if arrival == "row by row" else 6000, 5, 6)
    order = np.argsort(truth) if arrival == "sorted" else np.arange(len(X))
    model = KMeans(6)
    for batch in np.array_split(order, len(X) if arrival == "row by row" else 30):
        model.partial_fit(X[batch])
    assert adjusted_rand(truth, model.predict(X)) == 1
    assert -model.score(X) == pytest.approx(KMeans(6).fit(X).inertia_, rel=1e-3)
