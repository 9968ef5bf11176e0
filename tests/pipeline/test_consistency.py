"""One dataset, one way to choose k: nothing depends on the path that a result took."""

import numpy as np
import pandas as pd
import pytest

import partita
from partita import InputError, metrics
from partita.testing import example_table

NAMES = list(partita.registry.algorithms())


@pytest.fixture(scope="module")
def overlapping():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=20_000)
    frame = pd.DataFrame(rng.normal(size=(20_000, 4)) + 2.5 * np.eye(3, 4)[groups])
    return frame.rename(columns="v{}".format).assign(
        c=np.array(list("abcd"))[rng.poisson(groups) % 4]
    )


@pytest.mark.parametrize("algorithm", NAMES)
def test_shuffling_changes_nothing(overlapping, algorithm):
    order = np.random.default_rng(1).permutation(len(overlapping))
    first, second = (
        partita.cluster(frame, algorithm, 3) for frame in (overlapping, overlapping.iloc[order])
    )
    assert first.labels[order].tolist() == second.labels.tolist()
    assert first.scores == pytest.approx(second.scores, rel=1e-12)
    assert list(map(str, first.rules)) == list(map(str, second.rules))
    assert [c.typical for c in first.clusters] == [c.typical for c in second.clusters]


def test_the_order_of_a_comparison_changes_no_score(overlapping):
    one, other = (
        {run.algorithm: run.scores for run in partita.compare(overlapping, names, 3).runs}
        for names in (["rules", "kmeans"], ["kmeans", "rules"])
    )
    assert one == other
    assert one["rules"].items() <= partita.cluster(overlapping, "rules", 3).scores.items()


@pytest.mark.parametrize("algorithm", NAMES)
def test_the_curve_peaks_at_the_chosen_k(data, algorithm):
    choice = partita.cluster(pd.read_csv(data("jobs/cards.csv"))[:600], algorithm).k_choice
    best = (max if choice.higher_is_better else min)(choice.curve.values())
    assert choice.curve[choice.k] == best


def test_the_curve_of_cluster2_is_of_its_own_clusters(penguins):
    result = partita.cluster(penguins, "cluster2", max_clusters=4)
    for k, value in result.k_choice.curve.items():
        assert partita.cluster(penguins, "cluster2", k).scores["distinctness"] == pytest.approx(
            value
        )


def test_rules_follow_the_scale():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=400)
    table = {"wide": rng.uniform(0, 1000, 400)} | {
        name: side + rng.normal(0, 0.05, 400) for name in "ab"
    }
    assert metrics.adjusted_rand(partita.cluster(table, "rules", 2).labels, side) == 1
    assert partita.cluster(table, "rules", 2, scale="none").rules[0].columns == ("wide",)
    with pytest.warns(partita.PartitaWarning, match="no scale of its own"):
        partita.cluster(table, "cluster2", 2, scale="none")


def test_consensus_takes_a_mixed_frame_as_it_takes_its_file(penguins):
    frame = pd.read_csv(penguins)
    model, expected = partita.Consensus(3).fit(frame), partita.Consensus(3).fit_predict(penguins)
    assert model.labels_.tolist() == model.predict(frame).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("algorithms", "shared"),
    [
        ({"kmeans": {"trim": 0.1}, "som": None}, {}),
        ([("kmeans", {"trim": 0.1}), "som"], {}),
        ([{"algorithm": "kmeans", "trim": 0.1}, partita.SOM], {}),
        (["kmeans", "som"], {"trim": 0.1}),
        (["kmeans", "som"], {"kmeans.trim": 0.1}),
    ],
)
def test_a_comparison_passes_parameters_on(algorithms, shared):
    runs = partita.compare(example_table()[0], algorithms, 3, **shared).runs
    assert [run.result.unassigned for run in runs] == [15, 0]


def test_a_comparison_refuses_a_parameter_that_nobody_takes(cli, penguins):
    with pytest.raises(InputError, match="did you mean 'trim'"):
        partita.compare(penguins, ["kmeans"], trimm=0.1)
    found = cli("compare", penguins, "-a", "kmeans", "--set", "kmeans.n_clusters=5", "--json").json
    assert found["algorithms"][0]["k"] == 5
