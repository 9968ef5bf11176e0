import csv
import gzip
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from partita.errors import InputError
from partita.table import atomic_write, open_source


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_cells_stay_as_they_came(save, tmp_path):
    source = open_source(save('Title\nid;cluster;v\n007;NA;1,50\n008; é "x";\n009;"a\nb";-2\n'))
    source.write_labelled(tmp_path / "out.csv", np.array([1, 0, -1]))
    assert rows_of(tmp_path / "out.csv") == [
        ["id", "cluster", "v", "cluster_2"],
        ["007", "NA", "1,50", "1"],
        ["008", ' é "x"', "", "0"],
        ["009", "a\nb", "-2", "-1"],
    ]


def test_formulas_are_guarded_in_csv_only(tmp_path):
    harmless = ["-5", "+1.5e3", "-1,5", "-$4", "-", "+", "a=b", " x", ""]
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-inf+A1"]
    for texts in (harmless + formulas, ["-1"] * 20 + formulas):
        source, labels = open_source({"=name": texts}), np.zeros(len(texts), int)
        with pytest.warns(UserWarning, match=f"^{len(formulas) + 1} cells"):
            source.write_labelled(tmp_path / "out.csv", labels)
        expected = ["'" + text if text in formulas else text for text in texts]
        assert [row[0] for row in rows_of(tmp_path / "out.csv")] == ["'=name", *expected]
        source.write_labelled(tmp_path / "out.parquet", labels)
        assert pq.read_table(tmp_path / "out.parquet")["=name"].to_pylist() == texts


def test_frames_and_arrays(tmp_path):
    frame = pd.DataFrame(
        {"a": [0.1, np.nan], "b": pd.Categorical(["x", None]), "c": [[1], [2]], "d": [2**60, 1]}
    )
    open_source(frame).write_labelled(tmp_path / "out.csv", [0, 1])
    assert rows_of(tmp_path / "out.csv")[1:] == [
        ["0.1", "x", "[1]", str(2**60), "0"],
        ["", "", "[2]", "1", "1"],
    ]
    open_source(np.float32([[0.1, -2]])).write_labelled(tmp_path / "out.tsv.gz", [3])
    assert (
        gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()) == b"x1\tx2\tcluster\n0.1\t-2\t3\n"
    )


def test_refusals_leave_everything_as_it_was(save, tmp_path):
    path, old = save("v\n1\n2\n"), save("old", "old.csv")
    os.link(path, tmp_path / "link.csv")
    for target, labels, message in [
        (path, [0, 1], "overwrite the input"),
        (tmp_path / "link.csv", [0, 1], "overwrite the input"),
        (tmp_path / "out.xls", [0, 1], r"use \.csv"),
        (tmp_path / "no" / "out.csv", [0, 1], "cannot write"),
        (old, [0], "more rows"),
        (old, [0, 1, 2], "3 labels"),
    ]:
        with pytest.raises(InputError, match=message):
            open_source(path).write_labelled(target, labels)
    assert (path.read_text(), old.read_text()) == ("v\n1\n2\n", "old")
    assert len(os.listdir(tmp_path)) == 3


def test_the_file_behind_standard_input_is_not_overwritten(save):
    with save("v\n1\n2\n").open() as file:
        command = [sys.executable, "-m", "partita", "cluster", "-", "--out", file.name]
        done = subprocess.run(command, stdin=file, capture_output=True, text=True, check=False)
    assert "overwrite the input" in done.stderr


def test_an_interrupted_write_leaves_the_old_file(save, tmp_path):
    path = save("old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", [path.name])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_a_private_file_stays_private_behind_its_link(save, tmp_path):
    path = save("old")
    path.chmod(0o600)
    (tmp_path / "link").symlink_to(path)
    with atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
