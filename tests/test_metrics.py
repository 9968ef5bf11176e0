import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as theirs
from twins import blobs

from partita import InputError, metrics

PAIRS = st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1, max_size=30)


@given(PAIRS)
def test_agreement_is_scikit_learns(pairs):
    truth, labels = np.array(pairs).T
    assert metrics.adjusted_rand(truth, labels) == pytest.approx(
        theirs.adjusted_rand_score(truth, labels)
    )
    assert metrics.normalized_mutual_info(truth, labels) == pytest.approx(
        theirs.normalized_mutual_info_score(truth, labels), abs=1e-12
    )


@given(PAIRS)
def test_accuracy_is_that_of_the_best_renaming(pairs):
    truth, labels = np.array(pairs).T
    renamings = (np.array([*names, -1])[labels] for names in itertools.permutations(range(4)))
    assert metrics.accuracy(truth, labels) == max((new == truth).mean() for new in renamings)


def test_pair_counts_pass_two_to_the_63():
    rows = np.arange(200_000)
    assert metrics.adjusted_rand(rows % 2, rows // 2 % 2) == pytest.approx(-1 / 199_998, rel=1e-12)


@pytest.mark.parametrize(
    "names",
    [
        ["a", "b", "c"],
        [10**12, -5, 3],
        [0.5, np.nan, 2],
        np.array(["a", None, 7], object),
        np.array([float("nan"), "x", 7], object),
    ],
)
def test_labels_of_any_type(names):
    codes = np.array([0, 0, 1, 2, 2, 1])
    assert metrics.adjusted_rand(np.asarray(names)[codes], codes) == 1


@pytest.mark.parametrize("name", ["silhouette", "calinski_harabasz", "davies_bouldin"])
def test_criteria_are_scikit_learns_on_the_clustered_rows(name):
    X, labels = blobs(400, 5, 6, spread=2)
    labels = labels * 7
    labels[0] = 99  # a cluster of one
    ours, reference = getattr(metrics, name), getattr(theirs, f"{name}_score")
    assert ours(X, labels) == pytest.approx(reference(X, labels))
    assert ours(X, labels.astype(str)) == pytest.approx(reference(X, labels))
    labels[50:90] = -1
    assert ours(X, labels) == pytest.approx(reference(X[labels >= 0], labels[labels >= 0]))
    with pytest.raises(InputError, match="at least 2 clusters"):
        ours(X, np.zeros(400))
    with pytest.raises(InputError, match="400 rows but 3 labels"):
        ours(X, [0, 1, 1])


def test_distinctness_by_hand():
    # Means 1 and 11. Outer rows are 1 and 11 from them, inner rows 1 and 9. Variances: 100 and 4.
    expected = (10 / 11 + 8 / 9) / 2 * 25 ** (1 / 6)
    X = [[0], [2], [10], [12], [500]]
    assert metrics.distinctness(X, [0, 0, 1, 1, -1]) == pytest.approx(expected)
