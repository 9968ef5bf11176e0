import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partita import Cluster2, InputError, PluginError, RuleClustering, as_table, registry
from partita.concepts import LEF
from partita.concepts.candidates import Covers
from partita.concepts.evidence import Evidence

BUILT_IN = ["sparseness", "complexity", "commonality", "disjointness", "discrimination"]
BUILT_IN += ["balance", "fit"]
TABLE = {"a": list("ppqqqr"), "b": list("xyxyzz"), "c": list("uuvvvv")}


@pytest.fixture
def batch():
    """Rows 01|2345, and rows 0123|45, each side as its least complex."""
    evidence = Evidence(as_table(TABLE))
    boxes = [
        {0: 0b001, 1: 0b011, 2: 0b01},
        {0: 0b110, 2: 0b10},
        {0: 0b011, 1: 0b011},
        {0: 0b110, 1: 0b100, 2: 0b10},
    ]
    return Covers(evidence, evidence.space.pack(boxes).reshape(2, 2, -1))


@pytest.fixture
def plugin(monkeypatch):
    """Register a function as the criterion 'mine' of a third party."""

    def register(function, higher_is_better=False):
        known = registry.criteria("rules")
        mine = dataclasses.replace(
            known["fit"],
            name="mine",
            target=function,
            source="theirs",
            higher_is_better=higher_is_better,
        )
        monkeypatch.setattr(registry, "criteria", lambda judges=None: known | {"mine": mine})

    return register


def test_the_batch_shows_rules_labels_sizes_and_columns(batch):
    assert [str(rule) for rule in batch[0]] == [
        "a = p and b in {x, y} and c = u",
        "a in {q, r} and c = v",
    ]
    assert batch.labels.tolist() == [[0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1]]
    assert batch.sizes.tolist() == [[2, 4], [4, 2]]
    assert [column.name for column in batch.columns] == ["a", "b", "c"]
    assert batch.selectors.tolist() == [[2, 1, 2], [2, 2, 1]]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sparseness", [2 + 6 - 6, 8 + 2 - 6]),
        ("complexity", [5, 5]),
        ("commonality", [5, 5]),
        ("disjointness", [2, 1]),
        ("discrimination", [2, 1]),
        ("balance", [0.9, 0.9]),
    ],
)
def test_criteria_worked_by_hand(batch, name, values):
    assert [LEF(name).scores(batch, i)[name] for i in range(2)] == pytest.approx(values)


def test_fit_is_near_the_information_in_the_labels_and_a_stray_row_adds_little():
    rng = np.random.default_rng(0)
    side = np.arange(2000) % 2
    x = rng.normal(size=2000)
    x[0] = 1e9
    sample = Evidence(as_table({"a": side, "b": 1 - side, "x": x})).mixture
    assert sample.information(side[sample.index]) == pytest.approx(2 * np.log(2), abs=0.06)
    assert sample.information(rng.integers(2, size=2000)) < 0.02
    assert sample.information((x < 1e8).astype(int)[sample.index]) < 0.2


def test_a_tolerance_lets_the_next_criterion_decide(batch, plugin):
    plugin(lambda candidates: candidates.sizes[:, 0], higher_is_better=True)
    assert LEF("sparseness:0.9,mine").best(batch) == 0
    assert LEF("sparseness:1,mine").best(batch) == 1
    assert LEF([("sparseness", 1), "mine"]).leaders(batch, 2) == [1, 0]
    assert LEF("complexity").best(batch) == 0  # a tie goes to the first


def test_huge_whole_numbers_are_compared_exactly(batch, plugin):
    plugin(lambda candidates: [10**400 + 1, 10**400])
    assert LEF("mine").best(batch) == 1
    assert LEF("mine:0.1").best(batch) == 0


@pytest.mark.parametrize("estimator", [Cluster2, RuleClustering])
def test_every_criterion_can_lead_and_is_scored_by_name(estimator):
    for name in BUILT_IN:
        assert list(estimator(2, lef=name).fit(TABLE).scores_) == [name]
    assert list(estimator(2, lef=BUILT_IN).fit(TABLE).scores_) == BUILT_IN


@pytest.mark.parametrize("estimator", [Cluster2, RuleClustering])
@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda candidates: 1 / 0, "ZeroDivisionError"),
        (lambda candidates: np.ones(len(candidates) + 1), r"\d+ values for \d+ candidates"),
        (lambda candidates: None, "shape"),
        (lambda candidates: [np.nan] * len(candidates), "not a finite number"),
        (lambda candidates: ["low"] * len(candidates), "not a finite number"),
    ],
)
def test_a_broken_criterion_is_named(plugin, estimator, function, problem):
    plugin(function)
    with pytest.raises(PluginError, match=f"'mine' of plugin 'theirs'.*{problem}"):
        estimator(2, lef="mine").fit(TABLE)


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ("sparsness", "did you mean 'sparseness'"),
        ("silhouette", "judges partitions"),
        ("fit:nan", "tolerance"),
        ("fit:-0.1", "tolerance"),
        ("fit:10%", "tolerance"),
        ("fit,", "name:tolerance"),
        ("fit:1:2", "name:tolerance"),
        ([], "one or more"),
        (7, "one or more"),
    ],
)
def test_a_bad_lef_is_explained(spec, problem):
    with pytest.raises(InputError, match=problem):
        LEF(spec)


words = st.sampled_from([*BUILT_IN, ":", ",", " ", "0.1", "1e999", "-", "٣"]) | st.text(max_size=3)
atoms = st.lists(words).map("".join) | st.floats() | st.integers() | st.none() | st.booleans()


@settings(max_examples=300)
@given(st.recursive(atoms, lambda inner: st.lists(inner, max_size=3), max_leaves=5))
def test_any_spec_is_read_or_refused(spec):
    try:
        lef = LEF(spec)
    except InputError:
        return
    assert lef.terms
    assert all(0 <= term.tolerance <= 1 for term in lef.terms)
