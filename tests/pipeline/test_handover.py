"""Stability, examples, names, least sizes and the shares of new rows."""

import json
import re
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import partita
from partita import InputError, metrics, report
from partita.pipeline.stability import best_jaccard

FOUR = ["auto", "mixture", "rules", "kmeans"]


def blobs(*sizes, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(truth), 4))
    X += np.random.default_rng(1).uniform(-30, 30, (len(sizes), 4))[truth]
    return pd.DataFrame(X, columns=list("abcd")), truth


def by_sql(model, frame):
    with sqlite3.connect(":memory:") as database:
        frame.to_sql("t", database)
        return [row[0] for row in database.execute(f"SELECT {model.sql('sqlite')} FROM t")]


def test_the_jaccard_index_by_hand():
    codes, labels = np.array([0, 0, 0, 1, 1, -1]), np.array([5, 5, 7, 7, -1, 7])
    np.testing.assert_allclose(best_jaccard(codes, labels, 3), [2 / 3, 1 / 4, np.nan])


@pytest.mark.parametrize("algorithm", [*FOUR, "cluster2", "som", "esom", "rsom", "consensus"])
def test_real_groups_are_stable_and_slices_of_noise_are_not(algorithm):
    assert min(partita.cluster(blobs(200, 150, 100)[0], algorithm, 3).stability) > 0.9
    noise = np.random.default_rng(0).normal(size=(500, 8))
    assert max(partita.cluster(noise, algorithm, 3).stability) < 0.7


def test_each_cluster_has_its_own_stability_on_any_number_of_threads():
    frame, _ = blobs(3000, 25)
    one, two = (partita.cluster(frame, k=4, n_threads=n) for n in (1, 2))
    assert "stability" not in vars(one)
    assert one.stability == two.stability == [cluster.stability for cluster in one.clusters]
    assert max(one.stability[:3]) < 0.7 < 0.9 < one.stability[3]
    assert partita.cluster(blobs(200, 150, 100)[0]).at(2).stability == [1, 1]
    assert partita.explain(frame, one.labels).stability == [None] * 4


def test_examples_are_the_most_central_rows_or_all_of_a_few():
    x = np.concatenate([np.linspace(-1, 1, 41), [50, 51, 52]])
    table = {"town": [f"Town {i}" for i in range(44)], "x": x}
    result = partita.cluster(table, "kmeans", 2, scale="none")
    large, small = (cluster.examples for cluster in result.clusters)
    assert (large[0], set(large)) == ("Town 20", {f"Town {i}" for i in range(18, 23)})
    assert sorted(small) == ["Town 41", "Town 42", "Town 43"]
    assert "members: Town 42" in str(result)
    result.save("m.json")
    assert "Town" not in Path("m.json").read_text()
    unnamed = partita.cluster(table, "kmeans", 2, scale="none", ignore="town")
    assert sorted(unnamed.clusters[1].examples) == [41, 42, 43]


def test_e_mail_addresses_never_name_a_row():
    frame = blobs(30, 10)[0].assign(user=[f"p{i}@example.org" for i in range(40)])
    result = partita.cluster(frame)
    assert "example.org" not in report.html(result) + str(result) + json.dumps(result.to_json())


def test_outliers_are_counted_and_named():
    frame = blobs(2000, 2000)[0].assign(id=[f"c{i}" for i in range(4000)])
    frame.loc[:29, "a"] = 1e6 + np.arange(30)
    result = partita.cluster(frame, "kmeans", 2)
    document = result.to_json()
    assert (document["outlying_rows"], document["outliers"][0]["name"]) == (30, "c29")
    assert "30 rows with a cell far from the rest of its column: a = 1000029 for c29;" in str(
        result
    )


@pytest.mark.parametrize("algorithm", FOUR)
def test_names_reach_the_report_the_model_the_sql_and_the_outputs(cli, algorithm):
    frame, truth = blobs(60, 40, 20)
    frame.to_csv("t.csv", index=False)
    names = ["O'Neil's <b>", "rich, young", "東京"]
    run = f"cluster t.csv -a {algorithm} --model m.json --out o.csv --report r.html --json".split()
    document = cli(*run, "--names", "O'Neil's <b>, \"rich, young\",東京").json
    assert [cluster["name"] for cluster in document["clusters"]] == names
    assert "O&#39;Neil&#39;s &lt;b&gt;" in Path("r.html").read_text(encoding="utf-8")
    assert "rich, young" in cli("predict", "m.json", "t.csv", "--out", "p.parquet").out
    expected = [names[label] for label in truth]
    assert pd.read_csv("o.csv").cluster.tolist() == expected
    assert pd.read_parquet("p.parquet").cluster.tolist() == expected
    frame.loc[len(frame)] = np.nan
    assert by_sql(partita.load("m.json"), frame) == [*expected, None]


def test_renaming():
    result = partita.cluster(blobs(60, 40)[0])
    assert ([c.name for c in result.clusters], result.model.names) == (["0", "1"], {})
    assert result.rename({1: "few"}).rename({"0": "many"}) is result
    assert [c.name for c in result.clusters] == result.names == ["many", "few"]
    assert "'few'" in result.sql()
    assert result.model.renamed({"few": "some"}).names == {0: "many", 1: "some"}
    for names, words in [
        (["a"], "1 name for 2 clusters"),
        (["a", "a"], "both be called"),
        (["a", " "], "1 to 200 characters"),
        ("ab", "a list of texts"),
        ({2: "a"}, "no cluster 2"),
    ]:
        with pytest.raises(InputError, match=words):
            result.rename(names)


@pytest.mark.parametrize("algorithm", FOUR)
@pytest.mark.parametrize(
    ("sizes", "k", "least"),
    [
        ((500, 300, 200, 12), "auto", 50),
        ((500, 300, 200, 12), 4, 50),
        ((50,) * 10, "auto", 80),
        ((250, 40, 10), 3, 90),
        ((900, 100), "auto", 300),
    ],
)
def test_the_least_size_holds_and_the_model_agrees(algorithm, sizes, k, least):
    frame, _ = blobs(*sizes)
    result = partita.cluster(frame, algorithm, k, min_size=least)
    assert np.bincount(result.labels).min() >= least
    assert algorithm == "kmeans" or (np.diff(np.bincount(result.labels)) <= 0).all()
    assert result.k == k or result.k == result.k_choice.k
    result.save("m.json")
    model = partita.load("m.json")
    assert model.predict(frame).tolist() == by_sql(model, frame) == result.labels.tolist()


@pytest.mark.parametrize("algorithm", FOUR)
def test_a_least_size_leaves_the_larger_groups_whole(algorithm):
    frame, truth = blobs(500, 300, 200, 12)
    labels = partita.cluster(frame, algorithm, min_size=0.05).labels
    assert metrics.adjusted_rand(truth[:1000], labels[:1000]) == 1
    heavy = partita.cluster(frame, algorithm, 4, min_size=100, weight=np.where(truth < 3, 1, 10))
    assert metrics.adjusted_rand(truth, heavy.labels) == 1


def test_even_groups_that_are_all_too_small_merge_whole():
    frame, truth = blobs(*[100] * 8)
    labels = partita.cluster(frame, min_size=110).labels
    assert all(len(set(labels[truth == group])) == 1 for group in range(8))


def test_a_least_size_by_the_cosine_moves_borders_between_directions():
    rng = np.random.default_rng(0)
    angles = np.sort(np.append(rng.normal(0, 0.1, 75), rng.normal(1, 0.1, 25)))
    X = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(1, 100, (100, 1))
    result = partita.cluster(np.r_[X, [[0, 0]]], "kmeans", 2, metric="cosine", min_size=40)
    assert result.labels.tolist() == [0] * 59 + [1] * 41 + [-1]  # it bids for a little more
    assert (result.predict(7 * X) == result.labels[:-1]).all()


def test_a_least_size_that_cannot_hold_is_an_error(cli):
    blobs(60, 40)[0].to_csv("t.csv", index=False)
    assert "cannot make 3 clusters" in cli("cluster", "t.csv", "-k", 3, "--min-size", "34%").error
    assert "neither a number" in cli("cluster", "t.csv", "--min-size", "-1").error
    with pytest.raises(InputError, match="found no 2 clusters"):
        partita.cluster({"x": [0.5] * 9 + [7]}, "kmeans", 2, min_size=3)


def test_predict_shows_the_shares_then_and_now(cli):
    blobs(300, 100)[0].assign(w=[1] * 300 + [2] * 100).to_csv("then.csv", index=False)
    now = blobs(50, 150, seed=5)[0]
    now.to_csv("now.csv", index=False)
    now.assign(w=[3] * 50 + [1] * 150).to_csv("weighted.csv", index=False)
    cli("cluster", "then.csv", "--weight", "w", "--model", "m.json")
    assert "0 50 75.0% 25.0% -50.0 ▼" in " ".join(cli("predict", "m.json", "now.csv").out.split())
    for file, expected in ("weighted.csv", (0.6, 0.5, False)), ("then.csv", (0.6, 0.6, False)):
        first = cli("predict", "m.json", file, "--json").json["clusters"][0]
        assert (first["then"], first["now"], first["beyond_chance"]) == expected


def test_confidence_is_the_chance_of_the_cluster_given(cli):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    frame.to_csv("t.csv", index=False)
    cli("cluster", "t.csv", "-a", "mixture", "--model", "m.json", "--out", "o.csv", "--confidence")
    cli("predict", "m.json", "t.csv", "--out", "p.csv", "--confidence")
    chances = partita.load("m.json").predict_proba(frame).max(axis=1)
    for file in "o.csv", "p.csv":
        np.testing.assert_allclose(pd.read_csv(file).cluster_confidence, chances, atol=1e-4)
    refusal = cli("cluster", "t.csv", "-a", "kmeans", "--out", "k.csv", "--confidence").error
    assert "kmeans gives no confidence" in refusal
    assert not Path("k.csv").exists()


@pytest.mark.parametrize(("algorithm", "k"), [("auto", "auto"), ("auto", 2), ("kmeans", 4)])
def test_slices_of_uniform_noise_are_never_called_real(algorithm, k):
    X = np.random.default_rng(0).random((1500, 2))
    result = partita.cluster(X, algorithm, k)
    assert all(result.slices)
    for view in str(result), partita.report.html(result):
        assert not re.search(r"\b(stable|fair|distinct|well separated)\b", view)
    X[:750] += 3
    assert "a slice" not in str(partita.cluster(X, algorithm, k))


def test_rings_are_not_slices():
    angles, radii = np.arange(600) * 2.4, np.where(np.arange(600) % 2, 1, 0.4)
    X = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    result = partita.cluster(X, "consensus", 2)
    assert len(set(result.labels[::2])) == 1
    assert result.slices == [False, False]
