"""The helpers that go by Arrow's buffers agree with plain Python, on slices and chunks too."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.kernels import survey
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
def test_searching(case):
    cells, array = case
    texts, kernel = [cell or "" for cell in cells], arrow.in_place(array)
    assert arrow.holds_any(array, ",x") == ("," in "".join(texts))
    assert kernel.counts(ord(",")).tolist() == [text.count(",") for text in texts]
    for shortest in 0, 2:
        rows = [i for i, t in enumerate(texts) if t[:1] in "a" and len(t.encode()) >= shortest]
        assert kernel.starting_with(b"a", shortest).tolist() == rows
        assert arrow.picked(array, np.array(rows, int)).to_pylist() == [cells[i] for i in rows]


@given(chunked(st.text("a \0", max_size=3) | st.text("é ", min_size=4, max_size=20), pa.string()))
def test_factorizing(case):
    cells, array = case
    codes, lengths, counts, firsts, spaces, padded = arrow.in_place(array).factorized()
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    assert codes.tolist() == [distinct.index(cell) if cell else -1 for cell in cells]
    assert list(zip(lengths, counts, firsts, spaces, strict=True)) == [
        (len(t.encode()), cells.count(t), cells.index(t), t.strip().count(" ")) for t in distinct
    ]
    assert all(flag or text == text.strip() for text, flag in zip(distinct, padded, strict=True))


@pytest.mark.parametrize("last", ["customer 7", "7", "new"])
def test_one_repeat_among_many_keys(last):
    cells = [f"{'customer ' * (i % 4 == 3)}{i}" for i in range(100_000)] + [last]
    codes, _, _, firsts, _, _ = arrow.in_place(
        pa.chunked_array([cells[:1000], cells[1000:]])
    ).factorized()
    assert len(firsts) == len(set(cells))
    assert [cells[row] for row in firsts[codes]] == cells


DECIMALS = st.from_regex(r" ?-?[0-9]{0,10}[.,]?[0-9]{0,11}", fullmatch=True)


@given(chunked(DECIMALS | st.text("1./:-e\0é", max_size=10), pa.string()), st.sampled_from(".,"))
def test_decimals_are_read_to_the_last_bit_or_left_alone(case, mark):
    cells, array = case
    values, others = arrow.in_place(array).decimals(ord(mark))
    for row, (cell, value) in enumerate(zip(cells, values, strict=True)):
        is_plain = re.fullmatch(rf" *-?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)", cell or "")
        if not cell or row in others:
            assert np.isnan(value)
            assert not is_plain or len(cell) > 15
        else:
            assert is_plain
            assert value.hex() == float(cell.replace(",", ".")).hex()


def test_a_column_of_long_fractions_is_left_to_arrow():
    assert arrow.in_place(pa.array([repr(1 / 3 + 1e-16) + "77"] * 999)).decimals(46) is None


def test_cells_that_a_damaged_file_puts_outside_their_buffer_are_empty():
    starts = np.array([0, 1, 1, 2, 2], np.int32)
    array = pa.Array.from_buffers(pa.string(), 4, [None, pa.py_buffer(starts), pa.py_buffer(b"12")])
    starts[2] = 10**9
    assert arrow.in_place(array).factorized()[0].tolist() == [0, -1, -1, -1]


@given(st.lists(st.floats() | st.integers(-9, 9).map(float), max_size=4))
def test_survey(values):
    present = [x for x in values if x == x]
    low, high = min(present, default=np.inf), max(present, default=-np.inf)
    are_whole = all(x == np.rint(x) for x in present)
    assert survey(np.array(values, float)) == (len(present), low, high, are_whole)
