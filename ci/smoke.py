"""Every command, algorithm and file format, from an installed wheel and its dependencies alone."""

import contextlib
import json
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import xlsxwriter
from pyarrow import csv, feather, parquet

from partita.cli.commands import partita as command_line

PENGUINS = Path(__file__).resolve().parent.parent / "examples" / "penguins.csv"
ALGORITHMS = ["auto", "mixture", "kmeans", "rules", "cluster2", "som", "esom", "rsom", "consensus"]
not_run = set(command_line.commands)


def partita(*arguments, stdin=b"", status=0):
    not_run.discard(arguments[0])
    command = [sys.executable, "-m", "partita", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    complaints = done.stderr.decode()
    assert done.returncode == status, (arguments, complaints)
    return complaints if status else done.stdout.decode()


def document(*arguments, **options):
    return json.loads(partita(*arguments, "--json", **options))


def algorithms():
    for name in ALGORITHMS:
        result = document("cluster", PENGUINS, "-a", name, "-k", 3, "--truth", "species")
        assert len(result["labels"]) == 344
        assert result["scores"]["adjusted_rand"] > 0.2, (name, result["scores"])


def commands():
    outputs = ["--model", "model.json", "--out", "out.csv.gz", "--report", "report.html"]
    assert "≤" in partita("cluster", PENGUINS, "--ignore", "species", *outputs)
    assert "Biscoe" in Path("report.html").read_text(encoding="utf-8")
    labels = csv.read_csv("out.csv.gz")["cluster"].to_pylist()
    assert document("predict", "model.json", PENGUINS, "--out", "out.parquet")["labels"] == labels
    assert parquet.ParquetFile("out.parquet").read()["cluster"].to_pylist() == labels
    partita("cluster", PENGUINS, "--out", "out.xlsx")
    assert document("inspect", "out.xlsx", "--sheet", "Rows")["rows"] == 344
    assert partita("sql", "model.json", "--dialect", "postgres").startswith("CASE")
    assert "Gentoo" in partita("explain", PENGUINS, "--labels", "species")
    assert "kmeans" in partita("compare", PENGUINS, "-k", 3, "-a", "kmeans", "-a", "rules")
    assert "consensus" in partita("plugins")
    assert "island" in partita("inspect", PENGUINS, "--write-schema", "schema.toml")
    assert document("inspect", PENGUINS, "--schema", "schema.toml")["rows"] == 344
    votes = document("combine", "-", stdin=b"a,b,c\n" + b"x,p,u\n" * 20 + b"y,q,v\n" * 10)
    assert votes["labels"] == [0] * 20 + [1] * 10
    assert "line 4" in partita("inspect", "-", stdin=b"a,b\n1,2\n3,4\n5,6,7\n8,9\n", status=2)


def formats():
    rows = [(i % 2 * 50 + i / 8, f"2024-0{1 + i % 2 * 8}-{10 + i}", "ab"[i % 2]) for i in range(18)]
    names, lines = ["size", "day", "kind"], "".join("{},{},{}\n".format(*row) for row in rows)
    Path("t.csv").write_text(f"{','.join(names)}\n{lines}")
    table = csv.read_csv("t.csv")
    zoned = table["day"].cast(pa.timestamp("ms", "Europe/Paris"))
    parquet.write_table(table.set_column(1, "day", zoned), "t.parquet")
    feather.write_feather(table, "t.feather")
    Path("parts").mkdir()
    parquet.write_table(table[:9], "parts/1.parquet")
    parquet.write_table(table[9:], "parts/2.parquet")
    with pa.CompressedOutputStream("t.csv.zst", "zstd") as file:
        file.write(Path("t.csv").read_bytes())
    Path("t.json").write_text(json.dumps([dict(zip(names, row, strict=True)) for row in rows]))
    Path("t.arff").write_text(
        "@relation t\n@attribute size real\n@attribute day date yyyy-MM-dd\n"
        f"@attribute kind {{a,b}}\n@data\n{lines}"
    )
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([names, *rows]):
            sheet.write_row(index, 0, row)
    np.save("t.npy", [row[0] for row in rows])
    for path in [*Path().glob("t.*"), "parts", "-"]:
        options = ["-a", "kmeans", "-k", 2, "--out", "labelled.csv"]
        labels = document("cluster", path, *options, stdin=Path("t.parquet").read_bytes())["labels"]
        assert labels in ([0, 1] * 9, [1, 0] * 9), path


version = partita("--version")
assert "portable" not in version, version
assert files("partita").joinpath("py.typed").is_file()
assert files("partita").joinpath("kernels", "_core.pyi").is_file()
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    algorithms()
    commands()
    formats()
assert not not_run, not_run
print(f"{version.strip()} works on Python {sys.version.split()[0]}")
