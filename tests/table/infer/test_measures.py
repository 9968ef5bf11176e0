"""Numbers that each carry their unit of measure."""

import sqlite3

import pytest

import partita
from partita import InputError

SIZES = [size + 0.5 for size in (*range(20), *range(100, 120))]


def sizes(form, values=SIZES):
    return {"size": [form.format(value) for value in values]}


@pytest.mark.parametrize("form", ["{} mm", "{}kg", " {}\xa0°C ", "{} km/h"])
def test_they_are_numbers(cells, form):
    table = partita.as_table({"size": ["NA", *sizes(form)["size"], None]})
    assert cells(table) == {"size": [None, *SIZES, None]}


def test_with_a_decimal_comma(read, cells):
    lines = "".join(f"{i};{size} kg\n".replace(".", ",") for i, size in enumerate(SIZES))
    assert cells(read("n;size\n" + lines))["size"] == SIZES


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["36 months", "60 months"] * 20, "category"),
        ([f"{i} {'kg' if i else 'g'}" for i in range(40)], "identifier"),
        ([f"{i} Elm" for i in range(40)], "identifier"),
    ],
)
def test_other_texts_stay_texts(texts, kind):
    assert partita.as_table({"v": texts}).columns[0].kind == kind


def test_new_rows_must_have_the_fitted_unit():
    result = partita.cluster(sizes("{} mm"), "kmeans", 2)
    assert result.predict(sizes("{} mm", [3, 110])).tolist() == result.labels[[0, -1]].tolist()
    with pytest.raises(InputError, match="amounts in cm, where the fit had amounts in mm"):
        result.predict(sizes("{} cm", [3, 11]))
    database = sqlite3.connect(":memory:")
    query = f"SELECT {result.sql('sqlite')} FROM (SELECT '110.5 mm' AS size)"
    assert database.execute(query).fetchone() == (result.labels[-1],)
    database.close()
