import json
import signal
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from hypothesis import settings

import partita
from partita import registry

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"

settings.register_profile(
    "partita", derandomize=True, deadline=None, max_examples=50, database=None
)
settings.load_profile("partita")

# A shell starts background jobs with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """Find a third-party data file, as in data("tables/iris.csv"), or skip the test."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"needs the third-party file shared/data/{name}")
        return DATA / name

    return find


@pytest.fixture(scope="session")
def penguins():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    spend, region = rng.integers(0, 100, 600), rng.choice(["north", "south", "west"], 600)
    labels = np.where(region == "west", 0, np.where(spend <= 50, 1, 2))
    visits = rng.integers(1, 5, 600) + 3 * (labels == 2)
    card = np.where((labels == 0) & (rng.random(600) < 0.9), "gold", "none")
    return partita.as_table(
        {"spend": spend, "region": region, "visits": visits, "card": card}
    ), labels


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one message of a run that was refused."""
        assert (self.status, self.out) == (2, "")
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        return line


@pytest.fixture(autouse=True)
def _own_folder_and_plugins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with registry.isolated():
        yield


@pytest.fixture
def cli(capsys):
    from partita.cli import run

    def call(*args):
        status = run([str(arg) for arg in args])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(dedent(text), encoding="utf-8")
        return name

    return save


@pytest.fixture
def plugin(write):
    """Write a plugin file whose class Mine has this body, registered under the file's name."""

    def save(name, body, registered_as=None):
        lines = "".join(f"    {line}\n" for line in dedent(body).splitlines())
        return write(
            f"{name}.py",
            "import numpy as np\nimport partita\n"
            "class Mine:\n"
            "    def __init__(self, n_clusters=2):\n"
            f"        self.n_clusters = n_clusters\n{lines}"
            "@partita.hookimpl\n"
            "def partita_algorithms(register):\n"
            f"    register({registered_as or name!r}, Mine)\n",
        )

    return save
