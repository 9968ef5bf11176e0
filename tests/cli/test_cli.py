import csv
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from partita import kernels, metrics

PAIRS = "x,y\n0,0\n1,0\n2,3\n100,50\n102,54\n"
COMMAND = [sys.executable, "-m", "partita"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_version_names_the_kernel(cli):
    assert kernels.kernel_name() in cli("--version").out


def test_help_imports_no_heavy_library():
    code = "import sys; from partita.cli import run; run(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "rich", "matplotlib", "scipy", "jinja2"} & set(loaded)


def test_json_has_the_documented_shape(cli, penguins):
    found = cli("cluster", penguins, "-a", "rules", "-k", 3, "--truth", "species", "--json").json
    assert (found["algorithm"], found["k"], found["rows"]) == ("rules", 3, 344)
    columns = {column["name"]: column for column in found["columns"]}
    assert columns["sex"] == {"name": "sex", "kind": "category", "used": True, "missing": 11}
    assert not columns["species"]["used"]
    assert [c["size"] for c in found["clusters"]] == np.bincount(found["labels"]).tolist()
    for cluster in found["clusters"]:
        assert (cluster["precision"], cluster["coverage"]) == (1, 1)
        assert all(s["column"] in cluster["rule"] for c in cluster["complexes"] for s in c)
    truth = [row[0] for row in rows_of(penguins)[1:]]
    assert found["scores"]["adjusted_rand"] == metrics.adjusted_rand(truth, found["labels"])


def test_precision_and_coverage_are_those_of_the_sql(cli, penguins):
    found = cli("cluster", penguins, "-a", "kmeans", "-k", 5, "--json").json
    header, *rows = rows_of(penguins)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(f'{name} NUMERIC' for name in header)}, label)")
    cells = [[None if cell in ("", "NA") else cell for cell in row] for row in rows]
    labelled = [[*row, label] for row, label in zip(cells, found["labels"], strict=True)]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * 9)})", labelled)
    for cluster in found["clusters"]:
        covered = [
            row[0] for row in database.execute(f"SELECT label FROM t WHERE {cluster['sql']}")
        ]
        hits = covered.count(cluster["label"])
        assert cluster["precision"] == pytest.approx(hits / len(covered))
        assert cluster["coverage"] == pytest.approx(hits / cluster["size"])
    database.close()


def test_centres_are_in_the_units_of_the_table(cli, write):
    found = cli("cluster", write("t.csv", PAIRS), "-a", "kmeans", "-k", 2, "--json").json
    assert [c["center"] for c in found["clusters"]] == [{"x": 1, "y": 1}, {"x": 101, "y": 52}]


def test_trace_follows_the_worked_example(cli, write):
    points = "5,3 10,15 15,12 24,10 30,45 85,70 71,80 60,78 55,52 80,91"
    table = write("t.csv", "\n".join(["x,y", *points.split()]))
    arguments = ["-a", "kmeans", "--scale", "none", "--set", "init=[[5,3],[10,15]]", "--trace"]
    text = cli("cluster", table, "-k", 2, *arguments).out
    assert all(figure in text for figure in ("115.62", "47.78", "69.33", "74.2"))
    with_json = cli("cluster", table, *arguments, "--json")
    assert with_json.json["labels"] == [0] * 5 + [1] * 5
    assert "115.62" in with_json.err


def test_auto_k_shows_its_curve_and_admits_to_noise(cli):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(600, 3)))
    text = cli("cluster", "noise.npy", "-a", "kmeans").out
    assert "runner-up" in text
    assert "no real structure" in text
    choice = cli("cluster", "noise.npy", "-a", "kmeans", "--json").json["k_choice"]
    assert list(choice["curve"]) == [str(k) for k in range(2, 11)]
    assert choice["structured"] is False


@pytest.mark.parametrize("algorithm", ["kmeans", "rules"])
def test_a_mistyped_cell_is_pointed_at_and_changes_nothing(cli, penguins, write, algorithm):
    arguments = ["-a", algorithm, "-k", 3, "--ignore", "year"]
    clean = cli("cluster", penguins, *arguments, "--json").json
    table = write("typo.csv", penguins.read_text().replace("39.5,17.4", "39.5,17400", 1))
    found = cli("cluster", table, *arguments, "--json").json
    assert clean["outliers"] == []
    assert found["outliers"] == [{"row": 1, "column": "bill_depth_mm", "value": 17400}]
    assert metrics.adjusted_rand(clean["labels"], found["labels"]) > 0.95
    assert all(cluster["center"]["bill_depth_mm"] < 22 for cluster in found["clusters"])
    assert "bill_depth_mm = 17400 in row 2" in cli("cluster", table, *arguments).out


def test_out_keeps_the_rows_and_guards_formulas(cli, write):
    table = write("t.csv", "x,cluster\n0,=1+1\n1,=1+1\n2,=1+1\n10,b\n11,b\n")
    outcome = cli("cluster", table, "-k", 2, "--out", "o.csv")
    assert rows_of("o.csv")[::4] == [["x", "cluster", "cluster_2"], ["10", "b", "1"]]
    assert "3 cells" in outcome.err


def test_na_can_be_a_real_value(cli, write):
    table = write("t.csv", "region\nNA\nNA\nNA\nEU\nEU\n")
    found = cli("cluster", table, "-k", 2, "--na", "", "--json").json
    assert found["columns"][0]["missing"] == 0
    assert found["clusters"][0]["rule"] == "region = NA"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cluster nowhere.csv", "nowhere.csv"),
        ("cluster t.csv -a kmean", "did you mean 'kmeans'"),
        ("cluster t.csv -k 0", "whole number"),
        ("cluster t.csv -k 6", "5 rows"),
        ("cluster t.csv --ignore X", "did you mean 'x'"),
        ("cluster t.csv --ignore x --ignore y", "no column is left"),
        ("cluster t.csv --truth z", "unknown column 'z'"),
        ("cluster t.csv --set oops", "PARAM=VALUE"),
        ("cluster t.csv -a kmeans --set max_itr=3", "did you mean 'max_iter'"),
        ("cluster t.csv -a kmeans -k 2 --set max_iter=many", "max_iter"),
        ("cluster t.csv --colour", "--colour"),
        ("cluster t.csv --plugin nowhere.py", "does not exist"),
        ("predict t.csv t.csv --out o.csv", "not a partita model"),
        ("predict m.json t.csv --confidence", "--out"),
        ("explain t.csv", "--labels"),
        ("clusters t.csv", "clusters"),
    ],
)
def test_bad_input_gets_one_message(cli, write, arguments, message):
    write("t.csv", PAIRS)
    assert message in cli(*arguments.split()).error


@pytest.mark.parametrize("option", ["--out", "--model", "--report"])
def test_outputs_are_checked_before_the_input_is_read(cli, write, option):
    table, schema = write("t.csv", "a,b\n1,2,3,4\n5\n"), write("s.toml", "")
    os.link(table, "twin.csv")
    for path, message in [
        (table, "overwrite"),
        ("twin.csv", "overwrite"),
        (schema, "overwrite"),
        ("no/folder.csv", "does not exist"),
        (".", "folder"),
    ]:
        assert message in cli("cluster", table, "--schema", schema, option, path).error
    assert "two outputs" in cli("cluster", table, "--out", "o", "--model", "./o").error
    assert sorted(os.listdir()) == ["s.toml", "t.csv", "twin.csv"]


def test_predict_counts_the_rows_that_no_rule_covers(cli, write):
    table = write("t.csv", "colour\nred\nred\nred\nblue\nblue\n")
    cli("cluster", table, "-k", 2, "--model", "m.json")
    outcome = cli("predict", "m.json", write("n.csv", "colour\nblue\ngreen\n"), "--out", "o.csv")
    assert rows_of("o.csv")[1:] == [["blue", "1"], ["green", "-1"]]
    assert "1 of the 2 rows, labelled -1: an unseen category in 'colour'" in outcome.err
    titled = write("titled.csv", "Report of May\n\nid,colour\n1,red\n2,blue\n")
    assert "warning" in cli("predict", "m.json", titled, "--json").err
    assert "overwrite" in cli("predict", "m.json", table, "--out", "m.json").error


def test_explain_keeps_the_names_of_the_groups(cli, penguins):
    clusters = cli("explain", penguins, "--labels", "species", "--json").json["clusters"]
    sizes = {cluster["name"]: cluster["size"] for cluster in clusters}
    assert sizes == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
    assert all(c["precision"] > 0.9 and "species" not in c["rule"] for c in clusters)
    assert cli("explain", penguins, "--labels", "species").out.count("precision") == 3


def test_inspect_writes_a_schema_that_changes_nothing(cli, penguins):
    found = cli("inspect", penguins, "--json", "--write-schema", "s.toml").json
    assert list(found) == ["rows", "columns"]
    assert cli("inspect", penguins, "--json", "--schema", "s.toml").json == found


def test_combine_takes_any_names_and_no_votes(cli, write):
    table = write(
        "t.csv",
        "a,b,c,real\n0,y,5,p\n0,y,5,p\n0,y,7,p\n1,x,7,q\n1,x,9,q\n1,,9,q\n-1,x,9,q\n",
    )
    found = cli("combine", table, "-k", 2, "--truth", "real", "--json", "--out", "o.csv").json
    assert found["labels"] == [1, 1, 1, 0, 0, 0, 0]
    assert found["scores"]["adjusted_rand"] == 1
    assert found["details"]["members"] == ["a", "b", "c"]
    assert len(found["confidence"]) == len(rows_of("o.csv")) - 1
    assert "from 3 labellings" in cli("combine", table, "--ignore", "real").out


def test_users_text_stays_text_in_a_terminal(cli, write):
    name, value = "[bold]\x1b[2J", "\x1b]0;title\x07\u202e"
    table = write("t.csv", f"{name},g\n" + f"{value},\x9b1m\n" * 3 + "b,two\n" * 2)
    for arguments in (
        ["cluster", "-k", 2],
        ["cluster", "-k", 2, "-a", "kmeans"],
        ["cluster", "-k", 2, "-a", "cluster2", "--trace"],
        ["explain", "--labels", "g"],
        ["inspect"],
        ["inspect", "--json"],
    ):
        outcome = cli(*arguments, table)
        assert "[bold]" in outcome.out
        assert not set("\x1b\x07\x9b\u202e") & set(outcome.out + outcome.err)


def test_standard_input_is_read_and_not_overwritten(write):
    write("t.csv", PAIRS)
    with open("t.csv") as file:
        subprocess.run(
            [*COMMAND, "cluster", "-", "-k", "2", "--out", "o.csv"], stdin=file, check=True
        )
    assert [row[-1] for row in rows_of("o.csv")] == ["cluster", "0", "0", "0", "1", "1"]
    if os.name == "posix":
        with open("t.csv") as file:
            refused = subprocess.run([*COMMAND, "cluster", "-", "--out", "t.csv"], stdin=file)
        assert (refused.returncode, Path("t.csv").read_text()) == (2, PAIRS)


@posix
def test_a_terminal_shows_progress_and_ctrl_c_stops_the_work(plugin, write):
    import pty

    slow = plugin("slow", "def fit(self, X):\n    __import__('time').sleep(30)")
    command = [
        *COMMAND,
        "cluster",
        write("t.csv", PAIRS),
        "--plugin",
        slow,
        "-a",
        "slow",
        "-k",
        "2",
    ]
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*command, "--out", "o.csv"],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        seen, deadline = b"", time.monotonic() + 20
        os.close(terminal)
        while b"fitting slow" not in seen and time.monotonic() < deadline:
            seen += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(5) == 130
    seen += os.read(screen, 65536)
    os.close(screen)
    assert b"fitting slow" in seen
    assert b"Traceback" not in seen
    assert not Path("o.csv").exists()


def test_a_pipe_gets_no_progress(cli, penguins):
    assert cli("cluster", penguins).err == ""
