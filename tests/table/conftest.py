import pytest

from partita.table import as_table, limits


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file and give its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    """Read a text as a file."""
    return lambda content, **options: as_table(save(content), **options)


@pytest.fixture
def cells():
    """A table's used columns as plain lists: numbers, category names, and None where missing."""

    def plain(table):
        return {
            c.name: [
                None if gap else c.categories[value] if c.kind == "category" else value
                for value, gap in zip(c.values.tolist(), c.missing, strict=True)
            ]
            for c in table.used
        }

    return plain


@pytest.fixture
def streaming(monkeypatch):
    """Make every file count as large, with small blocks."""
    monkeypatch.setattr(limits, "LARGE_BYTES", 1000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 64_000)
