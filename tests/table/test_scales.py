import sqlite3

import numpy as np
import pandas as pd
import pytest

import partita
from partita import as_table

AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


@pytest.mark.parametrize(
    "scale",
    [
        AGREE,
        ["Disagree strongly", "Tend to disagree", "Tend to agree", "Agree strongly"],
        ["never", "rarely", "sometimes", "often", "always"],
        ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"],
        [
            "Not at all likely",
            "Not very likely",
            "Somewhat likely",
            "Very likely",
            "Extremely likely",
        ],
        ["Not important", "Slightly important", "Moderately important", "Important"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["Never", "Monthly", "Weekly", "Daily"],
        ["Under 18", "18-29", "30-44", "45+"],
        ["Less than $40k", "$40-75k", "$75-125k", "$125k or more"],
        ["$0 - $24,999", "$25,000 - $99,999", "$100,000+"],
    ],
    ids=lambda scale: scale[0],
)
def test_a_worded_scale_is_ordered(scale):
    (column,) = as_table({"q": sorted(scale) * 3 + [scale[0].upper()]}).columns
    assert (column.ordered, list(column.categories)) == (True, scale)


@pytest.mark.parametrize(
    "values",
    [
        ["agree", "likely", "often"],
        ["good", "bad", "ugly"],
        ["1-5", "3-9", "10-20"],
        ["2-1", "0-3", "1-1"],
    ],
)
def test_other_words_are_not(values):
    assert not as_table({"q": values * 3}).columns[0].ordered


def test_the_schema_can_keep_a_scale_unordered():
    assert not as_table({"q": AGREE * 2}, {"q": "nominal"}).columns[0].ordered


@pytest.mark.parametrize("algorithm", ["rules", "mixture", "kmeans"])
def test_an_answer_off_the_scale_is_a_missing_cell_in_the_fit_the_model_and_sql(algorithm):
    rng, side = np.random.default_rng(0), np.arange(300) % 2
    answers = np.array([*AGREE, "Don't know"])
    codes = np.where(rng.random((3, 300)) < 0.1, 5, 3 * side + rng.integers(2, size=(3, 300)))
    frame = pd.DataFrame(answers[codes.T], columns=list("abc"))
    result = partita.cluster(frame, algorithm, 2)
    assert result.table.column("a").missing.tolist() == (codes[0] == 5).tolist()
    result.save("m.json")
    model = partita.load("m.json")
    with sqlite3.connect(":memory:") as database:
        frame.to_sql("t", database)
        by_sql = [row[0] for row in database.execute(f"SELECT {model.sql('sqlite')} FROM t")]
    assert by_sql == model.predict(frame).tolist() == result.labels.tolist()
