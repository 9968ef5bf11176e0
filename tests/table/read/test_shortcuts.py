"""Each shortcut of the reader gives what the long way does."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita import InputError, as_table
from partita.table import arrow
from partita.table.infer.dates import DATE_LIKE
from partita.table.infer.numbers import NUMBER
from partita.table.parallel import lazy, map_parts
from partita.table.read.grid import is_value

PIECES = [*"120.,-/()%€$ e−\xa0\n", "234", "2024", "US$", "May", "sept", "th", "x"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), min_size=100))
def test_values_are_what_the_patterns_say(texts):
    assert (is_value(texts) == arrow.matches(arrow.texts(texts), f"{NUMBER}|{DATE_LIKE}")).all()


@pytest.mark.parametrize("gap", ["", "NA", "nan", "#DIV/0!", "?"])
@pytest.mark.parametrize("form", ["{}.5", "{},5", "2024-01-1{}"])
def test_a_gap_below_the_first_rows(read, gap, form):
    lines = [f"{i};{gap if i == 300 else form.format(i % 10)}\n" for i in range(400)]
    column = read("a;b\n" + "".join(lines)).column("b")
    assert column.kind == ("date" if "-" in form else "number")
    assert column.missing.nonzero()[0].tolist() == [300]


def test_a_marker_that_reads_as_a_date(read):
    lines = [f"2024-01-1{i % 10}\n" for i in range(300)] + ["9999-12-31\n"]
    assert read("day\n" + "".join(lines), na=["9999-12-31"]).columns[0].missing.sum() == 1


@pytest.mark.parametrize("line", ['""', '" "'])
def test_a_quoted_blank_is_a_blank_row(read, line):
    table = read(f"a,b\n1,2\n{line}\n3,4\n5,6\n")
    assert (len(table), table.notes) == (3, ("Skipped 1 blank row.",))


def test_a_quoted_cell_may_end_in_a_separator_and_a_space(read, cells):
    assert cells(read("a,b\n" + '"x, ",1.5\n"y, z",2.5\n' * 3))["a"] == ["x,", "y, z"] * 3


@pytest.mark.parametrize("start", ["", "\ufeff", '"é"\n\n'])
@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ('1,",2\n3,y,4\n5,",6\n', "a stray quote"),
        ('1,",2\n3,"y",4\n', "a quoted cell is not closed"),
        ('1,x,"2\n3,y,4\n', "a quoted cell is not closed"),
    ],
)
def test_a_fault_among_cells_of_several_lines(read, start, fault, why):
    text = start + '"a","b","c"\n' + '1,"one, ""two""\nthree, four",2\n3,x,4\n' * 200
    assert len(read(text)) == 400
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1}: {why}"):
        read(text + fault)


def test_bad_bytes_below_the_first_rows(read):
    with pytest.raises(InputError, match="--encoding"):
        read(b"a,b\n" + b"1,x\n2,y\n" * 5000 + b"3,\xe9\n")


def test_the_first_columns_fault_is_named_on_any_number_of_threads(read):
    lines = "".join(f"{i}.5,{i}\n" for i in range(20_000))
    for threads in (1, 2):
        with pytest.raises(InputError, match="column 'a'"):
            read(f"a,b\n{lines}n.a.,n.a.\n1,1\n", n_threads=threads)


def test_columns_compute_their_views_at_the_same_time():
    both = threading.Barrier(2, timeout=60)

    class Part:
        @lazy
        def view(self):
            return both.wait()

    parts = [Part(), Part()]
    first = map_parts(lambda part: part.view, parts, 10**6, 2)
    assert sorted(first) == [0, 1]
    assert [part.view for part in parts] == first


@pytest.mark.parametrize(("form", "kind"), [("C-{}", "identifier"), ("it was no. {}", "text")])
def test_a_long_column_of_distinct_texts_is_judged_by_some_rows(form, kind):
    cells = [form.format(i) for i in range(250_001)]
    cells[7], cells[1001], cells[-1] = "", " NA\xa0", None
    column = as_table({"x": cells}).columns[0]
    assert (column.kind, column.missing.nonzero()[0].tolist()) == (kind, [7, 1001, 250_000])
    assert "over 20,000 distinct" in column.left_out


def test_distinct_texts_at_the_top_alone_are_categories():
    cells = [f"town {i % 5000}" for i in range(250_000)]
    assert len(as_table({"x": cells}).columns[0].categories) == 5000
