import numpy as np
import pytest

import partita


def entry(result, name):
    return next(each for each in result.profile if each["column"] == name)


def test_an_entry_by_hand():
    table = {"x": [1, 3, None, 6.5, 9.5], "c": ["a", "a", "b", "b", None]}
    result = partita.explain(table, [0, 0, 0, 1, 1])
    x, c = entry(result, "x"), entry(result, "c")
    assert x["overall"] == {"mean": 5, "missing": 0.2}
    figures = [[own[key] for key in ("mean", "index", "share_of_total")] for own in x["clusters"]]
    np.testing.assert_allclose(figures, [[2, 40, 0.2], [8, 160, 0.8]])
    assert c["overall"]["shares"] == {"a": 0.5, "b": 0.5}
    assert (c["clusters"][1]["shares"], c["clusters"][1]["index"]) == (
        {"a": 0, "b": 1},
        {"a": 0, "b": 200},
    )


def test_means_add_up_even_with_a_wild_cell():
    rng = np.random.default_rng(0)
    x = rng.normal(10 + 20 * (np.arange(400) % 2))
    x[0] = 1e6
    result = partita.cluster({"x": x, "y": rng.normal(9 * (np.arange(400) % 2))})
    means = [own["mean"] for own in entry(result, "x")["clusters"]]
    assert np.dot(means, list(result.sizes.values())) == pytest.approx(x.sum())


@pytest.mark.parametrize("weighted", [False, True])
def test_about_one_unrelated_column_in_a_hundred_gets_a_mark(weighted):
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 800, p=[0.5, 0.3, 0.17, 0.03])
    table = {f"n{i}": rng.lognormal(0, i % 2 + 0.1, 800) for i in range(200)}
    table |= {f"c{i}": rng.choice(list("abcd"), 800, p=[0.6, 0.3, 0.09, 0.01]) for i in range(200)}
    result = partita.explain(
        table, labels, weight=100 * rng.lognormal(0, 0.7, 800) if weighted else None
    )
    assert (
        sum(any(own["beyond_chance"] for own in each["clusters"]) for each in result.profile) <= 10
    )


@pytest.mark.parametrize("role", ["profile", "truth"])
def test_an_outcome_leads_where_it_differs_fourfold(role):
    rng, second = np.random.default_rng(0), np.arange(1000) >= 800
    churn = np.where(np.arange(1000) % np.where(second, 5, 20) == 0, "yes", "no")
    table = {"a": rng.normal(10 * second), "b": rng.normal(10 * second), "churn": churn}
    result = partita.cluster(table, **{role: "churn"})
    first = result.profile[0]
    assert (first["column"], first["used"]) == ("churn", False)
    assert first["clusters"][1]["beyond_chance"] == {"no": "lower", "yes": "higher"}
    assert "churn = yes for 20% of cluster 1, against 5% elsewhere." in str(result)
    assert result.clusters[1].typical[0] == "churn = yes (20%)"


def test_a_group_with_few_rows_and_most_of_the_profit_is_not_missed():
    rng, rich = np.random.default_rng(0), np.arange(2000) < 180
    profit = np.where(rich & (np.arange(2000) % 3 == 0), 8000, 10) * rng.uniform(0.5, 1.5, 2000)
    table = {name: rng.normal(6 * rich) for name in "abcde"} | {"profit": profit}
    result = partita.explain(table, rich.astype(int))
    share = profit[rich].sum() / profit.sum()
    assert 0.95 < share < 0.97
    assert result.clusters[1].typical[0].endswith(f"{share:.0%} of the total)")
    assert result.profile[0]["column"] == "profit"
