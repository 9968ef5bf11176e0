import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as peer

import partita
from partita import InputError, PartitaWarning, registry
from partita.plain import plain_score
from partita.testing import example_table


def test_every_form_of_a_table_gives_the_same_labels(penguins):
    expected = partita.cluster(penguins, k=3).labels
    frame = pd.read_csv(penguins)
    for table in (str(penguins), frame, pl.from_pandas(frame), partita.as_table(penguins)):
        result = partita.cluster(table, k=3)
        np.testing.assert_array_equal(result.labels, expected)
        np.testing.assert_array_equal(result.predict(table), expected)


def test_scores_agree_with_scikit_learn():
    matrix = np.random.default_rng(0).normal(size=(200, 3))
    truth = np.where(matrix[:, 0] > 0, "high", "low")
    result = partita.cluster(matrix, "kmeans", 3, truth=truth, scale="none")
    for name, given in [
        ("silhouette", matrix),
        ("davies_bouldin", matrix),
        ("adjusted_rand", truth),
    ]:
        expected = getattr(peer, f"{name}_score")(given, result.labels)
        assert result.scores[name] == pytest.approx(expected, rel=1e-6)


def test_rows_without_a_true_label_are_not_scored():
    table = {"x": [0, 1, 2, 10, 11, 12], "kind": ["a", None, "a", "b", "b", None]}
    assert partita.cluster(table, k=2, truth="kind").scores["adjusted_rand"] == 1


def test_descriptions_wait_until_asked_for_and_carry_their_figures(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("partita.concepts.describe", pytest.fail)
        result = partita.cluster({"x": [0, 1, 2, 10, 11]}, "kmeans", 2)
    assert all("precision 100%, coverage 100%" in str(rule) for rule in result.rules)


def test_centres_of_an_array_are_its_means_but_for_a_mistyped_cell():
    matrix, labels = np.random.default_rng(0).random((300, 3)), np.arange(300) % 3 - 1
    clean = matrix.copy()
    matrix[4, 1], clean[4, 1] = 1e6, np.nan
    found = [list(center.values()) for center in partita.explain(matrix, labels).centers]
    np.testing.assert_allclose(found, [np.nanmean(clean[labels == c], axis=0) for c in (0, 1)])


def test_centres_skip_missing_cells_and_print_dates():
    table = {
        "x": [1.0, 3.0, np.nan, 1e308, 1.5e308],
        "day": ["2024-01-01", "2024-01-05", "2024-01-03", "2025-06-01", "2025-06-03"],
        "kind": ["b", "a", "b", None, None],
    }
    assert partita.explain(table, [0, 0, 0, 1, 1], scale="standard").centers == [
        {"x": 2, "day": "2024-01-03", "kind": "b"},
        {"x": 1.25e308, "day": "2025-06-02", "kind": None},
    ]


@pytest.mark.parametrize(
    ("labels", "sizes", "names"),
    [
        (np.array([7, 7, -1, 2, 2]), {2: 2, 7: 2}, ["2", "7"]),
        ([1.0, 1.0, np.nan, 0.0, 0.0], {0: 2, 1: 2}, ["0", "1"]),
        (["NA", "NA", None, "EU", "EU"], {0: 2, 1: 2}, ["EU", "NA"]),
        (pd.Series(["b", "b", None, "a", "a"], dtype="category"), {0: 2, 1: 2}, ["a", "b"]),
    ],
)
def test_explain_takes_labels_of_any_type(labels, sizes, names):
    result = partita.explain({"x": [0, 1, 5, 10, 11]}, labels)
    assert (result.sizes, result.unassigned) == (sizes, 1)
    assert [cluster.name for cluster in result.clusters] == names
    assert [(c.precision, c.coverage) for c in result.clusters] == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 1], "30 rows"), ([-1] * 30, "no row has a label"), (range(30), "label of its own")],
)
def test_explain_refuses_what_is_no_grouping(labels, message):
    with pytest.raises(InputError, match=message):
        partita.explain({"x": np.arange(30.0)}, labels)


@pytest.mark.parametrize(
    "arguments", [{"k": 2.5}, {"k": True}, {"k": "3"}, {"scale": "z"}, {"seed": -1}, {"colour": 1}]
)
def test_bad_arguments_are_refused(penguins, arguments):
    with pytest.raises(InputError):
        partita.cluster(penguins, **arguments)


def test_the_progress_callback_hears_of_the_work_and_can_stop_it(penguins):
    stages = []
    partita.cluster(penguins, progress=lambda stage, done, total: stages.append(stage))
    assert {"reading", "fitting auto", "finding groups"} <= set(stages)
    with pytest.raises(ZeroDivisionError):
        partita.cluster(penguins, progress=lambda *event: 1 / 0)


def test_no_output_overwrites_the_input(write):
    result = partita.cluster(write("t.csv", "x\n0\n1\n10\n11\n"), k=2)
    for save in (result.save, result.write, lambda path: partita.report.write_html(result, path)):
        with pytest.raises(InputError, match="overwrite"):
            save("t.csv")


@pytest.mark.parametrize("algorithm", ["kmeans", "rules"])
@pytest.mark.parametrize("k", [1, 4])
def test_extreme_k_gives_strict_json_and_views(algorithm, k):
    result = partita.cluster({"x": [0, 1, 10, 11]}, algorithm, k)
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["k"] == k
    assert "4 rows" in str(result)
    assert "4 rows" in partita.report.html(result)


def test_scores_past_json_are_null_or_text():
    assert [plain_score(x) for x in (np.inf, np.nan, 53, 15 * 10**5000)] == [
        None,
        None,
        53,
        "1.500000000000000e+5001",
    ]


def test_fits_in_threads_give_the_serial_answers():
    tables = [example_table(300, seed)[0] for seed in range(4)]

    def fit(table):
        return partita.cluster(table, k=4).to_json()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, tables)) == list(map(fit, tables))


def test_a_model_pickles():
    table = example_table()[0]
    result = partita.cluster(table, "kmeans", 3)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(result.model)).predict(table), result.labels
    )


def test_k_is_said_to_have_no_effect_where_it_has_none(plugin):
    body = "def __init__(self): ...\ndef fit(self, X):\n    self.labels_ = np.full(len(X), -1)"
    registry.load_plugin(plugin("noise", body))
    with pytest.warns(PartitaWarning, match="no effect"):
        result = partita.cluster({"x": [0, 1, 10, 11]}, "noise", 2)
    assert (result.k, result.clusters) == (0, [])
    assert "No cluster takes 4 rows" in str(result)
    assert "No cluster takes 4 rows" in partita.report.html(result)
