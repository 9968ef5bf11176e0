import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import partita
from benchmarks import personas
from partita import InputError, Mixture
from partita.metrics import adjusted_rand


def apart(frame):
    return frame.drop(columns="class"), frame["class"].to_numpy()


def tiers(n=90, seed=0, k=3):
    rng = np.random.default_rng(seed)
    group = np.arange(n) % k
    return rng, group, {name: 10 * group + rng.normal(size=n) for name in ("a", "b")}


@pytest.mark.parametrize("seed", range(40))
def test_obvious_groups_are_found_exactly(seed):
    table, group = apart(personas.obvious(seed))
    result = partita.cluster(table)
    assert adjusted_rand(group, result.labels) == 1
    assert result.k_choice.structured


@pytest.mark.parametrize("family", [f for f in personas.FAMILIES if f != "one cloud"])
def test_planted_personas_are_found(family):
    table, group = apart(personas.table(family, 1))
    assert adjusted_rand(group, Mixture().fit(table).labels_) > 0.8


@pytest.mark.parametrize("algorithm", ["auto", "kmeans"])
@pytest.mark.parametrize("zeros", [False, True])
def test_skewed_amounts_keep_their_tiers(algorithm, zeros):
    rng, group, _ = tiers(120)
    spend = rng.poisson(np.array([0.1, 40, 900])[group]) if zeros else 30 * 10.0**group
    spend = spend * (1 if zeros else rng.lognormal(0, 0.2, 120))
    assert adjusted_rand(group, partita.cluster({"spend": spend}, algorithm, 3).labels) == 1


@pytest.mark.parametrize("zeros", [0.4, 0.8])
@pytest.mark.parametrize("tops", [(5, 30), (40, 1200)])
def test_tiers_of_a_count_that_is_mostly_zero(zeros, tops):
    rng = np.random.default_rng(0)
    group = np.searchsorted([zeros, 0.6 + 0.4 * zeros], (np.arange(150) + 0.5) / 150)
    orders = np.rint(np.array([0, *tops])[group] * rng.uniform(0.75, 1.25, 150))
    assert adjusted_rand(group, partita.cluster({"orders": orders}).labels) == 1


def test_who_skipped_a_block_is_no_cluster():
    rng, group, table = tiers(k=2)
    skipped = rng.random(90) < 0.5
    table |= {f"q{j}": np.where(skipped, np.nan, rng.normal(size=90)) for j in range(8)}
    assert adjusted_rand(group, Mixture().fit(table).labels_) == 1


def test_a_flag_that_restates_a_number_earns_no_cluster():
    rng, group, table = tiers(600, k=2)
    height = rng.normal(170, 10, 600)
    table |= {"height": height, "tall": np.where(height > 170, "yes", "no")}
    assert adjusted_rand(group, Mixture().fit(table).labels_) == 1


@pytest.mark.parametrize("seed", range(6))
def test_one_cloud_is_called_so_and_still_divided(seed):
    rng = np.random.default_rng(seed)
    result = partita.cluster(np.exp(rng.normal(size=(300, 4)) + rng.normal(size=(300, 1))))
    assert not result.k_choice.structured
    assert 2 <= result.k <= 3
    assert max(result.sizes.values()) < 240
    assert "no real structure" in str(result)
    assert "separated" not in str(result)


def test_more_columns_than_rows():
    rng, group, _ = tiers(20, k=2)
    X = rng.normal(size=(20, 300)) + 4 * group[:, None] * (np.arange(300) < 30)
    model = Mixture().fit(X)
    assert model.k_choice_.structured
    assert adjusted_rand(group, model.labels_) == 1


@pytest.mark.parametrize("algorithm", ["auto", "rules", "kmeans"])
def test_a_far_group_gets_a_cluster_and_a_lone_cell_does_not(algorithm):
    rng, group, table = tiers(30_000, k=2)
    spend = 50 * 4.0**group * rng.lognormal(0, 0.15, len(group))
    spend[0] *= 1e5
    assert (
        adjusted_rand(group[1:], partita.cluster(table | {"s": spend}, algorithm).labels[1:]) == 1
    )
    spend[:150], group[:150] = 1e5 * rng.lognormal(0, 0.15, 150), 2
    assert adjusted_rand(group, partita.cluster({"s": spend}, algorithm, 3).labels) > 0.99


def test_a_far_group_does_not_leave_the_rest_undivided():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1500, 3)) + 3 * rng.uniform(size=(1500, 1))
    X[:6] += 300
    result = partita.cluster(X)
    assert list(result.sizes.values())[-1] == 6
    assert max(result.sizes.values()) < 1200
    assert "lie far off" in result.verdict


def test_of_two_crossed_groupings_the_more_telling_leads():
    rng, group, table = tiers(600)
    table |= {name: 10 * (group == j) + rng.normal(size=600) for j, name in enumerate("cde")}
    batch = rng.integers(2, size=600)
    table |= {"batch": np.array(["x", "y"])[batch], "day": 300 * batch + rng.normal(0, 9, 600)}
    result = partita.cluster(table)
    assert adjusted_rand(group, result.labels) == 1
    assert "batch" in result.verdict
    assert adjusted_rand(2 * group + batch, result.at(6).labels) == 1


def test_the_penguins_are_three_species(data):
    path = data("raw/penguins-raw.csv")
    assert adjusted_rand(pd.read_csv(path)["Species"], partita.cluster(path).labels) > 0.97


@pytest.mark.parametrize(
    "name", ["raw/winequality-red.csv", "raw/marketing_campaign.csv", "jobs/countries.csv"]
)
def test_real_exports_give_segments_to_present(data, name):
    result = partita.cluster(data(name))
    assert 3 <= result.k <= 8
    assert all(0.02 < size / len(result.labels) < 0.8 for size in result.sizes.values())
    assert all(len(str(cluster.rule)) < 160 for cluster in result.clusters)


def test_probabilities_state_and_blank_rows():
    table, _ = apart(personas.table("habit and gaps", 0))
    table.iloc[0] = None
    model = Mixture().fit(table)
    chances = model.predict_proba(table)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert model.labels_[0] == -1
    assert np.array_equal(chances.argmax(axis=1)[1:], model.labels_[1:])
    loaded = Mixture().set_state(json.loads(json.dumps(model.get_state())))
    assert np.array_equal(loaded.predict_proba(table), chances)


def test_neither_threads_nor_row_order_matter():
    table, _ = apart(personas.table("personas", 0))
    labels = Mixture(n_threads=1).fit(table).labels_
    assert np.array_equal(Mixture(n_threads=3).fit(table[::-1]).labels_[::-1], labels)


def test_auto_takes_rules_only_where_they_lose_nothing():
    assert partita.cluster(tiers()[2]).algorithm == "rules"
    result = partita.cluster(apart(personas.table("choices", 0))[0])
    assert (result.algorithm, result.rule_based) == ("mixture", False)
    assert "-a rules" in str(result)


def test_levels_nest_and_are_saved():
    table, _ = apart(personas.table("personas", 0))
    result = partita.cluster(table)
    levels = [result.at(k) for k in range(1, result.k + 4)]
    assert [level.k for level in levels] == list(range(1, result.k + 4))
    for coarse, fine in pairwise(levels):
        assert len(set(zip(coarse.labels, fine.labels, strict=True))) == fine.k
    for level in levels[1], levels[-1]:
        level.save("m.json")
        assert np.array_equal(partita.load("m.json").predict(table), level.labels)
    with pytest.raises(InputError, match="at most 2 clusters"):
        partita.cluster({"c": list("aabb")}).at(3)


def test_importance_is_about_zero_for_noise():
    rng, _, table = tiers(300)
    noise = {"x": rng.normal(size=300), "c": rng.choice(list("abcdefgh"), 300)}
    importance = partita.cluster(table | noise).importance
    assert min(importance["a"], importance["b"]) > 0.8
    assert max(importance["x"], importance["c"]) < 0.03


def test_rules_share_their_thresholds(data):
    tests = [
        test
        for rule in partita.cluster(data("jobs/cards.csv"), "rules").rules
        for complex_ in rule.alternatives
        for test in complex_
    ]
    for name in {test.column for test in tests}:
        cuts = sorted({b for t in tests if t.column == name for _, b in t.comparisons})
        assert all(high > 1.1 * low for low, high in pairwise(cuts))


def test_cosine_through_the_pipeline_is_the_estimators():
    rng, group, _ = tiers(300)
    X = (np.eye(3)[group] + 3 + rng.normal(0, 0.03, (300, 3))) * rng.lognormal(0, 1, (300, 1))
    result = partita.cluster(X, "kmeans", 3, metric="cosine")
    assert adjusted_rand(group, result.labels) == 1
    assert result.scores["silhouette"] > 0.9


def test_cluster2_ignores_the_order_of_rows():
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (80, 5)))
    labels = partita.cluster(table, "cluster2", 5).labels
    assert np.array_equal(partita.cluster(table[::-1], "cluster2", 5).labels[::-1], labels)


@pytest.mark.parametrize(("n", "d"), [(300, 10), (1000, 3), (1000, 20), (5000, 5)])
def test_the_chance_dips_of_uniform_noise_are_no_valleys(n, d):
    X = np.random.default_rng(n + d).uniform(size=(n, d))
    assert not partita.Mixture().fit(X).k_choice_.structured


def test_groups_are_found_although_each_column_is_uniform():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 2
    model = partita.Mixture().fit((truth[:, None] + rng.uniform(size=(600, 6))) / 2)
    assert model.k_choice_.structured
    assert partita.metrics.adjusted_rand(truth, model.labels_) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_cloud_with_heavy_tails_gets_segments_of_useful_size(seed):
    result = partita.cluster(np.random.default_rng(seed).standard_t(3, size=(400, 5)))
    assert not result.k_choice.structured
    assert np.bincount(result.labels).max() < 0.7 * 400


def test_the_verdict_says_when_max_clusters_hides_groups():
    X = np.random.default_rng(0).normal(size=(400, 3)) + 20 * np.eye(4, 3).repeat(100, axis=0)
    assert "more groups" in partita.cluster(X, max_clusters=3).verdict
    assert "more groups" not in partita.cluster(X, max_clusters=4).verdict
