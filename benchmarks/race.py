"""The whole default fit on real vectors, labels included: error against time, beside the peers."""

from statistics import geometric_mean

import numpy as np

from benchmarks import vectors
from benchmarks.datasets import squared_error
from benchmarks.harness import ROOT, duration, heading, isolated, row, timed, wanted

CASES = [("tokens", 100_000, 64), ("tokens", 250_000, 1024), ("tokens", 250_000, 4096)]
CASES += [("sentences", None, 20), ("sentences", None, 256), ("sentences", None, 1024)]
CASES += [("patches", 500_000, 64), ("patches", 500_000, 1024), ("patches", 500_000, 4096)]
CLOSE = 0.01  # a peer whose error is within this share of partita's counts for the ratio


def with_partita(X, k):
    from partita import KMeans

    model = KMeans(k).fit(X)
    return model.cluster_centers_, model.labels_


def with_e_means(X, k, **settings):
    import faiss
    from faiss.contrib.e_means import NumpyEmeans

    centers = NumpyEmeans(X.shape[1], k, **settings).train(X)[0]
    return centers, faiss.knn(X, centers, 1)[1]


def with_superkmeans(X, k):
    from superkmeans import SuperKMeans

    model = SuperKMeans(k, X.shape[1])
    centers = model.train(X)
    return centers, model.assign_training_points(X, centers)


def with_qg(X, k):
    from rabitqlib import QGKMeans

    (model := QGKMeans(X.shape[1], k)).train(X)
    return model.centroids, model.assignments


def with_faiss(X, k):
    import faiss

    (model := faiss.Kmeans(X.shape[1], k)).train(X)
    return model.centroids, model.index.search(X, 1)[1]


CONTENDERS = {
    "partita": with_partita,
    "e-means": with_e_means,
    "e-means, 2 passes": lambda X, k: with_e_means(X, k, nepochs=2),
    "SuperKMeans": with_superkmeans,
    "QGKMeans": with_qg,
    "faiss": with_faiss,
}


def contender(name, data, rows, k):
    """Every library's centres are judged with each row at the nearest of them."""
    from partita.kernels import nearest

    X, fit = vectors.load(data, rows), CONTENDERS[name]
    fit(X[:4000], 40)  # imports are not timed
    seconds, (centers, _) = timed(lambda: fit(X, k), budget=2)
    return {"seconds": seconds, "error": squared_error(X, centers, nearest(X, centers))}


def predicting(name, data, rows, k):
    X = vectors.load(data, rows)
    centers = X[:: len(X) // k][:k] * 0.5 + X[1 :: len(X) // k][:k] * 0.5
    if name == "faiss":
        import faiss

        (index := faiss.IndexFlatL2(X.shape[1])).add(centers)
        return {"seconds": timed(lambda: index.search(X, 1))[0]}
    home = "partita" if name == "partita" else "sklearn.cluster"
    KMeans = __import__(home, fromlist=["KMeans"]).KMeans
    model = KMeans(k, init=centers, n_init=1, max_iter=1).fit(X[: 20 * k])
    return {"seconds": timed(lambda: model.predict(X))[0]}


def plot(results):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(10, 2.7 * -(-len(results) // 3)), layout="constrained")
    grid = figure.subplots(-(-len(results) // 3), 3, squeeze=False)
    for axes, (title, found) in zip(grid.flat, results.items(), strict=False):
        for name, each in found.items():
            excess = 100 * (each["error"] / found["partita"]["error"] - 1)
            style = f"{'*o'[name != 'partita']}C{list(CONTENDERS).index(name)}"
            axes.plot(each["seconds"], excess, style, ms=14 if name == "partita" else 7, label=name)
        axes.set(xscale="log", title=title, xlabel="seconds", ylabel="error above partita's, %")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}")
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.legend(*grid.flat[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(ROOT / "build" / "race.png", dpi=80)


def race():
    results, ratios = {}, []
    for case in (case for case in CASES if wanted("race: {} {} {}".format(*case))):
        if not results:
            heading("time, and error against partita's", ["rows", *CONTENDERS, "ratio"])
        title = "{}, {:,} x {}, k = {:,}".format(case[0], *vectors.load(*case[:2]).shape, case[2])
        # QGKMeans needs more than 32 centres; faiss's own k-means takes minutes past 256.
        absent = {"QGKMeans": case[2] <= 32, "faiss": case[2] > 256}
        names = [name for name in CONTENDERS if not absent.get(name)]
        found = results[title] = {n: r for n in names if (r := isolated(contender, n, *case))}
        ours = found["partita"]
        excess = {name: each["error"] / ours["error"] - 1 for name, each in found.items()}
        close = [found[n]["seconds"] for n in found if n != "partita" and excess[n] < CLOSE]
        ratios += [min(close) / ours["seconds"]] if close else []
        cells = {n: f"{duration(r['seconds'])}, {excess[n]:+.2%}" for n, r in found.items()}
        cells["partita"] = duration(ours["seconds"])
        row(title, *(cells.get(n, "–") for n in CONTENDERS), f"{ratios[-1]:.1f}x" if close else "–")
    if ratios:
        print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.1f}x; see build/race.png")
        plot(results)


def run():
    race()
    if wanted("large k"):
        heading("large k", ["rows", "partita"])
        result = isolated(contender, "partita", "grey_patches", None, 16_384)
        row("patches, 1,000,000 x 128, k = 16,384", duration(result["seconds"]))
    if wanted("predict"):
        names = ["partita", "scikit-learn", "faiss"]
        heading("predict", ["rows", *names, "ratio"])
        for data, rows in ("sentences", None), ("tokens", 250_000):
            for k in 2, 20, 200, 2000:
                times = [
                    (isolated(predicting, n, data, rows, k) or {}).get("seconds") for n in names
                ]
                ratio = np.nanmin(np.array(times[1:], float)) / times[0]
                row(f"{data}, k = {k:,}", *map(duration, times), f"{ratio:.1f}x")
