"""Which columns are clustered on, profiled or left out."""

import numpy as np
import pandas as pd
import pytest

import partita
from partita import InputError

RNG = np.random.default_rng(0)
SIDE = np.arange(200) % 2
SURVEY = {name: RNG.normal(6 * SIDE) for name in ("q1", "q2", "q[3]", "q3", "age")}


def used(result):
    return [column.name for column in result.table.used]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"columns": ["q*"]}, ["q1", "q2", "q[3]", "q3"]),
        ({"columns": "q[3]"}, ["q[3]"]),
        ({"columns": ["q[12]", "age"]}, ["q1", "q2", "age"]),
        ({"ignore": ["q?"]}, ["q[3]", "age"]),
        ({"columns": ["q?"], "ignore": ["q2"], "profile": ["q3"]}, ["q1"]),
    ],
)
def test_a_pattern_is_a_name_or_else_a_glob(options, expected):
    assert used(partita.cluster(SURVEY, "kmeans", 2, **options)) == expected


def test_the_profile_has_the_used_and_the_profiled_columns():
    result = partita.cluster(SURVEY, "kmeans", 2, ignore="q*", profile="q2")
    assert [(entry["column"], entry["used"]) for entry in result.profile] == [
        ("q2", False),
        ("age", True),
    ]
    assert list(result.importance) == ["age"]
    assert result.predict({"age": SURVEY["age"]}).tolist() == result.labels.tolist()


def test_a_faulty_column_that_is_not_chosen_needs_no_mending():
    table = SURVEY | {"other": [*map(str, RNG.normal(size=199)), "oops"]}
    assert partita.cluster(table, columns=["q*"]).k == 2
    with pytest.raises(InputError, match="oops"):
        partita.cluster(table, columns=["q*"], profile=["other"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": ["z*"]}, "no column matches the pattern 'z"),
        ({"ignore": ["agee"]}, "did you mean 'age'"),
        ({"profile": ["*"]}, "no column is left"),
        ({"profile": ["id"]}, "cannot profile the column 'id'"),
        ({"weight": "w"}, "unknown column 'w'"),
    ],
)
def test_a_choice_that_cannot_be_met_is_an_error(options, words):
    with pytest.raises(InputError, match=words):
        partita.cluster(SURVEY | {"id": [f"r{i}" for i in range(200)]}, **options)


@pytest.mark.parametrize(
    ("more", "is_left_out"),
    [
        ({"weight": RNG.lognormal(0, 0.3, 200)}, True),
        ({"SurveyWeight": RNG.uniform(500, 9000, 200)}, True),
        ({"weight": RNG.normal(70, 9, 200)}, False),
        ({"weight": RNG.lognormal(0, 0.3, 200), "length": RNG.normal(size=200)}, False),
        ({"shell_weight": RNG.lognormal(0, 0.3, 200)}, False),
    ],
)
def test_a_survey_weight_is_not_clustered_on_unasked(more, is_left_out):
    name, table = next(iter(more)), SURVEY | more
    assert (name not in used(result := partita.cluster(table, k=2))) == is_left_out
    assert ("--weight" in str(result)) == is_left_out
    assert partita.Mixture(2).fit(table).layout_.columns[5].used != is_left_out
    assert name in used(partita.cluster(table, k=2, columns=["q1", name]))


def test_the_columns_that_partita_writes_are_left_out_when_read_back(cli):
    pd.DataFrame(SURVEY).to_csv("t.csv", index=False)
    cli("cluster", "t.csv", "-a", "mixture", "--names", "a,b", "--out", "o.csv", "--confidence")
    columns = cli("inspect", "o.csv", "--json").json["columns"]
    assert [c["name"] for c in columns if not c["used"]] == ["cluster", "cluster_confidence"]
    cli("inspect", "o.csv", "--write-schema", "s.toml")
    assert used(partita.cluster("o.csv", schema="s.toml")) == list(SURVEY)
