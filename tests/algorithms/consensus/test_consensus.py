import json

import numpy as np
import pytest

import partita
from partita import Consensus, InputError, KMeans, PluginError
from partita.metrics import adjusted_rand
from partita.testing import example_table


def curved(shape, seed, n=2000):
    angles, truth = np.linspace(0, np.pi, n), np.arange(n) % 2
    if shape == "moons":
        X = np.column_stack([np.cos(angles), np.sin(angles)])
        X[truth == 1] = [1, 0.5] - X[truth == 1]
    else:
        X = np.column_stack([np.cos(2 * angles), np.sin(2 * angles)]) * (1 - truth[:, None] / 2)
    return X + np.random.default_rng(seed).normal(0, 0.05, X.shape), truth


def reloaded(model):
    copy = Consensus()
    copy.set_state(json.loads(json.dumps(model.get_state())))
    return copy


class Radius:
    """A plugin that can neither predict nor be saved, and leaves some rows out."""

    def fit(self, X):
        lengths = np.linalg.norm(X, axis=1)
        self.labels_ = np.where(lengths > 5, -1, lengths > 0.75)


class Short:
    def fit(self, X):
        self.labels_ = [0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", ["moons", "rings"])
def test_defaults_follow_curved_groups(shape, seed):
    (X, truth), (new, _) = curved(shape, seed), curved(shape, seed + 10)
    model = Consensus(2).fit(X)
    assert adjusted_rand(truth, model.labels_) >= 0.99
    assert adjusted_rand(truth, reloaded(model).predict(new)) >= 0.99
    assert model.confidence_.mean() > 0.99


def test_round_groups_keep_the_members_with_few_clusters(blobs):
    model = Consensus(3).fit(blobs[0])
    assert model.partitions_.shape == (20, 600)
    assert model.partitions_.max() < 8
    assert model.stability_.min() > 0.9


@pytest.mark.parametrize(
    "members",
    [
        "kmeans, som",
        ["kmeans", {"algorithm": "som", "shape": [3, 3]}],
        [KMeans(7), ("som", {"n_clusters": None}), "rules", "consensus"],
    ],
)
def test_ways_to_name_members(blobs, members):
    X, truth = blobs
    model = Consensus(3, members).fit(X)
    assert model.details()["members"][:2] == ["kmeans", "som"]
    assert model.labels_.tolist() == reloaded(model).predict(X).tolist() == truth.tolist()


def test_repeats_of_a_member_differ_and_order_does_not_matter():
    X, quick = np.random.default_rng(0).random((300, 5)), {"algorithm": "kmeans", "relocate": False}
    model = Consensus(5, [quick, quick, "som"]).fit(X)
    assert adjusted_rand(*model.partitions_[:2]) < 1
    assert np.array_equal(model.labels_, Consensus(5, ["som", quick, quick]).fit_predict(X))


@pytest.mark.parametrize("member", [Radius, Radius()])
def test_a_member_that_cannot_predict_is_saved_as_prototypes(member):
    X, truth = curved("rings", 0)
    X[:2] = 9
    model = Consensus(2, [member]).fit(X)
    assert model.labels_[:2].tolist() == [-1, -1]
    assert adjusted_rand(truth[2:], model.labels_[2:]) == 1
    assert np.array_equal(reloaded(model).predict(X), model.labels_)
    assert len(model.get_state()["members"][0]["labels"]) <= 130


@pytest.mark.parametrize("k", [3, "auto"])
def test_table_members_see_the_table_and_survive_a_model_file(tmp_path, k):
    table, truth = example_table()
    result = partita.cluster(table, "consensus", k, members="rules,kmeans,rsom")
    assert adjusted_rand(truth, result.labels) > 0.95
    alone = partita.cluster(table, "rules", 3).labels
    assert np.array_equal(result.estimator.partitions_[0], alone)
    result.save(tmp_path / "model.json")
    assert np.array_equal(partita.load(tmp_path / "model.json").predict(table), result.labels)


def test_the_pipelines_scale_is_used():
    rng = np.random.default_rng(0)
    table = {"wide": rng.normal(0, 1000, 200), "parted": np.arange(200) % 2 + rng.random(200) / 9}
    for scale, least, most in (("standard", 0.9, 1), ("none", -0.1, 0.1)):
        labels = partita.cluster(table, "consensus", 2, scale=scale).labels
        assert least <= adjusted_rand(np.arange(200) % 2, labels) <= most


def test_a_faulty_member_is_named():
    with pytest.raises(PluginError, match=r"'Short'.* gave 1 labels for 5 rows"):
        Consensus(2, ["kmeans", Short]).fit(np.eye(5))


def nested(depth):
    return [{"algorithm": "consensus", "members": nested(depth - 1)}] if depth else ["kmeans"]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "1 to 1,000"),
        (["kmeans"] * 1001, "1 to 1,000"),
        (["kmaens"], "did you mean 'kmeans'"),
        ([{"algorithm": "som", "shap": 1}], "did you mean 'shape'"),
        ([{"n_clusters": 2}], "unknown algorithm"),
        (nested(2), "nested"),
    ],
)
def test_refusals(members, message):
    with pytest.raises(InputError, match=message):
        Consensus(2, members).fit(np.eye(5))
