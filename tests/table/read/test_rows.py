"""Each line is a row, a skipped line that is named, or an error."""

import numpy as np
import pytest

from partita import InputError
from partita.table import Layout, limits, open_source

BODY = "".join(f"{'ab'[i % 2]},{10 + i % 7}.5,{100 + 7 * i}\n" for i in range(20))


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(("opening", "closing"), [('"', '"'), ('"big', '5"')])
def test_stray_quotes_swallow_no_rows(read, separator, opening, closing):
    content = f"n,size,price\n1,L,2\n2,{opening},3\n3,L,4\n4,{closing},5\n5,M,6\n"
    with pytest.raises(InputError, match="line 3: a stray quote"):
        read(content.replace(",", separator))


def test_a_real_cell_of_several_lines_stays_one(read):
    assert len(read('n,address,v\n1,"1 High St, Flat 2\nLeeds, UK",5\n2,x,6\n3,y,7\n')) == 3


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_empty_lines_of_one_column_are_rows(read, cells, end):
    assert cells(read(end.join(["v", "", "1", "", "", "2.5", "", ""]))) == {
        "v": [None, 1, None, None, 2.5]
    }


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Place,Size,\ncity,len,mass\n", ["Place city", "Size len", "Size mass"]),
        ("city,len,mass\n,cm,kg\n", ["city", "len cm", "mass kg"]),
        ("city,len,mass\n,cm,\n", ["city", "len cm", "mass"]),
        (
            "Where?,How big?,\nResponse,Length,Mass\n",
            ["Where?", "How big? Length", "How big? Mass"],
        ),
    ],
)
def test_two_rows_name_the_columns(read, top, names):
    table = read(top + BODY)
    assert ([column.name for column in table.used], len(table)) == (names, 20)


def test_a_survey_export(read):
    top = "ID,Fan?,Seen?,,Gender\n,Response,Film A,Film B,Response\n"
    table = read(top + "1,Yes,,,Female\n2,No,Film A,,Male\n3,Yes,,Film B,Male\n")
    assert [c.name for c in table.used] == ["Fan?", "Seen? Film A", "Seen? Film B", "Gender"]


def test_a_first_row_with_words_for_numbers_is_no_header(read):
    with pytest.raises(InputError, match="'unknown' is not a number"):
        read("city,len,mass\nc,unknown,unknown\n" + BODY)


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Total,267,3330\n", 20),
        ("Average,13.4,166\n", 20),
        ("Sum,267,3330\nMean,13.35,166.5\nMax,16.5,233\n", 20),
        (",267,3330\n", 20),
        ("Total,12.5,149\n", 21),
        ("Max,12.5,149\n", 21),
        (",12.5,149\n", 21),
    ],
)
@pytest.mark.parametrize("streamed", [False, True])
def test_a_summary_is_told_by_its_numbers(save, monkeypatch, last, rows, streamed):
    monkeypatch.setattr(limits, "LARGE_BYTES", 10 if streamed else 10**9)
    source = open_source(save("city,len,mass\n" + BODY + last))
    table = source.sample() if streamed else source.read()
    assert (len(table), bool(table.notes)) == (rows, rows == 20)


@pytest.mark.parametrize("header", ["city,len,mass\n", "city,len,mass,\n"])
@pytest.mark.parametrize("body", [BODY, BODY.replace("\n", ",\n")])
def test_trailing_separators(read, cells, header, body):
    assert cells(read(header + body)) == cells(read("city,len,mass\n" + BODY))


def test_a_value_after_the_last_column_is_an_error(read):
    with pytest.raises(InputError, match="line 402 has 4 cells"):
        read("city,len,mass\n" + BODY.replace("\n", ",\n") * 20 + "a,1,2,3\n")


@pytest.mark.parametrize("shift", range(9))
def test_a_quoted_crlf_survives_any_border(save, streaming, shift):
    source = open_source(save("c" * (shift + 1) + ",v\n" + '"a\r\nb",1\n' * 9000))
    blocks = list(source.blocks(Layout.of(source.sample(10))))
    assert sum(map(len, blocks)) == 9000
    source.write_labelled("out.csv", np.zeros(9000, int))
    with open("out.csv", "rb") as file:
        assert file.read().count(b'"a\r\nb"') == 9000
