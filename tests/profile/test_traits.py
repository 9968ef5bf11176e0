import numpy as np

from partita import Dataset, as_table, explain
from partita.concepts import describe
from partita.profile import Profile, traits


def typical(table, labels, rules=None):
    profile = Profile(Dataset.of(table), labels, labels.max() + 1)
    said = [rule.columns for rule in rules] if rules else [()] * profile.k
    return [list(map(str, each)) for each in traits(profile, said)]


def test_typical_adds_what_the_rule_does_not_say(shop):
    table, labels = shop
    gold = np.mean(table.column("card").values[labels == 0] == 0)
    assert typical(table, labels)[0][:2] == ["region = west (100%)", f"card = gold ({gold:.0%})"]
    phrases = typical(table, labels, [d.rule for d in describe(table, labels)])
    assert phrases[0][0].startswith("card = gold")
    assert phrases[2][0].startswith("visits is high (median ")


def test_nothing_is_typical_of_random_groups(shop):
    assert typical(shop[0], np.random.default_rng(5).integers(3, size=600)) == [[], [], []]


def test_typical_dates_and_gaps():
    days = np.datetime64("2021-03-01") + np.arange(42)
    table = as_table({"day": days, "x": [None] * 21 + [0.5, 1.5, 2.5] * 7})
    assert typical(table, np.arange(42) // 21) == [
        ["day is early (median 2021-03-11)", "x is missing (100%)"],
        ["day is late (median 2021-04-01)"],
    ]


def test_a_scale_is_told_by_its_end():
    answers = ["never", "rarely"] * 20 + ["sometimes", "often", "always", "often"] * 10
    assert typical(as_table({"shops": answers}), np.arange(80) // 40) == [
        ["shops ≤ rarely (100%)"],
        ["shops ≥ sometimes (100%)"],
    ]


def test_two_numbers_are_told_by_shares_and_a_few_answers_are_no_trait():
    side = np.arange(400) // 200
    voted = np.where(np.arange(400) % 10 == 0, 2 - side, 1 + side)
    follow_up = np.where(np.arange(400) % 10 == 1, side + np.arange(400) / 1000, np.nan)
    table = as_table({"voted": voted, "follow_up": follow_up}, {"voted": "number"})
    assert typical(table, side) == [["voted = 1 (90%)"], ["voted = 2 (90%)"]]


def test_a_small_clusters_one_column_is_found_among_very_many():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [150, 140, 10])
    X = rng.normal(size=(300, 500))
    X[labels == 0, :400] += 2
    X[labels == 2, 450:452] += 9
    result = explain(X, labels)
    assert len(result.statistics.shortlist) < 250
    said = str(result.clusters[2].rule) + " ".join(result.clusters[2].typical)
    assert "x451" in said
    assert "x452" in said
    assert len(result.profile) == len(result.importance) == 500
