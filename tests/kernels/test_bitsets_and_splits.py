"""The compiled searches against brute force."""

import itertools
import math

import numpy as np
import pytest

from partita import as_table
from partita.concepts import Interval, Rule, RuleSet
from partita.concepts.splits import RankedTable


def entropy(classes):
    counts = np.bincount(classes)
    return sum(count * math.log(len(classes) / count) for count in counts[counts > 0])


def gain(left, classes):
    return entropy(classes) - entropy(classes[left]) - entropy(classes[~left])


@pytest.mark.parametrize(("seed", "distinct"), list(enumerate([3, 8, 8, 400, 400])))
def test_the_best_threshold(seed, distinct):
    rng = np.random.default_rng(seed)
    x = rng.integers(distinct, size=500) + 0.5
    classes = ((x / distinct + rng.random(500)) * 2).astype(int)
    x[rng.random(500) < 0.2 * (seed % 2)] = np.nan
    table = as_table({"x": x})
    data = RankedTable(table, table)
    [(_, split)] = data.best(data.all_rows, classes, np.arange(1))
    sides = [(x <= t) | (np.isnan(x) & gaps) for t in [0, *np.unique(x)] for gaps in (False, True)]
    best = max(gain(side, classes) for side in sides)
    assert gain(data.goes_left(split, data.all_rows), classes) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_set_of_categories(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=3000)
    classes = (rng.random(3000) < rng.permutation([0.05, 0.1, 0.15, 0.8, 0.9, 0.95])[codes]) * 1
    table = as_table({"c": np.array([*"abcde", None])[codes]})
    data = RankedTable(table, table)
    [(_, split)] = data.best(data.all_rows, classes, np.arange(1))
    sets = [s for size in range(1, 4) for s in itertools.combinations(range(6), size)]
    best = max(gain(np.isin(codes, chosen), classes) for chosen in sets)
    assert gain(data.goes_left(split, data.all_rows), classes) == pytest.approx(best)


def test_many_complexes_match_as_their_comparisons_do():
    rng = np.random.default_rng(0)
    x, y = rng.integers(40, size=(2, 3000)).astype(float)
    x[::7] = np.nan
    rules, expected = [], np.full(3000, -1)
    for label in range(150):
        low, other = rng.integers(40, size=2)
        closed, gaps = rng.random(2) < 0.3
        across = Interval("x", low, low + 3, closed, not closed, gaps)
        rules.append(Rule(((across, Interval("y", other, other + 2)),)))
        inside = (low <= x) & (x < low + 3) if closed else (low < x) & (x <= low + 3)
        covered = (inside | (np.isnan(x) & gaps)) & (other < y) & (y <= other + 2)
        expected[covered & (expected < 0)] = label
    assert expected.max() > 128
    assert np.array_equal(RuleSet(rules).predict(as_table({"y": y, "x": x})), expected)
