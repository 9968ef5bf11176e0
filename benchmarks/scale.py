"""k-means beyond memory: a streamed file, and a Dask cluster on this machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets import points, squared_error, start_of
from benchmarks.harness import duration, heading, isolated, row, timed, wanted

FILE_ROWS, FILE_COLUMNS, FILE_CLUSTERS = 16_000_000, 64, 32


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
        seconds, labels = timed(lambda: model.fit(array).labels_.compute(), budget=5, most=2)
    return {"seconds": seconds, "error": squared_error(X, model.cluster_centers_, labels)}


def write_blobs(path):
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((FILE_CLUSTERS, FILE_COLUMNS), np.float32)
    out = np.lib.format.open_memmap(path, "w+", np.float32, (FILE_ROWS, FILE_COLUMNS))
    for start in range(0, FILE_ROWS, 100_000):
        noise = rng.standard_normal((100_000, FILE_COLUMNS), np.float32)
        out[start : start + 100_000] = noise + centers[rng.integers(FILE_CLUSTERS, size=100_000)]
    out.flush()


def watched(command):
    """Seconds, and the most anonymous memory seen in megabytes (Linux only)."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        status = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            lines = status.read_text().splitlines() if status.exists() else []
            peak = max([peak, *(int(line.split()[1]) for line in lines if "RssAnon" in line)])
            time.sleep(0.02)
    assert process.returncode == 0
    return time.perf_counter() - start, peak * 1024 / 1e6


def streamed():
    from partita import KMeans, load

    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "blobs.npy"), Path(folder, "model.json")
        write_blobs(path)
        options = ["-a", "kmeans", "-k", str(FILE_CLUSTERS), "--scale", "none", "--model", model]
        seconds, peak = watched([sys.executable, "-m", "partita", "cluster", path, *options])
        loaded = load(model).estimator
        X = np.load(path)
        in_memory, fitted = timed(lambda: KMeans(FILE_CLUSTERS).fit(X), budget=0)
        gap = -loaded.score(X) / fitted.inertia_ - 1
    return {"seconds": seconds, "peak": peak, "gap": gap, "in memory": in_memory}


def run():
    if wanted("stream"):
        columns = [
            "file",
            "whole command",
            "anonymous memory",
            "SSE against memory",
            "fit in memory",
        ]
        heading("stream", columns)
        result = isolated(streamed)
        row(
            f"{FILE_ROWS:,} x {FILE_COLUMNS} float32, k = {FILE_CLUSTERS}",
            duration(result["seconds"]),
            f"{result['peak']:.0f} MB",
            f"{result['gap']:+.4%}",
            duration(result["in memory"]),
        )
    if wanted("dask"):
        heading("dask: two workers, same start", ["blobs", "partita", "dask-ml", "ratio", "SSE"])
        for n, d, k in [(4_000_000, 16, 64), (400_000, 128, 256)]:
            ours = isolated(on_cluster, "partita", n, d, k)
            if theirs := isolated(on_cluster, "dask-ml", n, d, k):
                row(
                    f"{n:,} x {d}, k = {k}",
                    duration(ours["seconds"]),
                    duration(theirs["seconds"]),
                    f"{theirs['seconds'] / ours['seconds']:.1f}x",
                    f"{ours['error'] / theirs['error'] - 1:+.3%}",
                )
