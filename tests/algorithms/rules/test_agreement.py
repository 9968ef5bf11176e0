"""The text, the SQL and predict say the same about every row, of the table and beyond it."""

import json
import operator
import re
import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from partita import Cluster2, RuleClustering, as_table

SIGNS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge, "=": operator.eq}
GRADES = ["low", "mid", "high", "top"]
SCHEMA = {"grade": {"kind": "linear", "order": GRADES}}


def messy(seed, n_rows=240):
    """Groups in every kind of column, with missing cells."""
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=n_rows)

    def noisy():
        return np.where(rng.random(n_rows) < rng.random(), rng.integers(4, size=n_rows), group)

    columns = {
        "size": (noisy() + rng.normal(size=n_rows) / 3) * 10.0 ** rng.integers(-8, 12),
        "count": noisy() * 2 + rng.integers(3, size=n_rows),
        "day": (np.datetime64("2020-01-01") + noisy() * 90 + rng.integers(99, size=n_rows)).astype(
            str
        ),
        "colour": np.array(list("abcdefgh"))[noisy() * 2 + rng.integers(2, size=n_rows)],
        "grade": np.array(GRADES)[noisy()],
    }
    rate = rng.choice([0, 0.02, 0.2])
    return {n: [None if rng.random() < rate else v for v in c.tolist()] for n, c in columns.items()}


def by_hand(text, row):
    """Read a printed rule as a person would."""

    def test(match):
        low, low_sign, name, sign, reference, or_missing = match.groups()
        cell = row[name]
        if sign.startswith("is"):
            return str((cell is None) == (sign == "is missing"))
        if cell is None:
            return str(bool(or_missing))
        if sign in ("in", "not in", "≠"):
            return str((cell in reference.strip("{}").split(", ")) == (sign == "in"))
        read = {"grade": GRADES.index, "size": float, "count": float}.get(name, str)
        above = low is None or SIGNS[low_sign](read(low), read(cell))
        return str(above and SIGNS[sign](read(cell), read(reference)))

    selector = (
        r"(?:([^\s(]+) ([<≤]) )?(size|count|day|colour|grade) "
        r"(is missing|is not missing|not in|in|[<≤>≥=≠])"
        r"(?: (\{.*?\}|(?!and |or )[^\s),]+))?(,? or missing)?"
    )
    return eval(re.sub(selector, test, text))


def by_sql(rules, columns):
    """For each engine, whether each rule selects each row."""
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
    lite = sqlite3.connect(":memory:")
    lite.execute(f"CREATE TABLE t ({names})")
    lite.executemany(
        f"INSERT INTO t VALUES ({', '.join('?' * len(columns))})",
        zip(*columns.values(), strict=True),
    )
    duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    typed = {n: pa.array(c).cast(pa.date32()) if n == "day" else c for n, c in columns.items()}
    duck.register("t", pa.table(typed))
    query = "SELECT " + ", ".join(f"CASE WHEN {r.sql} THEN 1 ELSE 0 END" for r in rules) + " FROM t"
    for engine in lite, duck:
        yield np.array(engine.execute(query).fetchall(), bool)
        engine.close()


def check(model, columns):
    labels = model.predict(columns)
    expected = labels[:, None] == np.arange(model.n_clusters_)
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    texts = [str(rule) for rule in model.rules_]
    assert [[by_hand(text, row) for text in texts] for row in rows] == expected.tolist()
    for selected in by_sql(model.rules_, columns):
        assert np.array_equal(selected, expected)
    return labels


def recombined(columns, seed):
    rng = np.random.default_rng(seed)
    return {
        name: [cells[i] for i in rng.permutation(len(cells))] for name, cells in columns.items()
    }


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("estimator", [RuleClustering, Cluster2])
def test_text_sql_and_predict_agree(estimator, seed):
    columns, k = messy(seed), 2 + seed % 6
    model = estimator(k, schema=SCHEMA).fit(columns)
    assert np.array_equal(check(model, columns), model.labels_)
    check(model, recombined(columns, seed))  # no new row satisfies two rules either
    sizes = np.bincount(model.labels_[model.labels_ >= 0])
    assert len(sizes) == k
    assert sizes.tolist() == sorted(sizes, reverse=True)
    if estimator is RuleClustering:
        assert model.labels_.min() == 0
        assert sum(len(rule.alternatives) for rule in model.rules_) <= 2 * k
    loaded = estimator().set_state(json.loads(json.dumps(model.get_state(), allow_nan=False)))
    assert loaded.rules_ == model.rules_
    assert np.array_equal(loaded.predict(columns), model.labels_)


@pytest.mark.parametrize("seed", range(8))
def test_rules_from_a_sample_cover_rows_that_it_lacks(seed):
    columns = messy(seed)
    sample = replace(as_table(columns, SCHEMA), is_sample=True)
    model = RuleClustering(3 + seed).fit(sample)
    unseen = recombined(columns, seed)
    unseen["size"][:2], unseen["day"][2:4] = [-1e30, 1e30], ["1900-01-01", "2200-01-01"]
    assert check(model, unseen).min() == 0


@pytest.mark.parametrize("estimator", [RuleClustering, Cluster2])
def test_quotes_and_merged_spellings_in_sql(estimator):
    values = ["O'Neil", "o'neil ", " O'NEIL", 'say "hi"', "ÉTÉ", "été", "x'); DROP TABLE t; --"] * 3
    columns = {'it\'s "odd"': values}
    model = estimator(4, schema={'it\'s "odd"': {"kind": "nominal"}}).fit(columns)
    assert np.bincount(model.labels_).tolist() == [9, 6, 3, 3]
    for selected in by_sql(model.rules_, columns):
        assert np.array_equal(selected, model.labels_[:, None] == np.arange(4))


@pytest.mark.parametrize("estimator", [RuleClustering, Cluster2])
@pytest.mark.parametrize(
    "size",
    [
        [1.0000001, 1.0000002, 1.0000008, 1.0000009],
        [0.1 + i * 2**-56 for i in (0, 1, 8, 9)],
        [x * 1e160 for x in (0, 1, 10, 11)],
        [x * 1e-170 for x in (0, 1, 10, 11)],
        [1.7e12 + x for x in (0, 1, 10, 11)],
    ],
)
def test_thresholds_keep_the_digits_that_matter(estimator, size):
    labels = check(
        estimator(2, seeds=[0, 2], base=1, probe=0).fit({"size": size})
        if estimator is Cluster2
        else estimator(2).fit({"size": size}),
        {"size": size},
    )
    assert labels[0] == labels[1] != labels[2] == labels[3]
