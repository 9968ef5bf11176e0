"""The default fit: how near the best known error it ends, and what it costs."""

from statistics import geometric_mean, mean

from benchmarks import datasets
from benchmarks.harness import duration, heading, isolated, row, timed, wanted

SEEDS = range(10)
BLOBS = [(1_000_000, 16, 64), (200_000, 128, 256)]


def estimator(name):
    if name == "partita":
        from partita import KMeans
    elif name == "bkmeans":
        from bkmeans import BKMeans as KMeans
    else:
        from sklearn.cluster import KMeans
    return lambda k, seed=0: KMeans(n_clusters=k, random_state=seed)


def on_reference(name, set_name, k):
    X, make = datasets.reference(set_name), estimator(name)
    make(2).fit(X[:100])
    seeds = SEEDS if len(X) < 50_000 or name == "partita" else SEEDS[:3]
    runs = [timed(lambda seed=seed: make(k, seed).fit(X), budget=0) for seed in seeds]
    errors = [datasets.squared_error(X, m.cluster_centers_, m.predict(X)) for _, m in runs]
    return {"seconds": mean(seconds for seconds, _ in runs), "error": mean(errors)}


def on_blobs(name, n, d, k):
    X, make = datasets.points("blobs", n, d, k), estimator(name)
    seconds, model = timed(lambda: make(k).fit(X))
    return {
        "seconds": seconds,
        "error": datasets.squared_error(X, model.cluster_centers_, model.labels_),
    }


def seeding(name, n, d, k):
    """Greedy k-means++ on every row; or, for "summary", as a fit does it."""
    from partita import kernels
    from partita.engines.kmeans.coreset import coreset_size
    from partita.engines.kmeans.search import CenterSearch

    X = datasets.points("blobs", n, d, k)
    if name == "scikit-learn":
        from sklearn.cluster import kmeans_plusplus

        seconds, (seeds, _) = timed(lambda: kmeans_plusplus(X, k, random_state=0))
    else:
        with kernels.BlockPool() as pool:

            def seed():
                if name == "all rows":
                    return X[kernels.seed_rows(kernels.Rows(X), k, 0, pool)]
                summary = CenterSearch(pool).distinct(X, coreset_size(k, d))
                return CenterSearch(pool, relocate=False).seeds(summary, k, 0)

            seconds, seeds = timed(seed)
    return {
        "seconds": seconds,
        "error": datasets.squared_error(X, seeds, kernels.nearest(X, seeds)),
    }


def small(name):
    X, make = datasets.points("blobs", 150, 4, 3, "float64"), estimator(name)
    fit, model = timed(lambda: make(3).fit(X), budget=0.5)
    return {"150 x 4 fit": fit, "one-row predict": timed(lambda: model.predict(X[:1]), 0.2)[0]}


def choosing(set_name):
    from partita import KMeans

    X = datasets.reference(set_name)
    seconds, model = timed(lambda: KMeans("auto", max_clusters=120).fit(X), budget=0)
    return {"seconds": seconds, "k": model.n_clusters_}


def references(cases):
    names = ["partita", "scikit-learn", "bkmeans"]
    heading("references: mean gap to the best known SSE, and time", ["set", *names])
    gaps, times = {name: [] for name in names}, {name: [] for name in names}
    for set_name, k, best in cases:
        cells = []
        for name in names:
            if result := isolated(on_reference, name, set_name, k):
                gaps[name].append(max(result["error"] / best - 1, 0))
                times[name].append(result["seconds"])
            cells.append(result and f"{gaps[name][-1]:.3%}, {duration(result['seconds'])}")
        row(f"{set_name}, k = {k}", *cells)
    means = (
        f"{mean(gaps[name]):.3%}, {duration(geometric_mean(times[name]))}" if gaps[name] else None
        for name in names
    )
    row("mean gap, geometric mean time", *means)


def versus(title, contender, names):
    heading(f"{title}: time, and SSE against scikit-learn", ["blobs", *names, "ratio"])
    for n, d, k in BLOBS:
        results = [isolated(contender, name, n, d, k) for name in names]
        theirs = results[-1]
        cells = (
            f"{duration(r['seconds'])}, {r['error'] / theirs['error'] - 1:+.2%}" for r in results
        )
        row(f"{n:,} x {d}, k = {k}", *cells, f"{theirs['seconds'] / results[0]['seconds']:.1f}x")


def run():
    cases = datasets.best_known()
    if chosen := [case for case in cases if wanted(f"references: {case[0]}")]:
        references(chosen)
    if wanted("default fit"):
        versus("default fit", on_blobs, ["partita", "scikit-learn"])
    if wanted("seeding"):
        versus("seeding", seeding, ["summary", "all rows", "scikit-learn"])
    if wanted("small"):
        heading("small", ["work", "partita", "scikit-learn", "ratio"])
        ours, theirs = isolated(small, "partita"), isolated(small, "scikit-learn")
        for work, seconds in ours.items():
            row(work, duration(seconds), duration(theirs[work]), f"{theirs[work] / seconds:.1f}x")
    if cases and wanted("choosing k"):
        heading("choosing k, up to 120", ["set", "true k", "found", "time"])
        for set_name, k, _ in cases[:10]:
            result = isolated(choosing, set_name)
            row(set_name, k, result["k"], duration(result["seconds"]))
