"""Every estimator has a score, by which a search on held-out rows finds the planted k."""

import numpy as np
import pandas as pd
import pytest

import partita
from partita import metrics

selection = pytest.importorskip("sklearn.model_selection")

RNG = np.random.default_rng(0)
TRUTH = RNG.permutation(np.arange(240) % 3)
X = np.array([[0, 0], [9, 1], [4, 8]])[TRUTH] + RNG.normal(size=(240, 2))
NUMBERS = pd.DataFrame(X, columns=["a", "b"])
MIXED = NUMBERS.assign(colour=np.array(["red", "green", "blue"])[TRUTH])
ON_TABLES = ["Mixture", "RuleClustering", "Cluster2", "AutoClustering", "Consensus"]


def searched(estimator, data):
    grid = {"n_clusters": [2, 3, 7]}
    search = selection.GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(data)
    return search.best_params_["n_clusters"]


@pytest.mark.filterwarnings("ignore::partita.PartitaWarning")
@pytest.mark.parametrize(
    ("name", "data"),
    [(name, data) for name in ON_TABLES for data in (X, MIXED)]
    + [("RecursiveSOM", X), ("RecursiveSOM", NUMBERS)],
)
def test_a_grid_search_needs_no_scoring(name, data):
    assert searched(getattr(partita, name)(), data) == 3


def test_labellings_are_held_out_by_member_or_by_row():
    rng = np.random.default_rng(1)
    members = np.where(rng.random((8, 240)) < 0.1, rng.integers(3, size=(8, 240)), TRUTH)
    named = pd.DataFrame(
        {f"m{at}": rng.permutation(list("xyz"))[m] for at, m in enumerate(members)}
    )
    assert searched(partita.Combiner(), members) == searched(partita.Combiner(), named) == 3
    fitted = partita.Combiner(3).fit(named)
    assert fitted.score(named[::-1]) == pytest.approx(fitted.agreement_.mean())
    assert fitted.score([TRUTH]) == 1
    with pytest.raises(partita.InputError, match="have 5 rows, and the fit had 240"):
        fitted.score([TRUTH[:5]])


def test_the_mixture_gains_the_entropy_of_a_category_that_its_clusters_explain():
    scores = [partita.Mixture(3).fit(data).score(data) for data in (NUMBERS, MIXED)]
    assert scores[1] - scores[0] == pytest.approx(np.log(3), abs=0.1)


def test_rows_in_one_cluster_score_nothing():
    fitted = partita.RecursiveSOM(3).fit(X)
    assert fitted.score(X) == metrics.distinctness(X, TRUTH)
    assert fitted.score(X[TRUTH == 0]) == 0
