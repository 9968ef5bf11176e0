"""The helpers that go by Arrow's buffers agree with plain Python, on slices and chunks too."""

import numpy as np
import pyarrow as pa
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
