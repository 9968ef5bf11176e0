"""k-means on a Dask cluster of two worker processes on this machine."""

from benchmarks.datasets import points, squared_error, start_of
from benchmarks.harness import duration, heading, isolated, row, timed, wanted

SHAPES = [(2_000_000, 16, 64), (200_000, 128, 256)]


def on_cluster(name, n, d, k):
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    if name == "partita":
        from partita import KMeans
    else:
        from dask_ml.cluster import KMeans
    X = points("blobs", n, d, k)
    model = KMeans(n_clusters=k, init=start_of(X, k), max_iter=20, tol=0)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
        ) as cluster,
        Client(cluster),
    ):
        wait(array := da.from_array(X, chunks=(n // 8, d)).persist())
        seconds, labels = timed(lambda: model.fit(array).labels_.compute(), budget=3, most=2)
    return {"seconds": seconds, "error": squared_error(X, model.cluster_centers_, labels)}


def run():
    if not wanted("dask"):
        return
    heading("dask: 20 iterations from one start", ["blobs", "partita", "dask-ml", "ratio", "SSE"])
    for n, d, k in SHAPES:
        ours = isolated(on_cluster, "partita", n, d, k)
        if theirs := isolated(on_cluster, "dask-ml", n, d, k):
            row(
                f"{n:,} x {d}, k = {k}",
                duration(ours["seconds"]),
                duration(theirs["seconds"]),
                f"{theirs['seconds'] / ours['seconds']:.1f}x",
                f"{ours['error'] / theirs['error'] - 1:+.3%}",
            )
