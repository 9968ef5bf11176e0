"""KMeans on sparse text, within size limits, on compact types, and as an index."""

import numpy as np

from benchmarks import vectors
from benchmarks.datasets import points, squared_error
from benchmarks.harness import duration, heading, isolated, row, timed, wanted


def documents(n=100_000, words=50_000, topics=300):
    """TF-IDF of texts whose words follow Zipf's law, a third of them from one or two topics."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    text = np.arange(n, dtype=np.int32).repeat(rng.lognormal(4.15, 0.5, n).astype(int) + 3)
    ranks = (words ** rng.random(len(text))).astype(np.int32) - 1
    subjects = (topics * rng.random((2, n)) ** 2).astype(int)
    topical = rng.random(len(text)) < 1 / 3
    subject = subjects[(rng.random(len(text)) < 0.3).astype(int), text]
    own = rng.integers(200, words, (topics, 1000))[
        subject, (1000 ** rng.random(len(text))).astype(int)
    ]
    counts = csr_array(
        (np.ones(len(text)), (text, np.where(topical, own, ranks).astype(np.int32))), (n, words)
    )
    return TfidfTransformer().fit_transform(counts)


def peak_of(work):
    """The most megabytes that NumPy and Python held while it ran."""
    import tracemalloc

    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def on_sparse(name, k):
    from scipy.sparse import csr_matrix

    X = csr_matrix(documents())
    if name == "sparsekmeans":
        from sparsekmeans import LloydKmeans

        seconds, labels = timed(
            lambda: LloydKmeans(n_clusters=k, max_iter=20, random_state=0).fit(X)
        )
    elif name == "scikit-learn":
        from sklearn.cluster import KMeans

        seconds, labels = timed(lambda: KMeans(k, max_iter=20, random_state=0).fit_predict(X))
    else:
        from partita import KMeans

        seconds, labels = timed(lambda: KMeans(k).fit_predict(X))
    sums = csr_matrix((np.ones(X.shape[0]), (labels, np.arange(X.shape[0])))) @ X
    explained = np.ravel(sums.power(2).sum(axis=1)) / np.bincount(labels).clip(1)
    result = {"seconds": seconds, "error": X.power(2).sum() - explained.sum()}
    return result | ({"peak": peak_of(lambda: KMeans(k).fit(X))} if name == "partita" else {})


def within_limits(name, kind, n, k, slack):
    X = points(kind, n, 16, k // 2 if kind == "blobs" else k, "float64")
    limits = {"size_min": int(n / k * (1 - slack)), "size_max": int(np.ceil(n / k * (1 + slack)))}
    if name == "partita":
        from partita import KMeans
    else:
        from k_means_constrained import KMeansConstrained as KMeans
    seconds, model = timed(lambda: KMeans(k, random_state=0, **limits).fit(X))
    sizes = np.bincount(model.labels_, minlength=k)
    assert limits["size_min"] <= sizes.min() <= sizes.max() <= limits["size_max"]
    return {"seconds": seconds, "error": squared_error(X, model.cluster_centers_, model.labels_)}


def compact(dtype, metric):
    from partita import KMeans

    X = vectors.load("tokens", 250_000)
    X = (X * (127 / np.abs(X).max()) if dtype == "int8" else X).astype(dtype)
    seconds = timed(fit := lambda: KMeans(256, metric=metric).fit(X))[0]
    return {"seconds": seconds, "share": peak_of(fit) * 1e6 / X.nbytes}


def as_index(name, k, n):
    X = vectors.load("tokens", 100_000)
    centers = (X[:: len(X) // k][:k] + X[1 :: len(X) // k][:k]) / 2
    if name == "faiss":
        import faiss

        (index := faiss.IndexFlatL2(X.shape[1])).add(centers)
        return {"seconds": timed(lambda: index.search(X, n))[0]}
    from partita import KMeans

    model = KMeans.from_centers(centers)
    return {"seconds": timed(lambda: model.nearest(X, n))[0]}


def beside(ours, theirs):
    if theirs is None:
        return "–"
    cell = f"{duration(theirs['seconds'])}, {theirs['seconds'] / ours['seconds']:.1f}x"
    return cell + (f", {theirs['error'] / ours['error'] - 1:+.2%}" if "error" in ours else "")


def run():
    if ks := [k for k in (50, 500) if wanted(f"sparse, k = {k}.")]:
        peers = ["scikit-learn", "sparsekmeans"]
        heading("TF-IDF, 100,000 x 50,000", ["k", "partita", "its peak", *peers])
        for k in ks:
            ours = isolated(on_sparse, "partita", k)
            cells = (beside(ours, isolated(on_sparse, peer, k)) for peer in peers)
            row(k, duration(ours["seconds"]), f"{ours['peak']:.0f} MB", *cells)
    if wanted("limits"):
        heading("size limits of 10 % either way", ["rows", "partita", "k-means-constrained"])
        for n, k in (20_000, 20), (1_000_000, 256):
            for kind in "blobs", "uniform":
                ours = isolated(within_limits, "partita", kind, n, k, 0.1)
                theirs = (
                    isolated(within_limits, "peer", kind, n, k, 0.1)
                    if (k, kind) == (20, "uniform")
                    else None
                )
                row(f"{kind}, {n:,} x 16, k = {k}", duration(ours["seconds"]), beside(ours, theirs))
    if wanted("compact"):
        heading("tokens, k = 256", ["type", "time", "peak memory over the input's"])
        for case in (
            ("float32", "euclidean"),
            ("float32", "cosine"),
            ("float16", "cosine"),
            ("int8", "euclidean"),
        ):
            result = isolated(compact, *case)
            row(", ".join(case), duration(result["seconds"]), f"{result['share']:.2f}")
    if wanted("nearest"):
        heading("nearest(X, n), 100,000 tokens", ["k, n", "partita", "faiss"])
        for k, n in (64, 5), (256, 10), (1024, 10), (4096, 10), (4096, 100):
            ours, theirs = (isolated(as_index, name, k, n) for name in ("partita", "faiss"))
            row(f"{k:,}, {n}", duration(ours["seconds"]), beside(ours, theirs))
