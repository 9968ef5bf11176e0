"""What code written for scikit-learn relies on, and centres that come from elsewhere."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from twins import blobs, squared_distances

from partita import InputError, KMeans
from partita.kernels import BlockPool

X = blobs(120, 3, 3)[0]


def test_verbose_prints_and_the_other_options_change_nothing(capsys):
    model = KMeans(3, algorithm="elkan", copy_x=False, verbose=1).fit(X)
    assert f"with inertia {model.inertia_:.10g}" in capsys.readouterr().out
    assert (KMeans(3).fit(X).labels_ == model.labels_).all()
    assert not capsys.readouterr().out


def test_a_function_as_init_is_called_for_each_start():
    starts = []

    def init(rows, k, random_state):
        starts.append(rows[random_state.choice(len(rows), k, replace=False)])
        return starts[-1]

    model = KMeans(5, init=init, n_init=4).fit(X)
    assert model.inertia_ == min(KMeans(init=start).fit(X).inertia_ for start in starts)
    assert len({start.tobytes() for start in starts}) == 4


def test_set_output():
    frame = pd.DataFrame(X, index=np.arange(120) + 5, columns=list("abc"))
    pipeline = clone(make_pipeline(StandardScaler(), KMeans(2)).set_output(transform="pandas"))
    result = pipeline.fit_transform(frame)
    assert list(result.columns) == list(pipeline.get_feature_names_out()) == ["kmeans0", "kmeans1"]
    assert result.index.equals(frame.index)
    with sklearn.config_context(transform_output="polars"):
        assert KMeans(2).fit_transform(X).schema.names() == ["kmeans0", "kmeans1"]


def test_weights_are_routed():
    weights = np.arange(120) % 3
    with sklearn.config_context(enable_metadata_routing=True):
        model = KMeans().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        search = GridSearchCV(model, {"n_clusters": [3]}).fit(X, sample_weight=weights)
        with pytest.raises(ValueError, match="not explicitly set"):
            make_pipeline(KMeans()).fit(X, sample_weight=weights)
    assert search.best_estimator_.inertia_ == KMeans(3).fit(X, sample_weight=weights).inertia_


def test_threadpoolctl_limits_the_pool():
    before = BlockPool().size
    with threadpool_limits(1):
        assert (BlockPool().size, BlockPool(3).size) == (1, 3)
    assert BlockPool().size == before


def test_the_error_for_an_unfitted_model_pickles():
    with pytest.raises(NotFittedError) as caught:
        KMeans().predict(X)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, NotFittedError)
    assert copy.args == caught.value.args


@pytest.mark.parametrize("kept", [[2, 0, 1], [1, 0]])
def test_edited_centres_are_respected_everywhere(kept):
    model = KMeans(3, relocate=False).fit(X)
    model.cluster_centers_ = model.cluster_centers_[kept]
    model.cluster_centers_[0] += 0.5
    apart = squared_distances(X, model.cluster_centers_)
    (loaded := KMeans()).set_state(model.get_state())
    for each in model, loaded:
        assert (each.predict(X) == apart.argmin(axis=1)).all()
        assert each.score(X) == pytest.approx(-apart.min(axis=1).sum())
        assert each.transform(X) ** 2 == pytest.approx(apart)
    assert (
        model.set_params(n_clusters=len(kept)).partial_fit(X).labels_ == apart.argmin(axis=1)
    ).mean() > 0.6


def test_from_centers_and_nearest():
    model = KMeans.from_centers([[0, 0], [4, 0], [0, 3], [0, 3]])
    assert model.nearest([[3, 0], [0, 2]], 3).tolist() == [[1, 0, 2], [2, 3, 0]]
    assert model.predict([[3, 0]]).tolist() == [1]
    cosine = KMeans.from_centers([[10, 0], [0, 1]], metric="cosine")
    assert cosine.nearest([[1, 0.9], [0, 0]], 2).tolist() == [[0, 1], [-1, -1]]
    with pytest.raises(InputError, match="n must be a whole number from 1 to 4"):
        model.nearest([[0, 0]], 5)
    with pytest.raises(InputError, match="NaN at row 0"):
        model.nearest([[0, np.nan]], 2)
