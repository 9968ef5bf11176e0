import copy
import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from partita import InputError, NotFittedError, RuleClustering, as_table, listening
from partita.metrics import adjusted_rand


def texts(model):
    return [str(rule) for rule in model.rules_]


def customers(n_rows=600, seed=0):
    """Three groups that two tests define, other columns that follow them, and noise."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    return group, {
        "noise": rng.normal(size=n_rows),
        "coin": rng.choice(["heads", "tails"], n_rows),
        "plan": np.where(group == 0, "free", "paid"),
        "spend": (np.array([20, 20, 80])[group] + rng.uniform(-15, 15, n_rows)).round(1),
        "visits": rng.poisson(np.array([2, 9, 9])[group]),
    }


def test_planted_rules_are_found_and_worded_plainly():
    group, table = customers()
    model = RuleClustering(3).fit(table)
    assert np.array_equal(model.labels_, group)
    assert {name for rule in model.rules_ for name in rule.columns} == {"plan", "spend"}
    assert sum(len(c) for rule in model.rules_ for c in rule.alternatives) == 5
    assert "spend > 50" in texts(model)[2]


def test_intervals_are_merged():
    x = np.repeat([0.0, 10, 20], [30, 20, 10]) + np.random.default_rng(0).uniform(-1, 1, 60)
    assert texts(RuleClustering(3).fit({"x": x})) == ["x ≤ 5", "5 < x ≤ 15", "x > 15"]


def test_correlated_columns_count_once():
    rng = np.random.default_rng(0)
    group, body = rng.integers(2, size=800), rng.normal(size=800)
    table = {f"length{i}": body + rng.normal(size=800) / 4 for i in range(3)}
    model = RuleClustering(2).fit(table | {"marker": 8 * group + rng.normal(size=800)})
    assert adjusted_rand(group, model.labels_) > 0.98


def test_dates_print_as_dates():
    days = np.datetime64("2019-06-01") + np.append(np.arange(40), 400 + np.arange(30))
    assert texts(RuleClustering(2).fit({"day": days})) == ["day < 2020-01-01", "day ≥ 2020-01-01"]


def test_missing_cells_are_named_only_where_they_occur():
    table = {"x": [0.5, 1, 2, None, 10, 11, 12], "c": list("aaaabbb"), "y": [1.5, 2, 1, 2, 9, 8, 9]}
    model = RuleClustering(2).fit({"x": table["x"]})
    assert sum("or missing" in text for text in texts(model)) == 1
    complete = RuleClustering(2).fit({"y": table["y"]})
    assert complete.predict({"y": [None, 1]}).tolist() == [-1, 0]


def test_a_row_with_no_numbers_goes_where_its_categories_belong():
    rng = np.random.default_rng(0)
    group = np.arange(90) % 3
    table = {f"x{j}": 10 * group + rng.normal(size=90) for j in range(4)}
    for cells in table.values():
        cells[:3] = np.nan
    model = RuleClustering(3).fit(table | {"kind": np.array(list("abc"))[group]})
    assert adjusted_rand(group, model.labels_) == 1


def test_mixed_values_in_a_category_column():
    model = RuleClustering(3).fit({"c": ["red", "red", 7, 7, None, float("nan")]})
    assert sorted(texts(model)) == ["c = 7", "c = red", "c is missing"]


def test_na_can_be_a_value(tmp_path):
    (path := tmp_path / "t.csv").write_text("region\nNA\nNA\nEU\nEU\n")
    assert texts(RuleClustering(2).fit(as_table(path, na=[]))) == ["region = EU", "region = NA"]


def test_an_unseen_category_is_in_no_cluster():
    model = RuleClustering(2).fit({"colour": ["red", "red", "blue", "blue"]})
    assert model.predict({"colour": ["green", "red", "Blue"]}).tolist() == [-1, 1, 0]


def test_columns_are_matched_by_name():
    a, b = [0, 1, 10, 11], [11, 10, 1, 0]
    model = RuleClustering(2).fit({"a": a, "b": b})
    assert np.array_equal(model.predict({"b": b, "a": a}), model.labels_)
    with pytest.raises(InputError, match="'a'"):
        model.predict({"b": b})


@pytest.mark.parametrize(("n_rows", "k"), [(300, 4), (300, "auto"), (15_000, 3)])
def test_row_order_and_threads_change_nothing_on_structureless_data(n_rows, k):
    rng = np.random.default_rng(0)
    table = as_table(
        {
            "x": rng.random(n_rows),
            "y": rng.integers(9, size=n_rows),
            "c": rng.choice(list("abc"), n_rows),
        }
    )
    order = rng.permutation(n_rows)
    first = RuleClustering(k, n_threads=1).fit(table)
    second = RuleClustering(k, n_threads=3).fit(table.take(order))
    assert first.rules_ == second.rules_
    assert np.array_equal(first.labels_[order], second.labels_)


def test_equal_sizes_are_numbered_by_rule():
    assert RuleClustering(2).fit({"c": list("zzaa")}).labels_.tolist() == [1, 1, 0, 0]


def test_renumbering_moves_rules_and_labels_together():
    model = RuleClustering(2).fit({"c": list("aab")})
    model.renumber(np.array([1, 0]))
    assert (texts(model), model.labels_.tolist()) == (["c = b", "c = a"], [1, 1, 0])


@pytest.mark.parametrize("column", ["noise", "spend", "visits"])
def test_a_mistyped_cell_changes_no_other_row(column):
    _, table = customers(150)
    before = RuleClustering(3).fit(table).labels_
    table[column][0] = (abs(table[column][0]) + 1) * 1000
    assert adjusted_rand(RuleClustering(3).fit(table).labels_[1:], before[1:]) == 1


@pytest.mark.parametrize("heavy", ["x", "y", "c"])
def test_a_weight_decides_between_equal_structures(heavy):
    rng = np.random.default_rng(0)
    sides = rng.integers(2, size=(3, 400))
    table = {"x": 6 * sides[0] + rng.normal(size=400), "y": 6 * sides[1] + rng.normal(size=400)}
    model = RuleClustering(2, schema={heavy: {"weight": 5}}).fit(table | {"c": sides[2]})
    assert model.rules_[0].columns == (heavy,)


def test_balance_evens_the_sizes():
    x = np.random.default_rng(0).normal(size=400) + 9 * (np.arange(400) < 80)
    assert np.bincount(RuleClustering(2).fit({"x": x}).labels_).tolist() == [320, 80]
    assert np.bincount(RuleClustering(2, lef="balance,fit").fit({"x": x}).labels_).max() < 215


@pytest.mark.parametrize("k", [1, 2, 7, 40, 300])
def test_one_complex_a_cluster_on_request(k):
    X = np.random.default_rng(k).normal(size=(900, 3))
    model = RuleClustering(k, max_complexes=k).fit(X)
    assert [len(rule.alternatives) for rule in model.rules_] == [1] * k
    assert np.array_equal(np.unique(model.labels_), np.arange(k))


def test_as_many_clusters_as_distinct_rows():
    rng = np.random.default_rng(0)
    for _ in range(20):
        cells = rng.choice([0.5, 1.5, 70, None], size=(2, 12))
        table = {"x": cells[0].tolist(), "c": [cell and f"v{cell}" for cell in cells[1]]}
        k = len(set(zip(*table.values(), strict=True)))
        assert len(set(RuleClustering(k).fit(table).labels_)) == k
    with pytest.raises(InputError, match="distinct rows"):
        RuleClustering(3).fit({"x": [3, 3, 3, 8, 8]})


def test_rare_rows_outside_the_sample_are_covered():
    _, table = customers(40_000)
    table["plan"] = table["plan"].astype(object)
    table["plan"][:3], table["spend"][3:6] = ["trial", "staff", None], [np.nan, -1e9, 1e9]
    model = RuleClustering(3).fit(table)
    assert model.labels_.min() == 0
    assert np.array_equal(model.predict(table), model.labels_)
    small = RuleClustering(3).fit(customers(400)[1])
    assert len(json.dumps(model.get_state())) < 2 * len(json.dumps(small.get_state()))


def test_a_few_distinct_rows_among_many_copies():
    x = np.zeros(50_000)
    x[:2] = 5, 9
    assert np.bincount(RuleClustering(3).fit({"x": x}).labels_).tolist() == [49_998, 1, 1]


def test_wide_tables_and_many_categories():
    rng = np.random.default_rng(0)
    group = np.arange(300) % 2
    wide = rng.normal(size=(300, 400))
    wide[:, :40] += 6 * group[:, None]
    assert adjusted_rand(group, RuleClustering(2).fit(wide).labels_) > 0.95
    group, table = customers(6_000)
    table["shop"] = [f"s{code}" for code in rng.integers(2_000, size=6_000)]
    model = RuleClustering(3, schema={"shop": {"kind": "nominal"}}).fit(table)
    assert np.array_equal(model.labels_, group)


def test_auto_finds_clear_groups():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)) + 12 * np.eye(4)[rng.integers(4, size=500)]
    model = RuleClustering().fit(X)
    assert model.n_clusters_ == model.k_choice_.k == 4


def test_progress_is_reported_and_can_stop_the_fit():
    lines = []
    with listening(trace=lines.append):
        RuleClustering(3).fit(customers()[1])
    assert sum("chosen" in line for line in lines) == 1

    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with listening(progress=interrupt), pytest.raises(KeyboardInterrupt):
        RuleClustering(3).fit(customers()[1])


def test_estimator_conventions():
    _, table = customers(100)
    model = RuleClustering(3, max_complexes=4)
    with pytest.raises(NotFittedError):
        model.predict(table)
    labels = clone(model).fit_predict(table)
    assert np.array_equal(pickle.loads(pickle.dumps(model.fit(table))).predict(table), labels)


@pytest.mark.parametrize("params", [{"max_complexes": 2}, {"max_complexes": "few"}, {"lef": "x"}])
def test_bad_parameters(params):
    with pytest.raises(InputError, match=r"max_complexes|LEF"):
        RuleClustering(3, **params).fit(customers(50)[1])


def test_the_limit_on_clusters():
    with pytest.raises(InputError, match="to 2,000"):
        RuleClustering(2_001).fit({"x": np.linspace(0, 1, 3_000)})


def test_any_damage_to_the_state_is_refused_or_harmless():
    _, table = customers(100)
    state = RuleClustering(3).fit(table).get_state()

    def places(value, path=()):
        yield path
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield from places(value[key], (*path, key))

    refused = 0
    for path in places(state["rules"], ("rules",)):
        for junk in None, -1, 1e400, "plan", "spend", "date", [], {}, [[]], True:
            damaged = parent = copy.deepcopy(state)
            for key in path[:-1]:
                parent = parent[key]
            parent[path[-1]] = junk
            try:
                model = RuleClustering().set_state(damaged)
            except InputError:
                refused += 1
                continue
            assert model.predict(table).max() < model.n_clusters_
            assert all(str(rule) and rule.sql for rule in model.rules_)
    assert refused > 200
