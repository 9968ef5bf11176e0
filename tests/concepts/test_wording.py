import json

import numpy as np
import pytest

from partita import InputError, as_table
from partita.concepts import Interval, Rule, RuleSet
from partita.concepts.space import Variable, bits_of
from partita.concepts.thresholds import round_cut

GRADES = ["poor", "fair", "good", "fine", "best"]


def category(values, **declared):
    table = as_table({"c": values}, {"c": declared or {"kind": "nominal"}})
    return Variable(table.column("c"), gaps=True)


@pytest.mark.parametrize(
    ("levels", "text"),
    [
        ([0], "c = a"),
        ([0, 2], "c in {a, c}"),
        ([0, 1, 2], "c in {a, b, c}"),
        ([0, 1, 2, 4], "c ≠ d"),
        ([0, 5], "(c = a or missing)"),
        ([1, 2, 3, 4, 5], "(c ≠ a, or missing)"),
        ([5], "c is missing"),
        ([0, 1, 2, 3, 4], "c is not missing"),
    ],
)
def test_a_set_is_said_the_shorter_way(levels, text):
    assert str(category(list("abcde")).selector(bits_of(levels))) == text


@pytest.mark.parametrize(
    ("levels", "text"),
    [([0], "c = poor"), ([0, 1], "c ≤ fair"), ([2, 3, 4], "c ≥ good"), ([1, 2], "fair ≤ c ≤ good")],
)
def test_ordered_values_are_said_as_a_range(levels, text):
    assert str(category(GRADES, kind="linear", order=GRADES).selector(bits_of(levels))) == text


def test_a_node_of_a_tree_stands_for_its_values():
    variable = category(list("abcd"), kind="structured", tree={"f": ["b", "c"]})
    assert str(variable.selector(0b0110)) == "c = f"
    assert Rule(((variable.selector(0b0110),),)).sql == "\"c\" IN ('b', 'c')"


def test_values_that_look_like_grammar_are_quoted():
    variable = category(["black and white", "missing", "x, y", "z\x1b[0m"])
    texts = [str(variable.selector(1 << level)) for level in range(4)]
    assert texts == ['c = "black and white"', 'c = "missing"', 'c = "x, y"', r'c = "z\u001b[0m"']


def test_alternatives_are_bracketed_only_where_needed():
    x, y = Interval("x", 1, 5.5), Interval("y", high=2, missing=True)
    assert str(Rule(((x, y),))) == "1 < x ≤ 5.5 and (y ≤ 2 or missing)"
    assert str(Rule(((y,),))) == "y ≤ 2 or missing"
    assert str(Rule(((x, y), (x,)))) == "(1 < x ≤ 5.5 and (y ≤ 2 or missing)) or 1 < x ≤ 5.5"
    assert (str(Rule(((),))), Rule(((),)).sql) == ("any row", "1 = 1")
    assert (str(Rule(())), Rule(()).sql) == ("no row", "1 = 0")


@pytest.mark.parametrize(
    ("below", "above", "spread", "cut"),
    [
        (206, 207, 60, 206),
        (0, 1, 1, 0),
        (42.9, 43.2, 30, 43),
        (-3.2, 8.7, 1e4, 0),
        (100, 190, 200, 150),
        (-2100, -1730, 1e5, -2000),
        (1.0000002, 1.0000008, 8e-7, 1.0000005),
        (1.0, np.nextafter(1, 2), 1, 1),
        (1e300, 1.7e308, np.inf, 1e308),
    ],
)
def test_cuts_are_round(below, above, spread, cut):
    assert round_cut(np.float64(below), np.float64(above), spread, None) == cut


def test_a_cut_parts_any_two_values_as_stored_and_as_printed():
    rng = np.random.default_rng(0)
    for dtype in np.float32, np.float64:
        for _ in range(500):
            below = dtype(round(rng.normal(), int(rng.integers(8))) * 10.0 ** rng.integers(-20, 20))
            above = max(
                dtype(below + abs(below) * 10.0 ** -rng.integers(17)),
                np.nextafter(below, dtype(np.inf)),
            )
            cut = round_cut(below, above, 1.0, None)
            assert float(below) <= cut < float(above)
            assert float(str(below)) <= cut < float(str(above))


@pytest.mark.parametrize(
    ("below", "above", "cut"),
    [
        ("2019-11-20", "2020-03-04", "2020-01-01"),
        ("2020-01-20", "2020-02-04", "2020-02-01"),
        ("2020-01-20", "2020-01-21", "2020-01-21"),
        ("1950-01-20T08:10", "1950-01-20T09:05", "1950-01-20T09:00"),
    ],
)
def test_dates_are_cut_at_the_start_of_a_period(below, above, cut):
    below, above, cut = np.array([below, above, cut], "M8[ms]").astype(np.int64).astype(float)
    assert round_cut(below, above, above - below, "date") == cut


def test_rules_survive_json():
    day = float(np.datetime64("2020-02-01", "ms").astype(np.int64))
    variable = category(["a", "A ", "b"])
    rules = RuleSet(
        [
            Rule(((Interval("x", 0.1, 2.0, missing=True), variable.selector(0b001)),)),
            Rule(
                (
                    (Interval("d", low=day, low_closed=True, unit="date"),),
                    (variable.selector(0b100),),
                )
            ),
        ]
    )
    assert str(rules[1]) == "d ≥ 2020-02-01 or c is missing"
    assert RuleSet.from_json(json.loads(json.dumps(rules.to_json()))) == rules


@pytest.mark.parametrize(
    "selector",
    [
        7,
        {"kind": "number", "missing": False},
        {"column": "x", "kind": "number"},
        {"column": "x", "kind": [], "missing": False},
        {"column": "x", "kind": "number", "missing": 0},
        {"column": "x", "kind": "number", "missing": False, "above": "1"},
        {"column": "x", "kind": "number", "missing": False, "above": float("nan")},
        {"column": "x", "kind": "number", "missing": False, "above": 10**400},
        {"column": "x", "kind": "number", "missing": False, "above": 2, "at_most": 1},
        {"column": "x", "kind": "number", "missing": False, "above": 1, "at_least": 1},
        {"column": "x", "kind": "date", "missing": False, "below": "2020-13-01"},
        {"column": "x", "kind": "category", "missing": False, "values": [1], "named": []},
    ],
)
def test_a_damaged_selector_is_refused(selector):
    with pytest.raises(InputError):
        RuleSet.from_json([[[selector]]])
