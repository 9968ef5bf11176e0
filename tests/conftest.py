from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"

settings.register_profile(
    "partita", derandomize=True, deadline=None, max_examples=50, database=None
)
settings.load_profile("partita")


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
