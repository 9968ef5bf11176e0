import json
from dataclasses import dataclass
from textwrap import dedent

import pytest

from partita import registry
from partita.cli import run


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
