"""Clusters that are rules, beside the usual way to get them: k-means, then a tree on its labels."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import duration, heading, isolated, peak_megabytes, row, timed, wanted
from benchmarks.pipeline import write_mixed

SEEDS = range(3)
BUNDLED = ["breast_cancer", "digits"]  # with scikit-learn, and not among the labelled tables


def read(source):
    """A frame, and its true labels if it has any."""
    import pandas as pd

    if source in BUNDLED:
        from sklearn import datasets

        return getattr(datasets, f"load_{source}")(return_X_y=True, as_frame=True)
    frame = pd.read_csv(source, keep_default_na=False, na_values=[""])
    return frame, frame.pop("class") if "class" in frame else None


def partita_rules(frame, k, seed, estimator="RuleClustering"):
    import partita

    model = getattr(partita, estimator)(k, random_state=seed).fit(frame)
    return model.labels_, sum(len(tests) for rule in model.rules_ for tests in rule.alternatives)


def partita_cluster2(frame, k, seed):
    return partita_rules(frame, k, seed, "Cluster2")


def standardised(frame):
    numbers = frame.select_dtypes("number")
    numbers = numbers.fillna(numbers.median())
    return ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0)


def kmeans_and_tree(frame, k, seed):
    """The labels of a tree with 2k leaves, and the tests on all its paths."""
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.tree import DecisionTreeClassifier

    numbers = standardised(frame)
    others = frame.drop(columns=numbers.columns).astype("category")
    X = np.hstack([numbers, pd.get_dummies(others)] if others.size else [numbers]).astype(float)
    labels = KMeans(k, n_init=10, random_state=seed).fit_predict(X)
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * k, random_state=seed).fit(X, labels)
    depths = tree.tree_.compute_node_depths()[tree.tree_.children_left < 0] - 1
    return tree.predict(X), int(depths.sum())


def k_prototypes(frame, k, seed):
    from kmodes.kprototypes import KPrototypes

    numbers = standardised(frame)
    X = numbers.join(frame.drop(columns=numbers.columns)).to_numpy()
    categorical = list(range(numbers.shape[1], X.shape[1]))
    return KPrototypes(k, n_init=1, random_state=seed).fit_predict(X, categorical=categorical), 0


def quality_of(method, source):
    """The medians over the seeds, at the true k."""
    from partita.metrics import adjusted_rand

    frame, truth = read(source)
    fits = [globals()[method](frame, truth.nunique(), seed) for seed in SEEDS]
    agreement = [adjusted_rand(truth.factorize()[0], labels) for labels, _ in fits]
    return {"rand": np.median(agreement), "selectors": np.median([count for _, count in fits])}


def speed_of(method, source, k):
    """From a frame in memory to labels and rules. The memory is what the fit adds to the peak."""
    frame, _ = read(source)
    fit = globals()[method]
    fit(frame[:: max(len(frame) // 200, 1)], 2, 0)  # imports are not timed
    before = peak_megabytes()
    seconds, _ = timed(lambda: fit(frame, k, 0))
    return {"seconds": seconds, "megabytes": peak_megabytes() - before}


def quality(title, sources):
    sources = {name: source for name, source in sources.items() if wanted(f"quality {name}")}
    if not sources:
        return
    heading(title, ["table", "rules: adjusted Rand", "selectors", "tree: adjusted Rand", "tests"])
    table = []
    for name, source in sources.items():
        results = [isolated(quality_of, m, source) for m in ("partita_rules", "kmeans_and_tree")]
        table.append([value for result in results for value in result.values()])
        row(name, *map(format, table[-1], [".3f", ".0f"] * 2))
    row("mean", *map(format, np.mean(table, axis=0), [".3f", ".1f"] * 2))


def speed(tables, folder):
    cases = [
        ("diamonds", 4, ["partita_rules", "kmeans_and_tree", "k_prototypes"]),
        ("1,000,000 x 20", 8, ["partita_rules", "kmeans_and_tree"]),
        ("mushroom", 2, ["partita_cluster2"]),
        ("soybean-large", 19, ["partita_cluster2"]),
    ]
    runs = [(n, k, m) for n, k, methods in cases for m in methods if wanted(f"speed {m} {n}")]
    if runs:
        heading("from a frame to rules", ["table", "k", "contender", "time", "extra memory"])
    for name, k, method in runs:
        if name == "1,000,000 x 20" and name not in tables:
            tables = tables | {name: str(folder / "mixed.csv")}
            write_mixed(tables[name])
        if name in tables and (result := isolated(speed_of, method, tables[name], k)):
            row(name, k, method, duration(result["seconds"]), f"{result['megabytes']:.0f} MB")


def run():
    tables = {path.stem: str(path) for path in sorted((harness.DATA / "tables").glob("*.csv"))}
    if not tables:
        print(f"skipped: no tables in {harness.DATA}")
    labelled = {name: path for name, path in tables.items() if name != "diamonds"}
    quality("rules at the true k, beside k-means and a tree of 2k leaves", labelled)
    quality("the same on scikit-learn's other sets", {name: name for name in BUNDLED})
    with tempfile.TemporaryDirectory() as folder:
        speed(tables, Path(folder))
