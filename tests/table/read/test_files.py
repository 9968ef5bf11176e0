"""Files as people save them give the clean file's table, or a message that names the cause."""

import gzip
import io
import json
import subprocess
import sys
from collections import Counter

import numpy as np
import openpyxl
import pytest

from partita.errors import InputError
from partita.table import as_table
from partita.table.limits import MAX_COLUMNS

CLEAN = "town,size,age\nOslo,1.5,30\nRome,2.25,41\nOslo,3,NA\nRome,4.5,7\n"
CELLS = {
    "town": ["Oslo", "Rome", "Oslo", "Rome"],
    "size": [1.5, 2.25, 3, 4.5],
    "age": [30, 41, None, 7],
}
SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "space before a quote": CLEAN.replace(",", ", ").replace("30", '"30"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Towns of Europe\n\n" + CLEAN,
    "padded title": "Report,,\n,,\n" + CLEAN,
    "title with a comma": "Exported by,someone\n" + CLEAN,
    "title over two lines": '"Towns\nof Europe",,\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("41\n", "41\n\n,,\n  \n") + ",,\n\n",
    "totals": CLEAN + "Total,11.25,78\n",
    "bare footnote": CLEAN + "\nSource: a census\n",
    "quoted footnote": CLEAN + '"Note: in 2024, by post"\n',
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "padded footnote": CLEAN + ",,\nSource: a census,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces in the header": CLEAN.replace("size", " size "),
    "json lines": "\n".join(
        json.dumps({"town": t, "size": s} | ({"age": a} if a else {}))
        for t, s, a in zip(*CELLS.values(), strict=True)
    ),
    "arff": "% towns\n@RELATION t\n@attribute town {Oslo, 'Rome'}\n@attribute 'size' real\n"
    "@attribute age integer\n@data\nOslo,1.5,30\n'Rome', 2.25,41\n% x\nOslo,3,?\nRome,4.5,7\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_table(read, cells, form):
    assert cells(read(SAVED[form])) == CELLS


@pytest.mark.parametrize(
    ("form", "note"),
    [("title", "Towns of Europe"), ("totals", "'Total'"), ("blank rows", "4 blank rows")],
)
def test_what_is_skipped_is_noted(read, form, note):
    assert note in " ".join(read(SAVED[form]).notes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Oslo,1,2,3\n", "line 6 has 4 cells"),
        (CLEAN + "Oslo,1\n" + "Rome,1,2\n", "line 6 has 2 cells"),
        ("Title\n\n" + CLEAN + "end of report\n", "line 8 has 1 cell"),
        ("a,b\n1,2,3\n", "line 2 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 2 has 3 cells"),
        ("1,2\n4,5,6\n7,8,9\n", "line 2 has 3 cells"),
        ("a,b\n" + "1,2\n" * 5000 + "1,2,3\n", "line 5002 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n4,x\n', "line 3: a quoted cell is not closed"),
        ('a,b\n1,x\n2,"y\n3,z\n4,"x\n5,y\n', "line 3: a quoted cell is not closed"),
        ("", "is empty"),
        (",,\n,,\n", "is empty"),
        ("a,b\n", "has no rows"),
        ("a,b\n\n\n", "has no rows"),
        ("town\nMálaga\n".encode("cp1252"), "not UTF-8.*--encoding"),
        (("a,b\n" + "1,x\n" * 9000 + "1,é\n").encode("cp1252"), "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16-be"), "not UTF-8.*--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
        (b"PAR1\x15 cut short", "cannot read"),
        (b"\x93NUMPY\x01", "cannot read"),
        ('{"a": 1}\n{"a": \n', "line 2 is not valid JSON"),
        ("x\n1,5\n2,25\n3,5\n", "--decimal"),
        (",".join(["a"] * (MAX_COLUMNS + 1)), "the limit is"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nothing.csv: No such file"):
        as_table(tmp_path / "nothing.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_named_encoding(read, cells, encoding):
    table = read("prix €,lieu\n1,Orléans\n2,Nîmes\n".encode(encoding), encoding=encoding)
    assert cells(table) == {"prix €": [1, 2], "lieu": ["Orléans", "Nîmes"]}


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,5;2,25\n3,5;4\n", {}, {"x1": [1.5, 3.5], "x2": [2.25, 4]}),
        ("\ufeff1,2\n3,4\n", {}, {"x1": [1, 3], "x2": [2, 4]}),
        ("x\n1,5\n2,25\n", {"decimal": ","}, {"x": [1.5, 2.25]}),
        ("1,2\n3,4\n5,6\n", {"header": True}, {"1": [3, 5], "2": [4, 6]}),
        ("a,b\nc,d\n", {"header": False}, {"x1": ["a", "c"], "x2": ["b", "d"]}),
        ("a,b\na,d\nc,b\n", {}, {"x1": ["a", "a", "c"], "x2": ["b", "d", "b"]}),
        ("0,1\n2.5,3.5\n4.5,5.5\n", {}, {"0": [2.5, 4.5], "1": [3.5, 5.5]}),
        ("k,2019,2020\na,5,6\nb,7,8\n", {}, {"k": ["a", "b"], "2019": [5, 7], "2020": [6, 8]}),
        ("NA,b\n1,2\n3,4\n", {}, {"NA": [1, 3], "b": [2, 4]}),
        ("a,a\n1,2\n3,4\n", {}, {"a": [1, 3], "a_2": [2, 4]}),
        (",v\n0,2.5\n1,3.5\n2,1\n", {}, {"v": [2.5, 3.5, 1]}),
        ("Sales report\n\nv\n1\n2.5\n", {}, {"v": [1, 2.5]}),
        ("a,b\n---,---\n1,2\n3,4\n", {}, {"a": [1, 3], "b": [2, 4]}),
        ("v\n1\n2\n3\n-1\nNA\n", {"na": ["-1"]}, {"v": [1, 2, 3, None, None]}),
        ("a:b\n1:2\n3:4\n", {"separator": ":"}, {"a": [1, 3], "b": [2, 4]}),
        ("the city\nNew York\nSan Jose\n", {}, {"the city": ["New York", "San Jose"]}),
        ("net weight\n5 kg\n7 kg\n", {}, {"net weight": ["5 kg", "7 kg"]}),
        ("# a few points\n1.5 2\n3 4\n", {}, {"x1": [1.5, 3], "x2": [2, 4]}),
        ("net pay\n1 200\n12 500\n", {}, {"net pay": [1200, 12500]}),
        ("Report,\n1,2\n3,4\n", {}, {"x1": [1, 3], "x2": [2, 4]}),
        ("a;b\n1.957E+03;2\n1.2E+01;3\n", {}, {"a": [1957, 12], "b": [2, 3]}),
        ('v\n1\n""\n3\n', {}, {"v": [1, None, 3]}),
        ('a,b\n1,"x\ny"\n2,z\n', {}, {"a": [1, 2], "b": ["x\ny", "z"]}),
        ("7,,\n1,2,3\n4,5,6\n", {}, {"x1": [7, 1, 4], "x2": [None, 2, 5], "x3": [None, 3, 6]}),
    ],
)
def test_header_and_separator(read, cells, content, options, expected):
    assert cells(read(content, **options)) == expected


def test_a_late_fraction_is_kept(read):
    assert read("v\n" + "1\n2\n3\n" * 11_000 + "1.5\n").columns[0].values[-1] == 1.5


def test_a_path_is_not_a_pattern(save, cells):
    save("v\n7\n8\n", "g1.csv")
    assert cells(as_table(save("v\n2\n3\n", "g[1].csv"))) == {"v": [2, 3]}


def test_standard_input(monkeypatch, cells):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert cells(as_table("-")) == CELLS


def test_workbook(tmp_path, cells):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("towns")
    rows = [["Towns"], [], list(CELLS), *zip(*CELLS.values(), strict=True)]
    for row in [[], *rows]:
        sheet.append([None, *row])
    other = book.create_sheet("other")
    for row in [[], ["v"], *([i] for i in range(9)), ["oops"]]:
        other.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert cells(as_table(path)) == cells(as_table(path, sheet="2")) == CELLS
    with pytest.raises(InputError, match="row 12 of the sheet: 'oops'"):
        as_table(path, sheet="other")
    with pytest.raises(InputError, match="did you mean 'towns'"):
        as_table(path, sheet="town")


def test_npy_never_unpickles(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{"a": 1}], object))
    with pytest.raises(InputError, match="Python objects"):
        as_table(tmp_path / "objects.npy")


def test_reading_and_writing_do_not_import_pandas(save, tmp_path):
    path = save('d,c,v,w\n31/01/2024,=a,"1,5",-2\n01/02/2024,b;,NA,3\n,,,\n02/02/2024,c,"2,5",\n')
    script = (
        "import sys; from partita.table import *\n"
        "source = open_source(sys.argv[1]); source.read(); source.sample()\n"
        "source.write_labelled(sys.argv[2], [0, 1, 0]); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path, tmp_path / "out.csv"], check=True)


@pytest.mark.parametrize(
    ("name", "rows", "missing", "kinds"),
    [
        ("winequality-red.csv", 1599, 0, {"number": 12}),
        ("labor.arff", 57, 326, {"number": 8, "category": 9}),
        ("breast-cancer-wisconsin.data", 699, 16, {"identifier": 1, "number": 9, "category": 1}),
        ("Telco-Customer-Churn.csv", 7043, 11, {"identifier": 1, "number": 3, "category": 17}),
        (
            "penguins-raw.csv",
            344,
            336,
            {"identifier": 2, "date": 1, "number": 6, "category": 5, "constant": 2, "text": 1},
        ),
        (
            "marketing_campaign.csv",
            2240,
            24,
            {"identifier": 1, "date": 1, "category": 9, "constant": 2, "number": 16},
        ),
        ("Mall_Customers.csv", 200, 0, {"identifier": 1, "category": 1, "number": 3}),
        ("Raisin_Dataset.xlsx", 900, 0, {"number": 7, "category": 1}),
    ],
)
def test_real_files(data, name, rows, missing, kinds):
    table = as_table(data(f"raw/{name}"))
    assert (len(table), sum(table.count_missing().values())) == (rows, missing)
    assert Counter(column.kind for column in table.columns) == kinds


def test_json_below_a_comment_is_refused_as_json(save):
    with pytest.raises(InputError, match="line 1 is not valid JSON"):
        as_table(save('// rows\n[\n{\n"a": 1,\n"b": 2\n}\n]\n', "rows.json"))
