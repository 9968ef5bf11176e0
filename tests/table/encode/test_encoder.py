import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from partita.errors import InputError
from partita.table import SCALES, Encoder, Layout, as_table, outlying_cells


def encode(data, scale="robust", schema=None):
    table = as_table(data, schema)
    return Encoder.fit(table, scale).transform(table)


def mixed(n=3000):
    rng = np.random.default_rng(0)
    return {
        "x": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(0, 2, n)),
        "flag": rng.integers(0, 2, n),
        "colour": rng.choice(["red", "green", "blue", ""], n),
        "town": np.char.add("t", rng.zipf(1.7, n).astype(str)),
    }


def test_standard_scores_by_hand():
    assert encode({"v": [2, 4, 4, 4, 5, 5, 7, 9]}, "standard").ravel().tolist() == [
        -1.5, -0.5, -0.5, -0.5, 0, 0, 1, 2,
    ]  # fmt: skip


@pytest.mark.parametrize("scale", ["robust", "standard"])
@pytest.mark.parametrize(("unit", "offset"), [(1e160, 0), (1e-170, 0), (1, 1.7e12), (1e307, 0)])
def test_units_and_offsets_do_not_matter(scale, unit, offset):
    values = np.array([0.0, 1, 10, 11])
    np.testing.assert_allclose(encode(values * unit + offset, scale), encode(values, scale), 1e-6)


def test_no_scaling_changes_and_copies_nothing():
    for dtype in (np.float32, np.float64):
        matrix = np.random.default_rng(0).random((50, 7)).astype(dtype)
        assert np.shares_memory(encode(matrix, "none"), matrix)
        for array in (matrix, np.asfortranarray(matrix), matrix[:, :1], matrix[::2, 1::2]):
            encoded = encode(array, "none")
            assert (encoded.dtype, encoded.flags.c_contiguous) == (dtype, True)
            np.testing.assert_array_equal(encoded, array)
    table = {"a": [0.1, None, 0.7, 1e300], "flag": [0, 1, 1, 0]}
    assert encode(table, "none").tolist() == [[0.1, 0], [0.7, 1], [0.7, 1], [1e300, 0]]


@pytest.mark.parametrize("scale", SCALES)
def test_row_order_and_saving_change_no_bit(scale):
    data, order = mixed(), np.random.default_rng(1).permutation(3000)
    table = as_table(data)
    encoder = Encoder.fit(table, scale)
    matrix = encoder.transform(table)
    assert np.isfinite(matrix).all()
    assert len(encoder.names) == matrix.shape[1]
    np.testing.assert_array_equal(
        encode({k: v[order] for k, v in data.items()}, scale), matrix[order]
    )
    loaded = Encoder.from_json(json.loads(json.dumps(encoder.to_json(), allow_nan=False)))
    np.testing.assert_array_equal(loaded.transform(table), matrix)


def test_an_array_and_its_columns_agree():
    matrix = np.random.default_rng(0).standard_cauchy((500, 5))
    matrix[3, 2] = np.nan
    columns = {f"c{j}": matrix[:, j].copy() for j in range(5)}
    np.testing.assert_array_equal(encode(matrix), encode(columns))


def test_distances_between_categories():
    np.testing.assert_allclose(pdist(encode({"v": ["a", "b"]})), 2)
    np.testing.assert_allclose(pdist(encode({"v": ["a", "b", "c"]})), 2, 1e-6)
    ranks = encode({"v": ["S", "L", "M"]}, "none", {"v": {"order": ["S", "M", "L"]}})
    assert ranks.ravel().tolist() == [0, 2, 1]
    ab, ac, bc = pdist(encode({"v": ["a", "b", "c"]}, schema={"v": {"tree": {"f": ["b", "c"]}}}))
    assert bc < ab == ac


def test_a_weight_counts_a_column_that_many_times():
    data = {"a": [1, 5, 2], "c": ["x", "y", "z"]}
    twice = data | {"a2": data["a"], "c2": data["c"]}
    weighted = encode(data, schema={"a": {"weight": 2}, "c": {"weight": 2}})
    np.testing.assert_allclose(pdist(weighted), pdist(encode(twice)), 1e-6)
    assert encode(data, schema={"c": {"weight": 0}}).shape == (3, 1)


def test_missing_and_unseen_categories_lie_at_the_mean():
    table = as_table({"v": ["a", "a", "b", "c"]})
    encoder = Encoder.fit(table)
    new = encoder.transform(as_table({"v": ["z", None]}, layout=Layout.of(table)))
    np.testing.assert_allclose(new, [encoder.transform(table).mean(axis=0)] * 2, 1e-6)


def test_thousands_of_categories_stay_narrow_and_distinct():
    matrix = encode({"v": [f"c{i}" for i in range(5000)] * 3})
    assert matrix.shape[1] <= 16
    assert len(np.unique(matrix, axis=0)) == 5000
    assert np.median(squareform(pdist(matrix[:300]))) == pytest.approx(2)


def test_a_mistyped_cell_is_reported_and_moves_nothing():
    clean = np.random.default_rng(0).uniform(1, 8, (150, 4))
    typed = clean.copy()
    typed[17, 2] *= 1000
    assert outlying_cells(as_table(clean)) == []
    assert outlying_cells(as_table(typed)) == [(17, "x3", typed[17, 2])]
    moved = np.abs(encode(typed) - encode(clean))
    assert np.delete(moved, 17, axis=0).max() < 0.02
    assert encode(typed)[17, 2] == pytest.approx(3)


def test_a_far_group_stays_apart():
    values = np.concatenate([np.linspace(0, 1, 2000), np.full(10, 1000)])
    scaled = encode(values).ravel()
    assert scaled[-1] == 30 > 2 > scaled[1999] > 1.7


@pytest.mark.parametrize("seed", range(20))
def test_scaling_never_reverses_two_values(seed):
    rng = np.random.default_rng(seed)
    fitted = rng.lognormal(0, seed / 5, 200) * (rng.random(200) > seed % 2 / 2) - seed % 3
    fitted[0] *= 10.0 ** (seed % 7)
    new = np.sort(np.concatenate([fitted, rng.normal(size=50) * 10.0 ** rng.integers(12, size=50)]))
    scaled = Encoder.fit(as_table(fitted)).transform(as_table(new)).ravel()
    assert (np.diff(scaled) >= 0).all()


def test_a_mistyped_cell_moves_no_logarithm():
    amounts = np.random.default_rng(0).lognormal(4, 0.7, 120)
    np.testing.assert_allclose(encode(np.append(amounts, 9e4))[:-1], encode(amounts), atol=0.05)


def test_skew_is_evened_out():
    logs = np.random.default_rng(0).normal(size=1000).clip(-2.5, 2.5)
    np.testing.assert_allclose(encode(np.exp(logs)).ravel(), encode(logs).ravel(), atol=0.02)


def test_nothing_to_cluster_on():
    with pytest.raises(InputError, match=r"no column is left.*it holds one value"):
        encode({"v": [5, 5]})
