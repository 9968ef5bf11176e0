"""What each column is taken for, and the values read from it."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from partita.errors import InputError
from partita.table import Layout, as_table, format_value
from partita.table.limits import MAX_CATEGORIES

RNG = np.random.default_rng(0)


def column(values, name="v", **options):
    return as_table({name: values}, **options).columns[0]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("v", range(100), "number"),
        ("income", RNG.integers(10_000, 900_000, 100), "number"),
        ("amount paid", RNG.integers(10, 90_000, 100), "number"),
        ("Mach number", RNG.random(100), "number"),
        ("number of rooms", RNG.integers(1, 9, 100), "number"),
        ("v", [3, 3, 3, 8, 8], "number"),
        ("hour", ["01", "07", "23"], "number"),
        ("customerId", RNG.integers(0, 10**6, 100), "identifier"),
        ("Order No.", range(100), "identifier"),
        ("Unnamed: 0", range(100), "identifier"),
        ("rownames", [4, 5, 11, 16, 23, 29, 1953], "identifier"),
        ("row.names", ["Potar", "Gorilla", "Human", "Chimp"], "identifier"),
        ("rownames", [None, *range(2, 60)], "identifier"),
        ("Row No.", [1, 2, 3] * 9, "number"),
        ("Obs", range(1, 13), "identifier"),
        ("Obs", [3, 9, 4, 20, 11], "number"),
        ("Subject", [*range(1, 10)] * 6, "category"),
        ("patient", range(1, 13), "identifier"),
        ("patients", range(1, 13), "number"),
        ("schoolid", [*range(100, 110)] * 9, "category"),
        ("humid", range(30, 100), "number"),
        ("v", [f"{i:04}" for i in range(100)], "identifier"),
        ("v", [f"A-{i}" for i in range(100)], "identifier"),
        ("ticket", [f"{i}" if i % 3 else f"PC {i}" for i in range(100)], "identifier"),
        ("store_id", RNG.integers(100, 110, 100), "category"),
        ("v", ["01234", "20095", "01234"], "category"),
        ("v", [0, 1, 1, None], "category"),
        ("v", [True, False], "category"),
        ("v", [1, 2] * 20, "category"),
        ("rooms", ["1", "2", "3", "4+"] * 20, "category"),
        ("v", ["1.2.10", "1.2.11", "1.3.10"], "category"),
        ("v", ["x", None, None], "category"),
        ("v", ["I do not agree at all.", "I agree with all of it."] * 9, "category"),
        ("v", [f"it was fine, visit number {i}" for i in range(30)], "text"),
        ("v", [7.5, 7.5, None], "constant"),
        ("v", ["a", " A"], "constant"),
        ("v", ["", "NA"], "constant"),
        ("date", [None, None], "constant"),
        ("v", ["2024-01-31", "2024-01-31"], "constant"),
    ],
)
def test_kinds(name, values, kind):
    found = column(list(values), name)
    assert found.kind == kind
    assert found.used == (found.left_out is None) == (kind in ("number", "category"))
    assert column(list(values)[::-1], name).kind == kind


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", " 2 ", "-3e2", "+.5"], [1234.5, 2, -300, 0.5]),
        (["1.234,5", "2,25", "1.000"], [1234.5, 2.25, 1000]),
        (["1 234", "12\xa0345,5", "1'000"], [1234, 12345.5, 1000]),
        (["$1,200.50", "($30)", "-$4", "−5"], [1200.5, -30, -4, -5]),
        (["12,5 €", "40 €", "1,00"], [12.5, 40, 1]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.5", ".", "2", " . ", "7", "."], [1.5, np.nan, 2, np.nan, 7, np.nan]),
        (["39-", "1.200,5-", "12", "3 €-"], [-39, -1200.5, 12, -3]),
        (["1,5", ".", "2,25", "7"], [1.5, np.nan, 2.25, 7]),
        (["0,123", "1,234"], [0.123, 1.234]),
    ],
)
def test_numbers_as_people_write_them(texts, values):
    np.testing.assert_array_equal(column(texts).values, values)


def test_the_decimal_mark_is_not_guessed(read):
    for content in ('a,b\n"1,234",5\n"2,345",6\n', "a;b\n1.234;5\n2.345;6\n"):
        with pytest.raises(InputError, match=r"column 'a', line 2: '1[.,]234'.*--decimal"):
            read(content)
    assert read("a;b\n1.234;5\n2.345;6\n", decimal=",").columns[0].values[0] == 1234
    assert read("a;b\n1.234;5,5\n2.345;6\n").columns[0].values[0] == 1234
    assert read("a;b\n1.234;5.5\n2.345;6\n").columns[0].values[0] == 1.234


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        (["2024-01-31", "1969-12-01"], "2024-01-31"),
        (["2024/1/31", "2024/02/01"], "2024-01-31"),
        (["01/02/2024", "31/01/2024"], "2024-02-01"),
        (["01/02/24", "1/31/24"], "2024-01-02"),
        (["01.02.2024", "02.02.2024"], "2024-02-01"),
        (["5 March 1999", "06-Mar-99"], "1999-03-05"),
        (["Sept 5, 2024", "Jan 1st, 2024"], "2024-09-05"),
        (["2024-03", "2024-04"], "2024-03-01"),
        (["2024-01-31T23:30:00.25-01:30", "2024-01-31"], "2024-02-01 01:00:00.250"),
        (["1/31/2024 12:05 AM", "1/31/2024 1:00 PM"], "2024-01-31 00:05:00"),
        ([20240229, 20240301], "2024-02-29"),
        ([45322, 45323], "2024-01-31"),
        ([datetime.date(1900, 1, 1), datetime.date(2000, 1, 1)], "1900-01-01"),
    ],
)
def test_dates(texts, first):
    dates = column(texts, "start date")
    assert (dates.kind, format_value(dates, dates.values[0])) == ("date", first)


def test_the_order_of_day_and_month_is_not_guessed():
    texts = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"row 2: '01/02/2024'.*--dates"):
        column(texts)
    assert np.diff(column(texts, dates="dmy").values) == 31
    assert np.diff(column(texts, dates="mdy").values) == 1


@pytest.mark.parametrize("stray", ["n.a.", "inf", "1,5", "--"])
def test_a_stray_cell_is_named_with_its_line(read, stray):
    content = "Title\n\nage,b\n" + "".join(f"{i}.5,{i}\n" for i in range(30)) + f'\n"{stray}",7\n'
    with pytest.raises(InputError, match=f"column 'age', line 35: '{stray}'"):
        read(content)
    assert read(content, na=[stray]).columns[0].missing.sum() == 1
    assert [c.name for c in read(content, ignore="age").used] == ["b"]


def test_a_day_that_does_not_exist():
    with pytest.raises(InputError, match="'2023-02-29' is not a date"):
        column([f"2023-02-{day}" for day in range(20, 30)])


def test_spellings_merge_and_are_kept():
    texts = ["red", "Red", "Red", " RED ", "blué", "blue\u0301", "Ｒｅｄ"]
    for values in (texts, texts[::-1]):
        merged = column(values)
        assert merged.categories == ("blué", "Red")
        assert merged.spelled("Red") == (" RED ", "Red", "red", "Ｒｅｄ")
    assert "'a' and 'a.'" in as_table({"v": ["a", "a.", "b"]}).notes[0]


def test_mixed_values_in_a_category(cells):
    values = ["red", "red", 7, 7, None, float("nan")]
    for data in ({"v": values}, pd.DataFrame({"v": values})):
        assert cells(as_table(data)) == {"v": ["red", "red", "7", "7", None, None]}


def test_na_as_a_real_value(read, cells):
    content = "region,v\nNA,1\nNA,2\nEU,\nEU,4\n"
    table = read(content, na=[])
    assert cells(table) == {"region": ["NA", "NA", "EU", "EU"], "v": [1, 2, None, 4]}
    assert cells(read(content, layout=Layout.of(table))) == cells(table)


def test_a_number_as_the_marker_of_a_missing_cell():
    for data in ({"v": ["5", "-999.0", "7"]}, {"v": [5, -999, 7]}, np.array([5, -999, 7])):
        assert as_table(data, na=[-999]).columns[0].missing.tolist() == [False, True, False]


def test_columns_of_other_types(cells):
    frame = pl.DataFrame(
        {
            "category": pl.Series(["b", None, "a"], dtype=pl.Categorical),
            "enum": pl.Series(["S", "L", "S"], dtype=pl.Enum(["S", "L"])),
            "decimal": pl.Series(["1.125", "2", None]).cast(pl.Decimal(9, 3)),
            "day": pl.Series([0, 1, None]).cast(pl.Date),
            "truth": [True, None, False],
            "nothing": [None] * 3,
        }
    )
    assert cells(as_table(frame)) == {
        "category": ["b", None, "a"],
        "enum": ["S", "L", "S"],
        "decimal": [1.125, 2, None],
        "day": [0, 1, None],
        "truth": ["true", None, "false"],
    }


def test_labels_may_be_of_any_kind():
    names = [f"n{i}" for i in range(MAX_CATEGORIES + 1)]
    labels = column(names, labels="v")
    assert (len(labels.categories), labels.used) == (len(names), False)
    every = as_table({"a": [1.5, 2], "b": [3, 4]}, labels=True, ignore="b")
    assert [c.kind for c in every.columns] == ["category", "number"]
    assert column([10, 2, 1.5], labels="v").categories == ("1.5", "2", "10")
    with pytest.raises(InputError, match="the limit"):
        column(names, schema={"v": {"kind": "nominal"}})
    with pytest.raises(InputError, match="did you mean 'class'"):
        column([1, 2], "class", labels="clas")


def test_frames_agree_with_their_files(tmp_path, cells):
    frame = pd.DataFrame(
        {
            "number": [1.5, np.nan, 0.1 + 0.2, 1e-30],
            "count": pd.array([1, None, 3, 4], "Int64"),
            "flag": [1, 0, np.nan, 1],
            "word": ["a", None, "NA", "b"],
            "when": pd.to_datetime(["2024-01-31 10:00:01", None, "1960-05-05", "2024-02-01"],
                                   format="ISO8601").tz_localize("Europe/Oslo"),
        }
    )  # fmt: skip
    frame.to_csv(tmp_path / "f.csv", index=False)
    frame.set_axis([9, 3, 5, 4]).to_parquet(tmp_path / "f.parquet")
    others = [tmp_path / "f.csv", tmp_path / "f.parquet", pl.from_pandas(frame), pa.table(frame)]
    expected = cells(as_table(frame))
    assert expected["flag"] == ["1", "0", None, "1"]
    assert len(expected) == 5
    for other in others:
        assert cells(as_table(other)) == expected


def test_a_frame_declares_categories_and_their_order():
    sizes = pd.Categorical(["S", "L", "S"], ["S", "M", "L"], ordered=True)
    table = as_table(pd.DataFrame({0: sizes, 1: pd.Categorical([30, 10, 20])}))
    assert [(c.name, c.categories, c.ordered) for c in table.columns] == [
        ("0", ("S", "M", "L"), True),
        ("1", ("10", "20", "30"), False),
    ]


def test_arrays_are_numbers_and_are_not_copied():
    matrix = np.array([[0, 5, 1], [1, 5, 2]], np.float32)
    for array in (matrix, np.asfortranarray(matrix), matrix[:, ::-1]):
        table = as_table(array)
        assert all(c.kind == "number" and np.shares_memory(c.values, array) for c in table.columns)
        assert [c.values[0] for c in table.take(np.array([1])).columns] == array[1].tolist()
    assert as_table([0, 1, 10]).columns[0].values.tolist() == [0, 1, 10]
    assert as_table(np.ma.masked_equal([1, 2], 2)).columns[0].missing.tolist() == [False, True]
    assert as_table(matrix, {"x3": "nominal"}).columns[2].categories == ("1", "2")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.array([[0, 1], [2, np.inf]]), "column 'x2', row 2: inf"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.zeros((0, 2)), "no rows"),
        (np.zeros((2, 0)), "no columns"),
        (sparse.eye(3), "sparse"),
        ([[1, 2], [3]], "one length"),
        ({"a": [1], "b": [1, 2]}, "'b' is not as long"),
        (None, "expected a path"),
    ],
)
def test_unusable_data(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)


def test_values_print_exactly():
    numbers = column([1.5, 2.5])
    printed = [format_value(numbers, v) for v in (3.0, -0.0, 1.0000002, np.float32(0.1), 1e300)]
    assert printed == ["3", "0", "1.0000002", "0.1", "1e+300"]
