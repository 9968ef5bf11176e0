"""Exact iterations from the same start, labels included, beside every peer."""

from statistics import geometric_mean

from benchmarks.datasets import points, squared_error, start_of
from benchmarks.harness import duration, heading, isolated, peak_megabytes, row, timed, wanted

SHAPES = [
    (1_000_000, 2, 16),
    (1_000_000, 3, 256),
    (1_000_000, 16, 64),
    (200_000, 128, 256),
    (100_000, 768, 1024),
]
ODD_SHAPES = [(500_000, 7, 3), (200_000, 33, 37), (200_000, 100, 3), (50_000, 100, 1000)]
ODD_SHAPES += [(100_000, 7, 1000), (200_000, 100, 37), (400_000, 24, 5)]


def partita_fit(X, start, steps):
    from partita import KMeans

    def fit():
        model = KMeans(len(start), init=start, max_iter=steps, tol=0).fit(X)
        return model.cluster_centers_, model.labels_

    return fit


def lloyd_fit(X, start, steps, algorithm="lloyd", home="sklearn.cluster"):
    KMeans = __import__(home, fromlist=["KMeans"]).KMeans

    def fit():
        model = KMeans(len(start), init=start, n_init=1, max_iter=steps, tol=0, algorithm=algorithm)
        return model.fit(X).cluster_centers_, model.labels_

    return fit


def elkan_fit(X, start, steps):
    return lloyd_fit(X, start, steps, "elkan")


def intelex_fit(X, start, steps):
    return lloyd_fit(X, start, steps, home="sklearnex.cluster")


def faiss_fit(X, start, steps):
    import faiss

    def fit():
        model = faiss.Kmeans(X.shape[1], len(start), niter=steps, max_points_per_centroid=len(X))
        model.train(X, init_centroids=start)
        return model.centroids, model.index.search(X, 1)[1]

    return fit


def superkmeans_fit(X, start, steps):
    from superkmeans import SuperKMeans

    def fit():
        model = SuperKMeans(
            *start.shape,
            hierarchical=False,
            iters=steps,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            early_termination=False,
        )
        centers = model.train(X)
        return centers, model.assign_training_points(X, centers)

    return fit


CONTENDERS = {
    "partita": partita_fit,
    "scikit-learn": lloyd_fit,
    "Elkan": elkan_fit,
    "intelex": intelex_fit,
    "faiss": faiss_fit,
    "SuperKMeans": superkmeans_fit,
}


def contender(name, kind, n, d, k, dtype):
    X = points(kind, n, d, k, dtype)
    fit = CONTENDERS[name](X, start_of(X, k), 10 if d >= 768 else 20)
    before = peak_megabytes()
    seconds, (centers, labels) = timed(fit, budget=4 if name == "partita" and d >= 128 else 1)
    extra = peak_megabytes() - before
    return {"seconds": seconds, "error": squared_error(X, centers, labels), "extra": extra}


def table(title, shapes, dtype, peers, env=None):
    cases = [(kind, *shape) for shape in shapes for kind in ("blobs", "uniform")]
    names = {case: "{1:,} x {2}, k = {3}, {0}".format(*case) for case in cases}
    cases = [case for case in cases if wanted(f"{title}: {names[case]}")]
    if not cases:
        return
    heading(title, ["rows", "partita", *peers, "ratio", "SSE against scikit-learn", "extra memory"])
    ratios = []
    for case in cases:
        results = {
            name: isolated(contender, name, *case, dtype, env=env)
            for name in ["partita", *peers]
            if name != "SuperKMeans" or case[2] >= 128
        }
        seconds = {name: result["seconds"] for name, result in results.items() if result}
        ours, theirs = results["partita"], results["scikit-learn"]
        ratios.append(min(seconds[name] for name in peers if name in seconds) / ours["seconds"])
        row(
            names[case],
            *(duration(seconds.get(name)) for name in ["partita", *peers]),
            f"{ratios[-1]:.1f}x",
            f"{ours['error'] / theirs['error'] - 1:+.3%}",
            f"{ours['extra']:.0f} MB",
        )
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.1f}x")


def run():
    from partita.kernels import kernel_name

    table("float32", SHAPES, "float32", list(CONTENDERS)[1:])
    table("float64", SHAPES, "float64", ["scikit-learn"])
    table("odd shapes", ODD_SHAPES, "float32", ["scikit-learn", "intelex", "faiss"])
    if kernel_name().startswith("avx512"):  # elsewhere the first table is this one
        held = {"PARTITA_KERNEL": "avx2", "OPENBLAS_CORETYPE": "Haswell"}
        table("held to AVX2", SHAPES, "float32", ["scikit-learn"], held)
