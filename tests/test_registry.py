from pathlib import Path

import numpy as np
import pytest

import partita
from partita import registry
from partita.pipeline.catalogue import parameter_help
from partita.testing import check_algorithm, check_criterion

BANDS = Path(__file__).resolve().parents[1] / "examples" / "bands.py"
BUILT_IN = [name for name, each in registry.algorithms().items() if each.source == "partita"]
CRITERIA = [name for name, each in registry.criteria().items() if each.source == "partita"]
FIT = "def fit(self, X):\n    self.labels_ = {}\n"
THRESHOLD = """
def fit(self, X):
    self.cut = float(X[:, 0].mean())
    self.labels_ = self.predict(X)
def predict(self, X):
    return (X[:, 0] > self.cut) * 5
"""
STATE = """
def get_state(self):
    return {"cut": self.cut}
def set_state(self, state):
    self.cut = state["cut"]
"""


@pytest.fixture
def table(write):
    return write("t.csv", "x\n0\n1\n2\n10\n11\n12\n")


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_algorithms_conform(name):
    check_algorithm(name)


@pytest.mark.parametrize("name", CRITERIA)
def test_built_in_criteria_conform(name):
    check_criterion(name)


class Unrepeatable(partita.KMeans):
    def fit(self, X):
        super().fit(X)
        self.labels_[:20] = np.random.default_rng().integers(3, size=20)


class Hoarding(partita.KMeans):
    def get_state(self):
        return super().get_state() | {"labels": self.labels_.tolist()}


class Trusting(partita.KMeans):
    def set_state(self, state):
        if state:
            super().set_state(state)


@pytest.mark.parametrize(
    ("cls", "fault"), [(Unrepeatable, "same seed"), (Hoarding, "grew"), (Trusting, "accepted")]
)
def test_conformance_checks_catch_faults(cls, fault):
    with pytest.raises(AssertionError, match=fault):
        check_algorithm(cls)


def test_a_one_file_plugin_works_everywhere(cli, write):
    arguments = ["--plugin", BANDS, "-a", "bands", "--set", "max_clusters=3"]
    table = write("t.csv", "x\n" + "0\n1\n2\n10\n11\n12\n" * 2)
    outcome = cli("cluster", table, *arguments, "--json", "--model", "m.json", "--report", "r.html")
    assert (outcome.json["k"], list(outcome.json["k_choice"]["curve"])) == (2, ["2", "3"])
    assert "nearest cluster mean" in outcome.err
    runs = cli("--plugin", BANDS, "compare", table, "-a", "bands", "--json").json["algorithms"]
    assert runs[0]["error"] is None


def test_without_a_state_the_model_needs_no_plugin(cli, plugin, table):
    with registry.isolated():
        cli(
            "cluster", table, "--plugin", plugin("cut", THRESHOLD), "-a", "cut", "--model", "m.json"
        )
    outcome = cli("predict", "m.json", table, "--json")
    assert outcome.json["labels"] == [0, 0, 0, 5, 5, 5]
    assert "nearest cluster mean" in outcome.err


def test_with_a_state_the_model_needs_its_plugin(cli, plugin, table):
    file = plugin("cut", THRESHOLD + STATE)
    with registry.isolated():
        fitted = cli("cluster", table, "--plugin", file, "-a", "cut", "--model", "m.json", "--json")
    assert [cluster["label"] for cluster in fitted.json["clusters"]] == [0, 5]
    assert "needs the algorithm 'cut'" in cli("predict", "m.json", table, "--json").error
    outcome = cli("predict", "m.json", table, "--json", "--plugin", file)
    assert (outcome.json["labels"], outcome.err) == (fitted.json["labels"], "")


@pytest.mark.parametrize("k", [2, "auto"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (FIT.format("1 / 0"), "raised ZeroDivisionError"),
        (FIT.format("__import__('sys').exit(0)"), "raised SystemExit"),
        (FIT.format("[0, 1]"), "gave 2 labels for 6 rows"),
        (FIT.format("None"), "gave no labels"),
        (FIT.format("X[:, 0]"), "not whole numbers"),
        (FIT.format("['a'] * len(X)"), "not whole numbers"),
        ("takes = 'graph'", "takes = 'graph'"),
    ],
)
def test_a_faulty_algorithm_is_named(cli, plugin, table, body, message, k):
    error = cli("cluster", table, "--plugin", plugin("bad", body), "-a", "bad", "-k", k).error
    assert "'bad.py'" in error
    assert message in error


def test_what_a_plugin_prints_or_keeps_does_not_spoil_the_json(cli, plugin, table):
    body = "print('loading')\nrules_ = ['own']\nconfidence_ = 'high'\nscores_ = {'loss': np.nan}\n"
    file = plugin("chatty", body + FIT.format("print('fitting') or X[:, 0] > 0"))
    outcome = cli("cluster", table, "--plugin", file, "-a", "chatty", "-k", 2, "--json")
    assert outcome.json["scores"]["loss"] is None
    assert outcome.err.split()[:2] == ["loading", "fitting"]


def test_one_failure_is_a_row_of_compare(cli, plugin, penguins):
    arguments = ["compare", penguins, "--plugin", plugin("bad", FIT.format("1 / 0")), "-k", 3]
    runs = cli(*arguments, "--truth", "species", "--json").json["algorithms"]
    by_name = {run["algorithm"]: run for run in runs}
    assert "ZeroDivisionError" in by_name["bad"]["error"]
    for name in BUILT_IN:
        assert by_name[name]["seconds"] > 0
        assert {"silhouette", "adjusted_rand", "accuracy"} <= by_name[name]["scores"].keys()
    assert "failed" in cli(*arguments, "-a", "bad", "-a", "kmeans").out


HOOK = "import partita\n@partita.hookimpl\ndef {}(register):\n    register({})"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import nowhere", "No module named 'nowhere'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("x = 1", "no function marked"),
        (HOOK.format("partita_algoritms", ""), "partita_algoritms"),
        (HOOK.format("partita_algorithms", "'mine', 3"), "cannot be called"),
        (HOOK.format("partita_algorithms", "'kmeans', dict"), "reuses the algorithm name 'kmeans'"),
    ],
)
def test_a_plugin_that_fails_to_load_breaks_nothing_else(cli, write, table, source, message):
    file = write("broken.py", source)
    outcome = cli("cluster", table, "--plugin", file, "-a", "kmeans", "-k", 2, "--json")
    (warning,) = outcome.err.splitlines()
    assert outcome.json["k"] == 2
    assert "'broken.py'" in warning
    assert message in warning
    assert message in cli("plugins", "--plugin", file).out
    assert message in cli("cluster", table, "--plugin", file, "-a", "mine").error


def test_a_lazy_import_fails_only_when_used(cli, write, table):
    file = write("lazy.py", HOOK.format("partita_algorithms", "'lazy', 'nowhere:Lazy'"))
    assert cli("cluster", table, "--plugin", file, "-k", 2).err == ""
    assert "cannot be imported" in cli("cluster", table, "-a", "lazy").error
    assert cli("plugins", "--json").json["failures"][-1]["source"] == "lazy.py"


def test_a_failing_criterion_costs_only_its_score(cli, write, table):
    arguments = "'odd', lambda X, labels: 1 / 0, judges='partition', higher_is_better=True"
    file = write("odd.py", HOOK.format("partita_criteria", arguments))
    outcome = cli("cluster", table, "--plugin", file, "-k", 2, "--json")
    assert "silhouette" in outcome.json["scores"]
    assert "'odd.py' raised ZeroDivisionError" in outcome.err


def test_plugins_lists_sources_and_explains_every_parameter(cli):
    listed = {each["name"]: each for each in cli("plugins", "--json").json["algorithms"]}
    for name in BUILT_IN:
        assert listed[name]["source"] == "partita"
        assert [p["name"] for p in listed[name]["parameters"] if not p["help"]] == [], name
    assert "max_iter=" in cli("plugins").out


def test_parameter_help_is_read_from_numpydoc():
    docstring = """Summary.

    Parameters
    ----------
    a, b : int
        Two of
        them.

    c
        No type.

    Attributes
    ----------
    d : int
        Not a parameter.
    """
    assert parameter_help(docstring) == {"a": "Two of them.", "b": "Two of them.", "c": "No type."}
