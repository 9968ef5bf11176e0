"""How well each built-in algorithm recovers known classes, with its defaults and the true k."""

import csv

import numpy as np

import partita
from benchmarks import harness
from partita import registry
from partita.metrics import adjusted_rand

SEEDS = range(3)


def run():
    names = [name for name, each in registry.algorithms().items() if each.source == "partita"]
    _compare("Labelled tables", list(_labelled_tables()), names)
    _compare("Other sets", list(_other_sets()), names)


def _labelled_tables():
    path = harness.DATA / "baselines.csv"
    if not path.exists():
        print(f"skipped: no labelled tables in {harness.DATA}")
        return
    for line in csv.DictReader(path.read_text().splitlines()):
        table = partita.as_table(harness.DATA / "tables" / f"{line['table']}.csv", labels=["class"])
        yield line["table"], table, table.column("class").values


def _other_sets():
    try:
        from sklearn import datasets
    except ImportError:
        print("skipped: the other sets come from scikit-learn")
        return
    blobs, truth = datasets.make_blobs(1500, random_state=170)
    sizes, shape = [800, 300, 100, 100, 50], {"n_samples": 2000, "noise": 0.05, "random_state": 0}
    sets = {
        "digits": datasets.load_digits(return_X_y=True),
        "diagnostic breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "stretched blobs": (blobs @ [[0.6, -0.6], [-0.4, 0.8]], truth),
        "unequal spreads": datasets.make_blobs(1500, cluster_std=[1, 2.5, 0.5], random_state=170),
        "unequal sizes": datasets.make_blobs(sizes, n_features=10, cluster_std=4, random_state=1),
        "two moons": datasets.make_moons(**shape),
        "two rings": datasets.make_circles(**shape, factor=0.5),
    }
    for name, (X, truth) in sets.items():
        yield name, partita.as_table(X), truth


def _compare(title, cases, names):
    cases = [case for case in cases if harness.wanted(case[0])]
    if not cases:
        return
    harness.heading(
        f"{title}: adjusted Rand, median of {len(SEEDS)} seeds", ["data", "rows", "k", *names]
    )
    results = []
    for case, table, truth in cases:
        k = len(np.unique(truth))
        results.append([_judged(name, table, truth, k) for name in names])
        harness.row(case, f"{len(table):,}", k, *_marked(results[-1], 2))
    harness.row("mean", "", "", *_marked(np.mean(results, axis=0), 3))


def _judged(name, table, truth, k):
    fits = (partita.cluster(table, name, k, seed=seed) for seed in SEEDS)
    return np.median([adjusted_rand(truth, fit.labels) for fit in fits])


def _marked(scores, digits):
    """As text, the best in bold."""
    rounded = np.round(scores, digits) + 0.0
    return [f"**{s:.{digits}f}**" if s == rounded.max() else f"{s:.{digits}f}" for s in rounded]
