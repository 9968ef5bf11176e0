"""The helpers that go by Arrow's buffers agree with plain Python, on slices and chunks too."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.table import arrow


def chunked(cells, kind):
    """Lists of these cells, each with an Arrow array of them made of slices."""

    def build(parts):
        chunks = [pa.array(part, kind)[skip:] for part, skip in parts]
        return [c for part, skip in parts for c in part[skip:]], pa.chunked_array(chunks, kind)

    parts = st.tuples(st.lists(cells | st.none(), max_size=30), st.integers(0, 11))
    return st.lists(parts, max_size=3).map(build)


@given(chunked(st.booleans(), pa.bool_()) | chunked(st.integers(-9, 9), pa.int16()))
def test_to_numpy(case):
    cells, array = case
    assert arrow.to_numpy(array, 1).tolist() == [1 if cell is None else cell for cell in cells]


@given(chunked(st.text("a,é", max_size=3), pa.string()))
def test_searching_and_replacing(case):
    cells, array = case
    texts = [cell or "" for cell in cells]
    assert arrow.holds_any(array, ",x") == ("," in "".join(texts))
    assert arrow.holds_empty(array) == ("" in texts)
    assert np.array_equal(arrow.count(array, ","), [text.count(",") for text in texts])
    assert arrow.replaced(array, ",", ".").to_pylist() == [c and c.replace(",", ".") for c in cells]


@given(chunked(st.text("ab", max_size=3) | st.text("é0", min_size=7, max_size=20), pa.string()))
def test_encoding(case):
    cells, array = case
    with patch.object(arrow, "_PIECE", 1):  # so that a few texts count as many
        distinct, codes = arrow.encoded(array)
    assert distinct.to_pylist() == [cell for cell in dict.fromkeys(cells) if cell is not None]
    assert [[*distinct.to_pylist(), None][code] for code in codes] == cells


@pytest.mark.parametrize("last", ["customer 7", "7", "new"])
def test_one_repeat_among_many_keys(last):
    cells = [f"{'customer ' * (i % 4 == 3)}{i}" for i in range(300_000)] + [last]
    distinct, codes = arrow.encoded(pa.chunked_array([cells[:1000], cells[1000:]]))
    assert len(distinct) == len(set(cells))
    assert distinct.take(codes).to_pylist() == cells
