import numpy as np
import pytest

from partita import Dataset, as_table
from partita.profile import Profile


def test_statistics_by_hand():
    table = as_table({"x": [1, 2, 6, 4.5, None, 9], "c": ["a", "a", "b", "b", "b", None]})
    profile = Profile(Dataset.of(table), np.array([0, 0, 0, 1, 1, -1]), 2)
    number, category = profile.columns
    assert profile.centers() == [{"x": 3, "c": "a"}, {"x": 4.5, "c": "b"}]
    assert number.missing.tolist() == [0, 1, 0]
    assert number.percentiles[:2, 3].tolist() == [2, 4.5]
    assert number.shift[0] == pytest.approx((1 - 5) / 6)
    np.testing.assert_allclose(category.table[:2], [[2 / 3, 1 / 3], [0, 1]])
    assert category.association[0] == pytest.approx((5 / 3 + 2 - 13 / 5) / (5 - 13 / 5))
