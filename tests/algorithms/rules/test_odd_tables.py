"""Small tables of awkward columns: a fit is right or is refused, and never crashes or warns."""

import numpy as np
import pytest

from partita import Cluster2, InputError, RuleClustering, as_table
from partita.concepts import describe
from partita.profile import Profile, traits
from partita.table import Dataset

REFUSALS = ("cannot make", "no column is left", "all ", "some numbers are too large")


def odd_table(rng):
    n = int(rng.choice([2, 3, 8, 30, 150]))
    makers = [
        lambda: rng.normal(size=n) * 10.0 ** rng.choice([-300, -5, 0, 15, 300]),
        lambda: rng.normal(size=n).round(1).astype(np.float32),
        lambda: rng.choice([-1.7e308, -0.0, 0.0, 5e-324, 1.0, 1.7e308], n),
        lambda: np.where(rng.random(n) < 0.9, 0, rng.lognormal(0, 4, n)),
        lambda: 1e15 + rng.integers(20, size=n) / 8,
        lambda: np.datetime64("1969-12-31", "ms") + rng.integers(10 ** rng.integers(1, 13), size=n),
        lambda: rng.choice(list("abcdefghijkl")[: rng.integers(1, 13)], n).astype(object),
    ]
    columns, schema = {}, {}
    for j in range(rng.integers(1, 5)):
        cells = makers[rng.integers(len(makers))]()
        gap = {"f": np.nan, "M": np.datetime64("NaT"), "O": None}[cells.dtype.kind]
        cells[rng.random(n) < rng.choice([0, 0, 0.1, 0.9])] = gap
        columns[f"c{j}"], schema[f"c{j}"] = cells, {"weight": float(rng.choice([1, 1, 1e-3, 100]))}
    return as_table(columns, schema)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(36))
def test_an_odd_table(seed):
    rng = np.random.default_rng(seed)
    table = odd_table(rng)
    if not table.used:
        table = odd_table(rng)
    k = [1, 2, 3, 5, 12, "auto"][seed % 6]
    for model in RuleClustering(k), RuleClustering(k, lef="balance,sparseness"), Cluster2(k):
        try:
            labels = model.fit(table).labels_
        except InputError as error:
            if not str(error).startswith(REFUSALS):
                raise
            continue
        covered = np.array([rule.covers(table) for rule in model.rules_])
        assert np.array_equal(covered, labels == np.arange(model.n_clusters_)[:, None])
        assert covered.any(axis=1).all()
        assert isinstance(model, Cluster2) or labels.min() == 0
        assert type(model)().set_state(model.get_state()).rules_ == model.rules_
    labels = np.unique(rng.integers(4, size=len(table)), return_inverse=True)[1]
    assert all(description.coverage > 0 for description in describe(table, labels))
    k = labels.max() + 1
    assert len(traits(Profile(Dataset.of(table), labels, k), [()] * k)) == k
