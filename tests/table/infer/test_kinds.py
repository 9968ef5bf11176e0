from datetime import date

import numpy as np
import pandas as pd
import pytest

import partita
from partita import InputError, as_table
from partita.table import format_value, open_source

AMOUNTS = np.random.default_rng(0).integers(10_000, 99_999, 40)


def kind_of(cells, name="v"):
    return as_table({name: list(cells)}).columns[0].kind


@pytest.mark.parametrize(
    "name",
    [
        *("Postal Code", "ZipCode", "zip5", "Store Code", "store_no", "PLZ", "Código Postal"),
        *("code_postal", "Kundennummer", "USERID", "customerID", "郵便番号", "phone number"),
    ],
)
def test_names_of_codes(name):
    assert kind_of(AMOUNTS[:4].repeat(10), name) == "category"
    assert kind_of(AMOUNTS, name) == "identifier"


@pytest.mark.parametrize(
    "name",
    ["amount_paid", "unpaid", "bid", "lipid", "liquid", "lines of code", "zip size", "number of"],
)
def test_names_of_quantities(name):
    assert kind_of(AMOUNTS, name) == "number"


def test_long_numbers_are_identifiers():
    long = 1235118217839725982 + AMOUNTS * 1001
    assert kind_of(long.tolist()) == kind_of(map(str, long)) == "identifier"
    assert kind_of(long * 1.0) == "number"


@pytest.mark.parametrize("name", ["order_no", "row", "Unnamed: 0", "amount", "visit number"])
@pytest.mark.parametrize("repeats", [1, 3, 50])
def test_streaming_changes_no_kind(streaming, name, repeats):
    frame = pd.DataFrame({name: np.arange(30_000) // repeats, "x": np.arange(30_000) % 7 / 2})
    frame.to_csv("t.csv", index=False)
    assert open_source("t.csv").sample(300).columns[0].kind == as_table(frame).columns[0].kind


def test_one_or_blank_is_a_tick_box():
    assert as_table({"v": [1, None, 1, None]}).columns[0].is_tick_box
    assert kind_of([5, None, 5, None]) == "constant"


def test_earlier_labels_are_left_out(penguins):
    first = partita.cluster(penguins, "kmeans", 5)
    first.write("out.csv")
    again = partita.cluster("out.csv", "kmeans", 5)
    assert "earlier" in again.table.column("cluster").left_out
    assert np.array_equal(first.labels, again.labels)
    assert as_table("out.csv", {"cluster": "category"}).column("cluster").used


@pytest.mark.parametrize("mark", ["-", "*", "n.a.", "missing"])
def test_a_placeholder_among_ratings_names_the_option(mark):
    with pytest.raises(InputError, match="--na"):
        kind_of([*"12345", mark] * 6)
    assert kind_of([*"123", "4+"] * 6) == "category"


@pytest.mark.parametrize("cells", [["$1", "€2", "$3"], ["12%", "0.5", "14%"], ["5%", "$5", "6%"]])
def test_two_units_are_an_error(cells):
    with pytest.raises(InputError, match=r"row 2.*one unit"):
        kind_of(cells)


def years(cells, name="day", **options):
    (column,) = as_table({name: cells}, **options).columns
    return [int(format_value(column, value)[:4]) for value in column.values]


def test_years_of_two_digits():
    year_first = [f"24-{month:02}-{day:02}" for month, day in [(1, 1), (2, 14), (3, 28)]]
    with pytest.raises(InputError, match="--dates ymd"):
        years(year_first)
    assert years(year_first, dates="ymd") == [2024] * 3
    assert years(["99-01-31", "98-12-05"]) == [1999, 1998]
    assert years(["13/01/24", "28/03/24", "14/03/23"]) == [2024, 2024, 2023]
    soon = date.today().year + 5
    assert years([f"13/03/{soon % 100}", "14/03/89"], "birth date") == [soon - 100, 1989]
    assert years([f"13/03/{soon % 100}", "14/03/20"], "expiry") == [soon, 2020]
    running = range(soon - 100, soon - 60)
    assert years([f"13/03/{year % 100:02}" for year in running], "hired") == list(running)


def test_spellings_are_merged_among_many_values():
    names = [f"town {i}" for i in range(300)] + ["été", "1", "ａ"]
    others = [name.upper() for name in names[:301]] + ["1.0", "A"]
    assert as_table({"v": names + others}).columns[0].kind == "category"
    assert as_table({"v": [*names, *others[:-1], "b"]}).columns[0].kind == "identifier"
