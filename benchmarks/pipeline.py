"""Whole commands, from the start of the process to its end: start-up, a mixed CSV, a huge array."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets import squared_error
from benchmarks.harness import ROOT, duration, heading, isolated, row, timed, wanted

PARTITA = ["-m", "partita"]
ROWS, K = 1_000_000, 8


def process(arguments, budget):
    """The best time of a Python process, inside the harness's clean environment."""
    command = [sys.executable, *arguments]
    seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True), budget)
    return {"seconds": seconds}


def start_up():
    heading("start-up", ["process", "time", "beyond import numpy"])
    cases = {
        "import numpy": ["-c", "import numpy"],
        "import partita": ["-c", "import numpy, partita"],
        "partita --help": [*PARTITA, "--help"],
        "partita cluster penguins.csv": [*PARTITA, "cluster", "examples/penguins.csv"],
    }
    times = {name: isolated(process, command, 1)["seconds"] for name, command in cases.items()}
    for name, seconds in times.items():
        row(name, duration(seconds), f"{1000 * (seconds - times['import numpy']):+.0f} ms")


def write_mixed(path, n_rows=ROWS):
    """Twelve numbers and eight categories in overlapping groups, with 1 % of some cells missing."""
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    group, columns = rng.integers(K, size=n_rows), {}
    for j in range(12):
        values = (rng.normal(size=K)[group] + rng.normal(size=n_rows)) * 10 ** (j % 4)
        gaps = rng.random(n_rows) < 0.01 * (j % 4 == 0)
        columns[f"number{j}"] = pa.array(values.round(2), mask=gaps)
    for j, size in enumerate([2, 2, 3, 4, 5, 6, 8, 12]):
        usual, other = rng.integers(size, size=K)[group], rng.integers(size, size=n_rows)
        codes = np.where(rng.random(n_rows) < 0.6, usual, other)
        columns[f"category{j}"] = pa.array([f"kind{i}" for i in range(size)]).take(codes)
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))
    return group


def with_scikit_learn(source, target):
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = pd.read_csv(source)
    numbers = frame.select_dtypes("number").columns
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(sparse_output=False), frame.columns.difference(numbers)),
    )
    frame["cluster"] = KMeans(K, random_state=0).fit_predict(encoder.fit_transform(frame))
    frame.to_csv(target, index=False)


def mixed_csv(folder):
    from pyarrow import csv

    from partita.metrics import adjusted_rand

    source, target = str(folder / "mixed.csv"), str(folder / "labelled.csv")
    truth = write_mixed(source)
    ours = [*PARTITA, "cluster", source, "-k", str(K), "--out", target, "-a"]
    peer = "pandas + scikit-learn"
    cases = {
        peer: ["-m", "benchmarks.pipeline", source, target],
        "partita, kmeans": [*ours, "kmeans"],
        "partita, rules": [*ours, "rules"],
    }
    title = f"mixed CSV, {ROWS:,} x 20, k = {K}, from file to file"
    heading(title, ["contender", "time", "ratio", "adjusted Rand"])
    times = {}
    for name, command in cases.items():
        times[name] = isolated(process, command, 0)["seconds"]
        labels = csv.read_csv(target)["cluster"].to_numpy()
        ratio = f"{times[peer] / times[name]:.1f}x"
        row(name, duration(times[name]), ratio, f"{adjusted_rand(truth, labels):.3f}")


def write_huge(path, n_rows, d=64, k=16):
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((k, d), np.float32)
    X = np.lib.format.open_memmap(path, "w+", np.float32, (n_rows, d))
    for start in range(0, n_rows, 1 << 16):
        block = X[start : start + (1 << 16)]
        rng.standard_normal(dtype=np.float32, out=block)
        block += centers[rng.integers(k, size=len(block))]
    return X


def watched(arguments):
    """Run partita; return its seconds and the peak of its anonymous memory in MB (Linux)."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *PARTITA, *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(s.split()[1]) for s in status if s.startswith("RssAnon"))])
            time.sleep(0.01)
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak * 1024 / 1e6


def huge_array(folder, k=16):
    from partita import KMeans
    from partita.kernels import nearest

    X = write_huge(folder / "huge.npy", 4 * 10**9 // 256, k=k)
    arguments = ["-a", "kmeans", "-k", k, "--scale", "none", "--model", folder / "model.json"]
    seconds, peak = watched(["cluster", folder / "huge.npy", *arguments])
    state = json.loads((folder / "model.json").read_text())["state"]
    centers = np.array(state["centers"], np.float32)
    in_memory = KMeans(k).fit(X)
    excess = squared_error(X, centers, nearest(X, centers)) / in_memory.inertia_ - 1
    heading(f"streamed 4 GB .npy, k = {k}", ["time", "anonymous memory", "SSE against in memory"])
    row(duration(seconds), f"{peak:.0f} MB", f"{excess:+.4%}")


def run():
    if wanted("start-up"):
        start_up()
    with tempfile.TemporaryDirectory() as folder:
        if wanted("mixed CSV"):
            mixed_csv(Path(folder))
        if wanted("streamed") and sys.platform == "linux":
            huge_array(Path(folder))


if __name__ == "__main__":
    with_scikit_learn(*sys.argv[1:])
