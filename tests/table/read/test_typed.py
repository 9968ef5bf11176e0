"""A value that has a type keeps it, whatever stands beside it."""

import bz2
import json
from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import partita
from partita import InputError, as_table
from partita.table import open_source

COMMAS = ["2,25", "3,5", "1,75"]
VALUES = [1.231, 2.5, 7.125]


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for index, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{index}")
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("form", ["xlsx", "decimal", "objects", "json", "arff"])
def test_a_typed_number_beside_decimal_commas(save, cells, form):
    typed = [1.231, 2.345, 7.125]
    if form == "xlsx":
        workbook(data := "t.xlsx", [["v", "w"], *zip(typed, COMMAS, strict=True)])
    elif form == "decimal":
        data = pa.table({"v": [Decimal(str(v)) for v in typed], "w": COMMAS})
    elif form == "objects":
        data = {"v": [Decimal("1.231"), np.float32(2.345), "7,125"], "w": COMMAS}
    elif form == "json":
        data = save(json.dumps([{"v": v, "w": w} for v, w in zip(typed, COMMAS, strict=True)]))
    else:
        rows = "".join(f"{v},'{w}'\n" for v, w in zip(typed, COMMAS, strict=True))
        data = save("@relation r\n@attribute v real\n@attribute w string\n@data\n" + rows)
    assert cells(as_table(data)) == {"v": typed, "w": [2.25, 3.5, 1.75]}


@pytest.mark.parametrize("algorithm", ["auto", "kmeans"])
def test_durations_in_any_resolution(algorithm):
    spans = pd.Series(pd.to_timedelta([3, 4, 5, 100, 110, 130] * 4, unit="min"))
    result = partita.cluster({"wait": spans.astype("m8[ns]")}, algorithm, 2)
    for other in spans.astype("m8[s]"), spans.astype(str), spans.to_numpy().astype("m8[m]"):
        assert np.array_equal(result.predict({"wait": other}), result.labels)
    assert sorted(str(cluster.rule) for cluster in result.clusters) == ["wait > 1 h", "wait ≤ 1 h"]
    with pytest.raises(InputError, match="bare numbers, where the fit had durations"):
        result.predict({"wait": [3, 100]})


def test_periods_are_the_dates_on_which_they_start(cells):
    months = pd.DataFrame({"p": pd.period_range("2024-01", periods=3, freq="M")})
    months.to_parquet("p.parquet")
    days = pd.DataFrame({"p": months["p"].dt.asfreq("D", "start")})
    for data in months, days, "p.parquet":
        assert cells(as_table(data)) == {"p": [19723, 19754, 19783]}


@pytest.mark.parametrize(
    "column",
    [["08:05", "17:30"], ["8:05 AM", "5:30 pm"], [time(8, 5), time(17, 30)]],
    ids=["plain", "twelve hours", "typed"],
)
def test_times_of_day(cells, column):
    for data in {"t": column * 5}, pa.table({"t": column * 5}):
        assert cells(as_table(data))["t"][:2] == [29_100, 63_000]
        assert {str(rule) for rule in partita.cluster(data, k=2).rules} == {
            "t ≤ 12:00",
            "t > 12:00",
        }


def test_bins_are_an_ordered_category():
    ages = pd.Series([5, 15, 200, 15, None])
    for bins in pd.cut(ages, [0, 9, 99, 999]), pd.qcut(ages, 2):
        (column,) = as_table(pd.DataFrame({"bin": bins})).used
        assert (column.ordered, column.values.tolist()) == (True, bins.cat.codes.tolist())


def test_a_declared_category_called_na_is_a_value():
    frame = pd.DataFrame({"region": pd.Categorical(["NA", "EU"] * 3)})
    result = partita.cluster(frame, k=2)
    result.write("out.csv")
    assert result.sizes == {0: 3, 1: 3}
    assert np.array_equal(result.predict("out.csv"), result.labels)


@pytest.mark.parametrize("form", ["zst", "bz2", "lz4", "feather", "stream", "folder", "index"])
def test_other_containers(tmp_path, cells, form):
    table, path = pa.table({"v": VALUES, "c": list("aba")}), tmp_path / "t"
    text = b"v,c\n1.231,a\n2.5,b\n7.125,a\n"
    if form == "bz2":
        path.write_bytes(bz2.compress(text))
    elif form in ("zst", "lz4"):
        with pa.CompressedOutputStream(path, form.replace("zst", "zstd")) as file:
            file.write(text)
    elif form == "feather":
        feather.write_feather(table, path)
    elif form == "stream":
        with pa.ipc.new_stream(str(path), table.schema) as writer:
            writer.write(table)
    elif form == "folder":
        path.mkdir()
        (path / "_SUCCESS").touch()
        for row, number in enumerate([2, 9, 10]):
            parquet.write_table(table[row : row + 1], path / f"part.{number}.parquet")
    else:
        table.to_pandas().set_index(pd.Index([5.5, 1, 3], name="key")).to_parquet(path)
        assert len(as_table(path).columns) == 2
    assert cells(as_table(path)) == {"v": VALUES, "c": list("aba")}


def test_string_views_are_streamed(streaming):
    names = pa.array(["a", "b"] * 2000, pa.string_view())
    parquet.write_table(pa.table({"c": names, "v": np.arange(4000.0)}), "t.parquet")
    assert open_source("t.parquet").sample(50).column("c").categories == ("a", "b")


def test_arff_as_specified(read, cells):
    table = read(
        "@relation r % a remark\n@attribute c {NA,'?','a\\tb'} % another\n"
        "@attribute d date \"dd.MM.yyyy 'um' HH\"\n@attribute v numeric\n@data\n"
        "NA,'02.01.1970 um 12',1 % more\n'?'\t'03.01.1970 um 00'\t2.5\n'a\\tb' ? ?, {2}\n"
        "{1 '01.01.1970 um 06'}\n"
    )
    expected = {"c": ["NA", "?", "a\tb", "NA"], "d": [1.5, 2, None, 0.25], "v": [1, 2.5, None, 0]}
    assert cells(table) == expected
    with pytest.raises(InputError, match="line 4: 'x' is not a number"):
        read("@relation r\n@attribute v real\n@data\nx\n")


def test_the_sheet_with_the_data_is_read(cells):
    data = [["v", "w"], *([i % 7 + 0.5, i * i] for i in range(12))]
    about = [["field", "meaning"], *([f"f{i}", "some words"] for i in range(6))]
    book = workbook("t.xlsx", about, [["x"], *[[3]] * 99], data)
    book["s1"].sheet_state = "hidden"
    book.save("t.xlsx")
    assert list(cells(as_table("t.xlsx"))) == ["v", "w"]
    workbook("t.xlsx", data[:4], data)
    with pytest.raises(InputError, match=r"'s0' \(4 rows\), 's1' \(13 rows\)"):
        as_table("t.xlsx")


def test_merged_cells_errors_and_a_stray_cell(cells):
    rows = [
        ["c", "v", "d"],
        ["a", "#DIV/0!", timedelta(hours=30)],
        [None, 2, None],
        ["b", 3.5, None],
    ]
    book = workbook("t.xlsx", rows)
    book.active.merge_cells("A2:A3")
    book.save("t.xlsx")
    assert cells(as_table("t.xlsx")) == {"c": list("aab"), "v": [None, 2, 3.5]}
    open_source("t.xlsx").write_labelled("out.csv", np.zeros(3, int))
    assert pd.read_csv("out.csv", dtype=str)["v"].tolist() == ["#DIV/0!", "2", "3.5"]
    book.active["Z1048576"] = "x"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="Z1048576"):
        as_table("t.xlsx")


def test_json_is_written_back_as_json(save):
    record = {"id": 2**64, "u": {"a": None, "b": [True]}, "ok": True, "v": 1.0}
    open_source(save(json.dumps(record), "t.jsonl")).write_labelled("out.csv", np.zeros(1, int))
    (row,) = pd.read_csv("out.csv", dtype=str).to_dict("records")
    assert {name: json.loads(row[name]) for name in record} == record
