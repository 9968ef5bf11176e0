"""A class or a function from a notebook gets all that a built-in has."""

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.mixture import GaussianMixture

import partita
from partita import InputError, PluginError, metrics
from partita.testing import check_algorithm, example_table

TABLE, TRUTH = example_table()
NUMBERS = {"y": TABLE["y"], "z": TABLE["z"]}


class Gaussians:
    own_criterion = "bic"

    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def fit(self, X):
        self.model = GaussianMixture(
            self.n_clusters, covariance_type="tied", reg_covar=1e-3, random_state=0
        )
        self.labels_ = self.model.fit_predict(X)

    def bic(self, X):
        return self.model.bic(X)

    def predict(self, X):
        return self.model.predict(X)

    def predict_proba(self, X):
        return self.model.predict_proba(X)


def test_k_is_chosen_by_the_models_own_score():
    result = partita.cluster(NUMBERS, Gaussians, scale="none")
    choice, X = result.k_choice, np.column_stack(list(NUMBERS.values()))
    assert (choice.k, choice.criterion, choice.higher_is_better) == (3, "bic", False)
    assert choice.curve[3] == min(choice.curve.values())
    assert choice.curve[3] == pytest.approx(result.estimator.bic(X))
    assert partita.cluster(NUMBERS, Gaussians, k_criterion="silhouette").k_choice.curve[3] < 1


def test_a_sweep_may_bring_the_scores():
    class Swept(Gaussians):
        def sweep(self, X, ks):
            return (partita.Trial(k, np.arange(len(X)) % k, abs(k - 4)) for k in ks)

    assert partita.cluster(NUMBERS, Swept, max_clusters=5).k_choice.curve == {
        2: 2,
        3: 1,
        4: 0,
        5: 1,
    }
    Swept.sweep = lambda self, X, ks: [(2, np.arange(len(X)) % 2)]
    with pytest.raises(PluginError, match="no score"):
        partita.cluster(NUMBERS, Swept)


def test_probabilities_reach_the_result():
    result = partita.cluster(NUMBERS, Gaussians, k=3)
    chances = result.predict_proba(NUMBERS)
    assert chances.argmax(axis=1).tolist() == result.labels.tolist()
    np.testing.assert_allclose(result.confidence, chances.max(axis=1))
    with pytest.raises(InputError, match="no probabilities"):
        partita.cluster(NUMBERS, "kmeans", k=3).predict_proba(NUMBERS)
    check_algorithm(Gaussians)


@pytest.mark.parametrize(
    "algorithm", [AgglomerativeClustering, AgglomerativeClustering(3), partita.KMeans]
)
def test_classes_and_estimators_need_no_plugin_file(algorithm):
    assert metrics.adjusted_rand(partita.cluster(TABLE, algorithm).labels, TRUTH) == 1


@pytest.mark.parametrize("algorithm", ["kmeans", "consensus", Gaussians])
def test_a_function_chooses_k(algorithm):
    def near_four(X, labels):
        return -abs(labels.max() + 1 - 4)

    choice = partita.cluster(TABLE, algorithm, k_criterion=near_four).k_choice
    assert (choice.k, choice.criterion) == (4, "near_four")


def test_a_registered_function_keeps_its_direction():
    choice = partita.cluster(TABLE, "kmeans", k_criterion=metrics.davies_bouldin).k_choice
    assert (choice.k, choice.higher_is_better) == (3, False)


def test_an_unregistered_class_is_saved_and_must_be_given_to_load():
    class Mine(partita.KMeans):
        pass

    (result := partita.cluster(TABLE, Mine)).save("m.json")
    with pytest.raises(InputError, match="algorithm="):
        partita.load("m.json")
    assert partita.load("m.json", algorithm=Mine).predict(TABLE).tolist() == result.labels.tolist()


def test_a_class_on_tables_gets_the_dataset():
    class ByMatrix:
        takes = "table"

        def fit(self, data):
            assert isinstance(data, partita.Table)
            assert len(data.sample(10)) == 10
            self.labels_ = partita.KMeans(3).fit_predict(data.matrix)

    expected = partita.cluster(TABLE, "kmeans", 3).labels
    assert partita.cluster(TABLE, ByMatrix).labels.tolist() == expected.tolist()
