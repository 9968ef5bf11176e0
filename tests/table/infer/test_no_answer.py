import numpy as np
import pytest

import partita
from partita.table import Layout, as_table, schema_text


@pytest.mark.parametrize(
    ("cells", "markers"),
    [
        ([1, 2, 3, 4, 5, 99], (99,)),
        ([*range(11), 98, 99], (98, 99)),
        ([-1, 1, 2, 3, 4], (-1,)),
        ([1, 2, 3, 4, 5, 8, 9], (8, 9)),
        ([0, 1, -9], (-9,)),
        ([-2, -1, 0, 1, 2], ()),
        ([-2, -1, 1, 2], ()),
        ([-1, 0, 1, 2], ()),
        ([1, 2, 3, 4, 5, 6, 8], ()),
        ([*[1] * 30, *[2] * 20, 3, 3, 4, 5, 9], ()),
        ([10, 50, 99], ()),
        ([1.5, 2, 3, 99], ()),
    ],
)
def test_codes_off_a_short_scale_are_missing(cells, markers):
    (column,) = as_table({"q": cells * 5}).columns
    assert column.markers == markers
    assert np.array_equal(column.missing, np.isin(cells * 5, markers))


def test_the_note_the_schema_and_the_layout(write):
    cells = {"q": [1, 2, 3, 4, 5, 99] * 3, "age": list(range(82, 100))}
    table = as_table(cells)
    assert "--na 99" in table.notes[0]
    assert not table.column("age").missing.any()
    assert not as_table(cells, {"q": "number"}).column("q").missing.any()
    assert as_table(cells, write("s.toml", schema_text(table))).column("q").markers == (99,)
    layout = Layout.from_json(Layout.of(table).to_json())
    for new in {"q": [99, 2], "age": [99, 1]}, np.array([[99.0, 99], [2, 1]]):
        assert partita.as_table(new, layout=layout).count_missing() == {"q": 1, "age": 0}
