import numpy as np
import pandas as pd
import pytest

import partita
from partita import InputError, metrics
from partita.table import limits

ALGORITHMS = ["auto", "mixture", "rules", "kmeans", "cluster2", "som", "esom", "rsom", "consensus"]


def groups(n, seed=0):
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    frame = pd.DataFrame(rng.normal(size=(n, 3)) + 7 * np.eye(3)[truth], columns=list("abc"))
    return frame.assign(kind=rng.choice(["x", "y", "z"], n)), truth, rng


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_whole_weight_equals_that_many_copies(algorithm):
    frame, _, rng = groups(150)
    weights = rng.integers(0, 5, 150)
    weighted = partita.cluster(frame.assign(n=weights), algorithm, weight="n")
    copied = partita.cluster(
        frame.loc[frame.index.repeat(weights)].reset_index(drop=True), algorithm
    )
    assert weighted.labels.repeat(weights).tolist() == copied.labels.tolist()
    assert weighted.sizes == copied.sizes
    assert list(map(str, weighted.rules)) == list(map(str, copied.rules))
    assert [c.typical for c in weighted.clusters] == [c.typical for c in copied.clusters]
    for own, other in zip(weighted.profile, copied.profile, strict=True):
        figure = "mean" if own["kind"] == "number" else "shares"
        for a, b in zip(own["clusters"], other["clusters"], strict=True):
            assert (a[figure], a["beyond_chance"]) == (pytest.approx(b[figure]), b["beyond_chance"])


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "cluster2"])
def test_other_weights_count_exactly_in_sizes_and_means(algorithm):
    frame, truth, rng = groups(300)
    weights = rng.lognormal(0, 0.4, 300) * np.array([1, 4, 2])[truth]
    result = partita.cluster(frame, algorithm, 3, weight=weights)
    assert metrics.adjusted_rand(truth, result.labels) > 0.85
    means = next(entry for entry in result.profile if entry["column"] == "a")["clusters"]
    for cluster, own in zip(result.clusters, means, strict=True):
        rows = result.labels == cluster.label
        assert (cluster.rows, cluster.size) == (rows.sum(), pytest.approx(weights[rows].sum()))
        assert own["mean"] == pytest.approx(np.average(frame.a[rows], weights=weights[rows]))
        covered = cluster.rule.covers(result.table)
        assert cluster.precision == pytest.approx(
            weights[covered & rows].sum() / weights[covered].sum()
        )
    assert [np.bincount(truth[result.labels == c]).argmax() for c in range(3)] == [1, 2, 0]


def test_kmeans_centres_are_weighted_means():
    table = {"x": [0, 1, 10, 14], "w": [0.5, 1.5, 0.25, 0.75]}
    result = partita.cluster(table, "kmeans", 2, weight="w", scale="none")
    assert sorted(result.estimator.cluster_centers_[:, 0]) == [0.75, 13]


@pytest.mark.parametrize("algorithm", ["auto", "rules", "kmeans"])
def test_weights_decide_which_groups_are_found(algorithm):
    rng, place = np.random.default_rng(0), np.arange(600) % 3
    table = {name: rng.normal(np.array([0, 12, 40])[place]) for name in "xy"}
    plain = partita.cluster(table, algorithm, 2, scale="none")
    light = partita.cluster(
        table, algorithm, 2, scale="none", weight=np.where(place < 2, 1.5, 1e-4)
    )
    assert metrics.adjusted_rand(plain.labels, place == 2) == 1
    assert metrics.adjusted_rand(light.labels, place == 0) == 1


@pytest.mark.parametrize("span", [(1, 6), (500, 5000)])
def test_copies_make_no_groups_of_noise(span):
    rng = np.random.default_rng(0)
    result = partita.cluster(rng.normal(size=(300, 5)), weight=rng.integers(*span, 300))
    assert not result.k_choice.structured


def test_row_order_does_not_matter():
    frame, _, rng = groups(400)
    frame["w"], order = rng.lognormal(size=400), rng.permutation(400)
    one, other = (
        partita.cluster(f, k=5, weight="w")
        for f in (frame, frame.iloc[order].reset_index(drop=True))
    )
    assert one.labels[order].tolist() == other.labels.tolist()


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, 2, -1, 1], "'w', row 3: -1 is not a weight"),
        ([1, None, 1, 1], "'w', row 2: a missing cell"),
        ([1, 1, "x", 1], "is not a number"),
        ([0, 0, 0, 0], "every row has the weight 0"),
    ],
)
def test_a_bad_weight_is_an_error(weights, words):
    with pytest.raises(InputError, match=words):
        partita.cluster({"x": [1.5, 2, 8, 9], "w": weights}, weight="w")


def test_a_streamed_file_is_weighted_profiled_and_named_from_all_its_rows(monkeypatch):
    frame, truth, rng = groups(30_000)
    frame = frame.assign(w=rng.lognormal(size=30_000), spend=rng.lognormal(truth, 2))
    frame.insert(0, "id", [f"r{i}" for i in range(30_000)])
    frame.to_csv("big.csv", index=False)
    monkeypatch.setattr(limits, "LARGE_BYTES", 1000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(partita.table.Source.sample, "__defaults__", (4000, 0))
    result = partita.cluster("big.csv", "mixture", weight="w", profile="spend", min_size=500)
    assert len(result.table) < 5000
    assert metrics.adjusted_rand(truth, result.labels) > 0.99
    assert list(result.sizes.values()) == pytest.approx(np.bincount(result.labels, frame.w))
    totals = np.bincount(result.labels, frame.w * frame.spend)
    assert [own["share_of_total"] for own in result.profile[0]["clusters"]] == pytest.approx(
        totals / totals.sum()
    )
    kinds = next(entry for entry in result.profile if entry["column"] == "kind")
    assert kinds["overall"]["shares"]["x"] == pytest.approx(
        np.average(frame.kind == "x", weights=frame.w)
    )
    for cluster in result.clusters:
        assert {result.labels[int(name[1:])] for name in cluster.examples} == {cluster.label}
    result.write("out.parquet", confidence=True)
    assert pd.read_parquet("out.parquet").cluster_confidence.min() > 0.5
