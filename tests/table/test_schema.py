"""Schemas, and layouts as they are saved and applied to new rows."""

import json
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.errors import InputError
from partita.table import Encoder, Layout, as_table, schema_text

DATA = {
    "x1": [0, 1, 1, 0],
    "x2": ["a", "B", "c", "a"],
    "x4": [10, 2, 2, 1],
    "cut": ["good", "Fair", "Ideal", None],
    'a "b"\x1b.c': ["31/01/2024", "01/02/2024", None, "02/02/2024"],
    "who": ["k", "k", "k", "k"],
}
SCHEMA = {
    "x1": {"kind": "linear", "weight": 2, "meta": {"cost": 5}},
    "x2": {"kind": "structured", "tree": {"f": ["b", "c", "d"]}},
    "x4": {"kind": "nominal"},
    "cut": {"kind": "linear", "order": ["Fair", "Good", "Premium", "Ideal"]},
}
TABLE = as_table(DATA, SCHEMA)


def test_the_schema_overrides_guesses():
    x1, x2, x4, cut, *_ = TABLE.columns
    assert (x1.kind, x1.weight, x1.meta) == ("number", 2, {"cost": 5})
    assert (x2.categories, x2.tree) == (("a", "B", "c", "d"), {"f": ("B", "c", "d")})
    assert x4.categories == ("1", "2", "10")
    assert (cut.ordered, cut.values.tolist(), cut.spelled("Good")) == (
        True,
        [1, 0, 3, -1],
        ("Good", "good"),
    )


def test_a_schema_applies_to_a_typed_table(cells):
    again = as_table(as_table(DATA), SCHEMA)
    assert Layout.of(again).to_json() == Layout.of(TABLE).to_json()
    assert cells(again) == cells(TABLE)


def test_a_written_schema_reads_back(save):
    again = as_table(DATA, save(schema_text(TABLE), "schema.toml"))
    assert Layout.of(again).to_json()["columns"][:-1] == Layout.of(TABLE).to_json()["columns"][:-1]
    assert tomllib.loads(schema_text(TABLE))["who"] == {"kind": "constant"}


def test_trees_nest_either_way():
    named = {"all": ["f", "g"], "f": ["b", "c"], "g": ["a"]}
    nested = {"all": {"f": ["b", "c"], "g": ["a"]}}
    one, other = (as_table(DATA, {"x2": {"tree": t}}).columns[1].tree for t in (named, nested))
    assert one == other == {"all": ("f", "g"), "f": ("B", "c"), "g": ("a",)}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"cutt": {}}, "did you mean 'cut'"),
        ({"cut": {"kind": "nominl"}}, "did you mean 'nominal'"),
        ({"cut": {"wieght": 1}}, "did you mean 'weight'"),
        ({"cut": {"weight": -1}}, "weight"),
        ({"cut": {"kind": "linear"}}, "give their order"),
        ({"cut": {"order": ["Fair", "Good"]}}, "row 3: 'Ideal' is not in the order"),
        ({"cut": {"order": ["Fair", "fair"]}}, "twice"),
        ({"x2": {"kind": "structured"}}, "needs a tree"),
        ({"x2": {"tree": {"f": ["g"], "g": ["f"]}}}, "contains itself"),
        ({"x2": {"tree": {"f": ["a"], "g": ["a"]}}}, "twice"),
        ({"x2": {"tree": {"a": ["b", "c"]}}}, "both a value and a group"),
        ({"x2": {"tree": {f"n{i}": [f"n{i + 1}"] for i in range(40)}}}, "deeper than the limit"),
        ("no such file.toml", "cannot read the schema"),
    ],
)
def test_faulty_schemas(schema, message):
    with pytest.raises(InputError, match=message):
        as_table(DATA, schema)


@pytest.mark.parametrize("content", ["[a", b"\xff", "a = " + "[" * 5000 + "]" * 5000], ids=range(3))
def test_faulty_schema_files(save, content):
    with pytest.raises(InputError, match="cannot read the schema"):
        as_table(DATA, save(content, "schema.toml"))


def test_new_rows_are_read_as_the_old_ones(cells):
    layout = Layout.from_json(json.loads(json.dumps(Layout.of(TABLE).to_json())))
    new = {
        'a "b"\x1b.c': ["03/02/2024"] * 2,
        "extra": [1, 2],
        "cut": ["IDEAL", "Poor"],
        "x4": [2.0, 3.0],
        "x2": ["d", "d"],
        "x1": [1, 1],
    }
    table = as_table(new, layout=layout)
    assert [c.name for c in table.columns] == list(DATA)[:-1]
    assert [c.values.tolist() for c in table.columns] == [
        [1, 1],
        [3, 3],
        [1, 3],
        [3, 4],
        [19756] * 2,
    ]
    assert table.column("cut").categories[3:] == ("Ideal", "Poor")
    assert cells(as_table(table, layout=layout)) == cells(table)
    new["X 4"] = new.pop("x4")
    with pytest.raises(InputError, match=r"missing column 'x4'.*'X 4'"):
        as_table(new, layout=layout)


def test_a_typed_table_is_recoded_by_name():
    layout = Layout.of(as_table({"c": ["b", "c", "d"]}))
    assert as_table(as_table({"c": ["a", "d"]}), layout=layout).columns[0].values.tolist() == [3, 2]


def test_an_array_is_matched_by_place():
    layout = Layout.of(as_table({"a": [1, 2], "id": [1, 2], "b": [3, 4]}, ignore="id"))
    assert as_table(np.array([[5, 6]]), layout=layout).column("b").values[0] == 6
    with pytest.raises(InputError, match="1 columns; 2 are needed"):
        as_table(np.array([[5]]), layout=layout)


def test_a_saved_layout_holds_nothing_of_a_column_that_is_left_out():
    table = as_table({"a": [1, 2], "name": ["Secret", "Other"]}, ignore="name")
    assert "Secret" not in json.dumps(Layout.of(table).to_json())


WORDS = st.sampled_from(["kind", "order", "tree", "weight", "meta", "linear", "date", "a", "f"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(10**400)
    | st.floats()
    | WORDS
    | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


def damaged(value, data):
    """The JSON value with one part replaced or removed."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 7)) == 7:
        return data.draw(VALUES)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    if data.draw(st.integers(0, 5)) == 5:
        del copy[key]
    else:
        copy[key] = damaged(copy[key], data)
    return copy


def encoded(read):
    """A damaged file may be refused or still make sense, but nothing else."""
    try:
        table, encoder = read()
        matrix = (encoder or Encoder.fit(table)).transform(table)
    except InputError:
        return
    assert len(matrix) == 4
    assert np.isfinite(matrix).all()


@given(st.sampled_from(list(SCHEMA)), st.data())
def test_damaged_schemas(name, data):
    encoded(lambda: (as_table(DATA, {name: damaged(SCHEMA[name], data)}), None))


@given(st.data())
def test_damaged_layouts(data):
    saved = damaged(Layout.of(TABLE).to_json(), data)
    encoded(lambda: (as_table(DATA, layout=Layout.from_json(saved)), None))


@given(st.data())
def test_damaged_encoders(data):
    encoded(lambda: (TABLE, Encoder.from_json(damaged(Encoder.fit(TABLE).to_json(), data))))
