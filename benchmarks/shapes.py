"""KMeans and the metrics beside scikit-learn, on sizes and shapes that no other suite has."""

from functools import partial

import numpy as np

from benchmarks.datasets import points, squared_error
from benchmarks.harness import duration, heading, isolated, row, timed, wanted

SIZES = [200, 20_000, 2_000_000]
SHAPES = {
    "200 x 10, k = 5": (200, 10, 5),
    "20,000 x 10, k = 5": (20_000, 10, 5),
    "200,000 x 10, k = 5": (200_000, 10, 5),
    "2,000,000 x 10, k = 5": (2_000_000, 10, 5),
    "2,000,000 x 4, k = 2": (2_000_000, 4, 2),
    "20,000 x 2,000, k = 10": (20_000, 2000, 10),
    "100,000 x 12, k = 2,000": (100_000, 12, 2000),
    "500,000 x 12, k = 20, uniform": (500_000, 12, 20),
    "1,000,000 x 12, k = 20, 500 distinct rows": (1_000_000, 12, 20),
    "1,000,000 x 12, k = 20, sorted": (1_000_000, 12, 20),
    "1,000,000 x 12, k = 20, Fortran order": (1_000_000, 12, 20),
    "200,000 x 64, k = 100, one column 1,000 times wider": (200_000, 64, 100),
}
METRICS = {
    "adjusted_rand": "adjusted_rand_score",
    "normalized_mutual_info": "normalized_mutual_info_score",
    "accuracy": None,
    "calinski_harabasz": "calinski_harabasz_score",
    "davies_bouldin": "davies_bouldin_score",
    "silhouette": "silhouette_score",
}


def shaped(name):
    n, d, k = SHAPES[name]
    X = points("uniform" if "uniform" in name else "blobs", n, d, k, "float64")
    if "distinct" in name:
        X = X[np.random.default_rng(0).zipf(1.3, n) % 500]
    if "sorted" in name:
        X = X[X[:, 0].argsort()]
    if "wider" in name:
        X[:, 0] *= 1000
    return np.asfortranarray(X) if "Fortran" in name else X, k


def fit_and_use(library, X, k):
    KMeans = __import__(
        "partita" if library == "partita" else "sklearn.cluster", fromlist="_"
    ).KMeans
    fit, model = timed(lambda: KMeans(k, random_state=0).fit(X), 0.5)
    some = X[: 20_000_000 // k]
    return {
        "fit": fit,
        "predict": timed(lambda: model.predict(X), 0.2)[0],
        "transform": timed(lambda: model.transform(some), 0.2)[0],
        "error": squared_error(X, model.cluster_centers_, model.labels_),
    }


def on_shape(library, name):
    return fit_and_use(library, *shaped(name))


def matched_accuracy(truth, labels):
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix

    table = contingency_matrix(truth, labels)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


def metric(library, name, n):
    if library == "partita":
        from partita import metrics

        function = getattr(metrics, name)
    else:
        from sklearn import metrics

        function = getattr(metrics, METRICS[name]) if METRICS[name] else matched_accuracy
    rng = np.random.default_rng(0)
    X, labels = points("blobs", n, 16, 8, "float64"), rng.integers(8, size=n)
    truth = np.where(rng.random(n) < 0.7, labels, rng.integers(6, size=n))
    first = X if name in ("calinski_harabasz", "davies_bouldin", "silhouette") else truth
    seconds, value = timed(partial(function, first, labels), 0.3)
    return {"seconds": seconds, "value": float(value)}


def against(ours, theirs):
    return f"{duration(ours)}, {theirs / ours:.1f}x"


def fit_row(name, contender, *args):
    ours, theirs = (isolated(contender, library, *args) for library in ("partita", "peer"))
    cells = (against(ours[work], theirs[work]) for work in ("fit", "predict", "transform"))
    row(name, *cells, f"{ours['error'] / theirs['error'] - 1:+.2%}")


def run():
    if names := [name for name in SHAPES if wanted(f"KMeans: {name}")]:
        heading("KMeans with defaults, float64", ["rows", "fit", "predict", "transform", "SSE"])
        for name in names:
            fit_row(name, on_shape, name)
    if wanted("metrics"):
        heading("metrics, 16 columns", ["metric", *(f"{n:,} rows" for n in SIZES)])
        for name in METRICS:
            cells = []
            for n in SIZES[: 2 if name == "silhouette" else 3]:
                ours, theirs = (isolated(metric, side, name, n) for side in ("partita", "peer"))
                assert np.isclose(ours["value"], theirs["value"])
                cells.append(against(ours["seconds"], theirs["seconds"]))
            row(name, *cells, *["–"] * (len(SIZES) - len(cells)))
