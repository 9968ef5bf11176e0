"""predict compares new rows with what the fit saw."""

import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import partita
from partita import InputError, PartitaWarning

ALGORITHMS = ["rules", "mixture", "kmeans", "som", "consensus"]


def told(predict, table):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = predict(table).tolist()
    return labels, "\n".join(str(each.message) for each in caught)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("fitted", [[True, False], ["1", "0"], ["Yes", "No"]])
def test_a_flag_is_one_in_any_spelling(algorithm, fitted):
    result = partita.cluster({"member": fitted * 10}, algorithm, 2)
    for new in [1, 0], [1.0, 0.0], [True, False], ["TRUE", "false"], ["y", "n"]:
        assert told(result.predict, {"member": new}) == (result.labels[:2].tolist(), "")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_what_is_new_is_named_and_counted(algorithm):
    table = {"plan": ["free", "paid"] * 20, "zip": ["01234", "00501"] * 20, "n": [1.5, 9] * 20}
    result = partita.cluster(table, algorithm, 2)
    assert told(result.predict, table)[1] == ""
    new = {"plan": ["F", "P", "paid"], "zip": [1234, 501, 501], "n": [None, 9, 900]}
    text = told(result.predict, new)[1]
    assert "'plan': 2 of the 3 rows have a category that the fit did not see, such as 'F'" in text
    assert "'n': 1 of the 3 rows has a missing cell" in text
    assert "'n': 1 of the 3 rows has a value far outside the fitted 1.5 to 9, such as 900" in text
    if algorithm != "rules":  # which keeps no list for a column that it does not test
        assert "'zip': 3 of the 3 rows have a known code without its leading zeros" in text


def test_an_estimator_warns_too():
    model = partita.Mixture(2).fit({"plan": ["free", "paid"] * 9, "n": [1.5, 9] * 9})
    with pytest.warns(PartitaWarning, match="'plan': 1 of the 1 rows"):
        model.predict({"plan": ["gold"], "n": [9]})


def test_each_cause_of_no_cluster_is_given():
    result = partita.cluster({"c": list("aabb") * 5, "x": list("uuvv") * 5}, "rules", 2)
    labels, text = told(result.predict, {"c": ["z", None, None, "a"], "x": ["u", "u", None, "u"]})
    assert labels[:3] == [-1] * 3
    for cause in "an unseen category in 'c'", "a missing cell in 'c'", "every cell that the model":
        assert f"1 of the 4 rows, labelled -1: {cause}" in text


@pytest.mark.parametrize(
    ("fitted", "new", "clear"),
    [
        (["10%", "84%"], [0.12, 0.82], False),
        (["0%", "84%"], [0.12, 0.82], False),
        ([0.1, 0.84], ["12%", "82%"], False),
        (["$10", "$84"], ["€12", "€82"], False),
        (["10%", "84%"], [12, 82], True),
        (["$10", "$84"], [12, 82], True),
    ],
)
def test_another_notation(fitted, new, clear):
    result = partita.cluster({"rate": fitted * 5}, k=2)
    if clear:
        labels, text = told(result.predict, {"rate": new})
        assert (labels, "where the fit had" in text) == (result.labels[:2].tolist(), True)
    else:
        with pytest.raises(InputError, match=r"'rate' holds .* where the fit had"):
            result.predict({"rate": new})


def test_a_decimal_mark_carries_over_only_to_the_same_kind_of_file(write):
    commas = partita.cluster(write("a.csv", "v,w\n1.5,1\n1001.25,2\n"), k=2)
    semicolons = partita.cluster(write("b.csv", "v;w\n1,5;1\n1.001,25;2\n"), k=2)
    assert semicolons.predict(write("c.csv", "v;w\n1.001;2\n")) == semicolons.labels[1]
    for result, path in (commas, "c.csv"), (semicolons, write("d.csv", "v,w\n1.001,2\n")):
        with pytest.raises(InputError, match="--decimal"):
            result.predict(path)


@pytest.mark.parametrize("algorithm", ["auto", "kmeans"])
def test_a_far_value_keeps_its_side(algorithm):
    spend = np.append(np.tile([50.0, 150], 30) + np.arange(60) / 10, 90_000)
    result = partita.cluster({"spend": spend}, algorithm, 2)
    assert set(told(result.predict, {"spend": [150, 2000, 5000, 1e9]})[0]) == {result.labels[1]}


@pytest.mark.parametrize("algorithm", ["rules", "mixture"])
def test_outputs_hold_only_what_they_need(algorithm):
    table = {
        "email": [f"person{i // 4}@example.org" for i in range(120)],
        "secret": ["TOPSECRET"] * 120,
        "x": np.tile([1.5, 21], 60),
    }
    result = partita.cluster(table, algorithm, 2)
    result.save("m.json")
    assert "example.org" not in Path("m.json").read_text()
    assert "TOPSECRET" not in Path("m.json").read_text() + partita.report.html(result)
    assert told(partita.load("m.json").predict, table) == (result.labels.tolist(), "")


def test_guarded_output_is_read_back():
    result = partita.cluster({"=result": ["-ve", "+ve"] * 5}, k=2)
    with pytest.warns(PartitaWarning, match="apostrophe"):
        result.write("out.csv")
    assert told(result.predict, "out.csv") == (result.labels.tolist(), "")


posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout and signals")
COMMAND = [sys.executable, "-m", "partita", "cluster"]


@posix
def test_standard_output_is_appended_to_as_utf8(penguins):
    Path("log").write_text("before\n")
    with open("log", "ab") as log:
        arguments, environment = [penguins, "--out", "/dev/stdout"], {"PYTHONIOENCODING": "cp1252"}
        subprocess.run(COMMAND + arguments, stdout=log, env=os.environ | environment, check=True)
    text = Path("log").read_text(encoding="utf-8")
    assert text.startswith("before\nspecies,")
    assert "├─" in text


@posix
def test_sigterm_leaves_nothing_behind(tmp_path, penguins, write):
    hook = "import os, signal\nos.fsync = lambda fd: signal.raise_signal(signal.SIGTERM)\n"
    done = subprocess.run(
        [*COMMAND, "-", "--out", "out.csv", "--plugin", write("hook.py", hook + HOOK)],
        input=penguins.read_bytes(),
        env=os.environ | {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        check=False,
    )
    assert (done.returncode, os.listdir()) == (128 + signal.SIGTERM, ["hook.py"])


HOOK = "import partita\n@partita.hookimpl\ndef partita_algorithms(register): pass\n"
