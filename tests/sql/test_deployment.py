"""In each engine, the SQL of a model gives the labels of predict."""

import sqlite3
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from pyarrow import csv

import partita
from partita import InputError
from partita.sql import DIALECTS

pytestmark = pytest.mark.filterwarnings("ignore::partita.PartitaWarning")
MODELS = Path(__file__).parents[1] / "pipeline" / "models"
WORDS = ["côte", "cote", "a\\b", "it's", 'say "x"', "ÉTÉ", "${x}", "50%", "two\nlines", "İzmir"]
START = datetime(2024, 1, 1)


def awkward(n, seed, gaps):
    rng = np.random.default_rng(seed)
    group, trait = rng.integers(3, size=n), rng.normal(size=n)

    def signal():
        return 2.5 * rng.permutation(3)[group] + trait + rng.normal(size=n)

    columns = {
        'the "size" `x` [y]': signal(),
        "spend; --": np.exp(signal()).round(2),
        "rating": np.where(rng.random(n) < 0.05, 99, (signal() / 2).clip(1, 5).astype(int)),
        "select": np.array(WORDS)[(3 * group + rng.integers(4, size=n)) % len(WORDS)],
        "member": signal() > 2,
        "flag": (signal() > 3).astype(int),
        "tick": np.where(signal() > 3, "x", None),
        "seen": [START + timedelta(hours=round(x, 2)) for x in signal()],
        "at": [START.replace(tzinfo=UTC) + timedelta(hours=round(x, 2)) for x in signal()],
    }
    return pa.table({name: pa.array(c, mask=rng.random(n) < gaps) for name, c in columns.items()})


@cache
def fitted(algorithm, **settings):
    return partita.cluster(awkward(400, 0, 0.05), algorithm, 3, **settings)


def assert_same(database, model, table, original=None):
    found = database.labels(table, model.sql(database.dialect))
    assert found == model.predict(original or table).tolist()


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("rules", {}),
        ("cluster2", {}),
        ("mixture", {}),
        ("kmeans", {}),
        ("kmeans", {"scale": "standard", "trim": 0.1}),
        ("kmeans", {"metric": "cosine"}),
        ("kmeans", {"metric": "cosine", "min_size": 132}),
    ],
)
def test_old_and_new_rows(database, algorithm, settings):
    result, new = fitted(algorithm, **settings), awkward(300, 1, 0.3)
    words = pa.array([" COTE ", "unseen", "", "NA", "été", None] * 50)
    assert_same(database, result, pa.concat_tables([awkward(400, 0, 0.05), new]))
    assert_same(database, result, new.set_column(3, "select", words))


@pytest.mark.parametrize("k", [2, 5])
def test_other_levels(database, k):
    assert_same(database, fitted("rules").at(k), awkward(400, 0, 0.05))


COLUMNS = {
    "words": WORDS[:4],
    "more words": WORDS[4:9],
    "dotted": WORDS[8:],
    "booleans": [True, False],
    "codes": ["007", "010"],
    "naive": [START + timedelta(hours=8), START + timedelta(hours=9, milliseconds=1)],
    "zoned": [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (8, 10)],
    "days": [date(2023, 12, 31), date(2024, 1, 1)],
    "times": [time(8, 5), time(17, 30)],
    "durations": [timedelta(minutes=5), timedelta(days=2)],
    "nan": [0.1, 0.30000000000000004, float("nan")],
    "huge": [-1e100, 3e-5, 2e100],
}


@pytest.mark.parametrize("algorithm", ["rules", "mixture", "kmeans"])
@pytest.mark.parametrize("name", COLUMNS)
def test_each_type_of_column(database, name, algorithm):
    values = [value for value in COLUMNS[name] if value == value]
    table = pa.table({"v": [*COLUMNS[name] * 6, None]})
    result = partita.cluster(table, algorithm, len(values))
    assert (result.k, result.labels[-1]) == (len(values), -1)
    lacking = {"durations": ("sqlite", "mysql", "spark"), "times": ("spark",)}
    if database.dialect in lacking.get(name, ()):
        with pytest.raises(InputError, match="no one type"):
            result.sql(database.dialect)
    else:
        assert_same(database, result, table)


@pytest.mark.parametrize("name", ["rules-v1", "kmeans-v1", "bands-v1", "mixture-v2"])
def test_stored_models(database, penguins, name):
    table = csv.read_csv(penguins, convert_options=csv.ConvertOptions(strings_can_be_null=True))
    assert_same(database, partita.load(MODELS / f"{name}.json"), table, penguins)


@pytest.mark.parametrize("zone", ["", "Z", "+02:00"])
@pytest.mark.parametrize("dialect", ["standard", "sqlite"])
def test_sqlite_with_the_files_own_text(write, zone, dialect):
    lines = [
        f"2024-01-01T{hour}:{minute}:00{zone}" for minute in range(10, 30) for hour in (10, 17)
    ]
    result = partita.cluster(write("t.csv", "at \n" + "\n".join(lines)), k=2)
    pd.read_csv("t.csv").to_sql("t", connection := sqlite3.connect(":memory:"))
    found = connection.execute(f"SELECT {result.sql(dialect)} FROM t").fetchall()
    assert [row[0] for row in found] == result.labels.tolist()


def test_sqlite_with_formatted_numbers(write):
    cells = ["$5", "$1,200.50", "($30)", "NA", "$2,000", "", ".", "$1,900-"] * 4
    path = write("t.csv", "v;w\n" + "".join(f"{cell};{i % 2},5\n" for i, cell in enumerate(cells)))
    result = partita.cluster(path, "kmeans", 3)
    frame = pd.read_csv(path, sep=";", dtype=str, keep_default_na=False)
    frame.to_sql("t", connection := sqlite3.connect(":memory:"))
    found = connection.execute(f"SELECT {result.sql('sqlite')} FROM t").fetchall()
    assert [row[0] for row in found] == result.labels.tolist()


@pytest.mark.parametrize("algorithm", ["rules", "mixture", "kmeans"])
@pytest.mark.parametrize("dialect", ["bigquery", "sqlserver", "spark"])
def test_dialects_with_no_engine_here_parse(algorithm, dialect):
    text = fitted(algorithm).sql(dialect)
    parsed = sqlglot.parse_one(f"SELECT {text} FROM t", read=dialect.replace("sqlserver", "tsql"))
    assert isinstance(parsed.selects[0], sqlglot.exp.Case)
    assert {c.name for c in parsed.find_all(sqlglot.exp.Column)} <= {*awkward(1, 0, 0).column_names}


@pytest.mark.parametrize(
    ("content", "dialect", "why"),
    [
        ("v,V\n0,0\n1,100\n", "duckdb", "a name that is the same there"),
        ("v,v\n0,0\n1,100\n", "postgres", "blank or repeated"),
        ("v \n0\n100\n", "mysql", "such a name"),
        ("day\n13/01/2024\n14/11/2024\n", "sqlite", "ISO 8601"),
        ("date\n20240113\n20241114\n", "duckdb", "ISO 8601"),
        ("v\n0\n100\n", "oracle", "unknown dialect"),
    ],
)
def test_what_cannot_be_written_says_why(write, content, dialect, why):
    with pytest.raises(InputError, match=why):
        partita.cluster(write("t.csv", content), "kmeans", 2).sql(dialect)


def test_the_command(cli, penguins):
    cli("cluster", penguins, "-a", "rules", "--model", "m.json")
    for dialect in DIALECTS:
        assert (
            cli("sql", "m.json", "--dialect", dialect).out
            == partita.load("m.json").sql(dialect) + "\n"
        )
    cli("cluster", penguins, "-a", "som", "-k", 3, "--model", "m.json")
    assert "cannot be written as SQL" in cli("sql", "m.json").error
