import datetime
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import partita
from partita import InputError
from partita.table.write import output

TEXTS = ["=1+1", "<r><t>x</t></r>", "http://example.org", "{=A1}", "_x000D_", "+44 20", "@x", "1e5"]


def cells(path, sheet):
    return list(openpyxl.load_workbook(path)[sheet].values)


def test_a_workbook_has_the_summary_the_profile_and_the_rows(cli, penguins):
    run = ["cluster", penguins, "--profile", "species", "--names", "=a,b,c", "--confidence"]
    document = cli(*run, "--out", "o.xlsx", "--json").json
    book = openpyxl.load_workbook("o.xlsx")
    assert book.sheetnames == ["Summary", "Profile", "Rows"]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    header, first = cells("o.xlsx", "Summary")[2:4]
    first, cluster = dict(zip(header, first, strict=True)), document["clusters"][0]
    assert (first["cluster"], first["rows"], first["rule"]) == (
        "=a",
        cluster["size"],
        cluster["rule"],
    )
    rows, given = pd.read_excel("o.xlsx", "Rows", engine="openpyxl"), pd.read_csv(penguins)
    pd.testing.assert_frame_equal(rows[given.columns], given, check_dtype=False)
    assert rows.cluster.tolist() == [["=a", "b", "c"][label] for label in document["labels"]]
    assert rows.cluster_confidence.tolist() == document["confidence"]
    mass = next(row for row in cells("o.xlsx", "Profile") if row[:2] == ("body_mass_g", "mean"))
    assert mass[2:6] == pytest.approx(
        [given.body_mass_g.mean(), *rows.groupby("cluster").body_mass_g.mean()]
    )


def test_text_stays_text_and_numbers_and_dates_keep_their_type():
    lines = [
        f"{text};{i:05};{10**18 + i};1.23{i},5;2024-01-0{i + 1};{i}" for i, text in enumerate(TEXTS)
    ]
    Path("t.csv").write_text("\n".join(["=note;zip;id;amount;day;n", *lines]))
    partita.cluster("t.csv", "kmeans", 2).write("o.xlsx")
    header, *rows = cells("o.xlsx", "Rows")
    assert header[0] == "=note"
    assert rows[1][1:6] == ("00001", str(10**18 + 1), 1231.5, datetime.datetime(2024, 1, 2), 1)
    assert [
        column.spelled(name)[0]
        for column in partita.as_table("o.xlsx", labels=["=note"]).columns[:1]
        for name in column.categories
    ] == sorted(TEXTS, key=str.casefold)


def test_typed_cells_and_new_rows(cli):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.2, 9, np.nan]), "ok": [True, True, False, False]})
    frame.to_parquet("t.parquet")
    cli("cluster", "t.parquet", "-a", "kmeans", "-k", 2, "--model", "m.json")
    cli("predict", "m.json", "t.parquet", "--out", "o.xlsx")
    assert [row[:2] for row in cells("o.xlsx", "Rows")[1:]] == [
        (0.1, True),
        (0.2, True),
        (9, False),
        (None, False),
    ]
    assert cells("o.xlsx", "Summary")[1][:4] == ("0", 2, 0.5, 0.5)


def test_what_a_sheet_cannot_hold_is_refused(monkeypatch):
    result = partita.cluster(
        {"x": [0, 1, 8, 9], "note": ["a" * 40_000, "b", "c", "d"]}, k=2, ignore="note"
    )
    with pytest.raises(InputError, match="row 1, column 2: a worksheet's cell holds 32,767"):
        result.write("o.xlsx")
    monkeypatch.setattr(output, "_SHEET_ROWS", 3)
    with pytest.raises(InputError, match="a worksheet holds 3 rows"):
        result.write("o.xlsx")
    assert os.listdir() == []
