"""From a file to typed columns, a matrix and a labelled file; and how well the matrix clusters."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import duration, heading, isolated, row, timed, wanted
from benchmarks.pipeline import write_mixed


def write_columns(path, columns, **options):
    import pyarrow as pa
    from pyarrow import csv

    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none", **options))


def write_wide(path, rng):
    write_columns(path, {f"v{j}": rng.normal(size=5000).round(3) for j in range(2000)})


def write_many_categories(path, rng, n=2_000_000):
    towns = np.char.add("town", rng.integers(5000, size=n).astype(str))
    write_columns(path, {"town": towns, "a": rng.random(n).round(4), "b": rng.random(n).round(4)})


def write_export(path, rng, n=1_000_000):
    """As a European spreadsheet saves it: identifiers, day-first dates and decimal commas."""
    days = np.array([f"{day:02}.{month:02}.2024" for day in range(1, 29) for month in range(1, 13)])
    columns = {"id": np.char.add("C-", np.arange(n).astype(str)), "day": rng.choice(days, n)}
    for j in range(4):
        columns[f"v{j}"] = np.char.replace((rng.random(n) * 900).round(2).astype(str), ".", ",")
    write_columns(path, columns, delimiter=";")


#: How to write each file, and what pandas has to be told about it.
FILES = {
    "mixed, 200 x 20": (lambda path, _: write_mixed(path, 200), {}),
    "mixed, 20,000 x 20": (lambda path, _: write_mixed(path, 20_000), {}),
    "mixed, 1,000,000 x 20": (lambda path, _: write_mixed(path), {}),
    "wide, 5,000 x 2,000": (write_wide, {}),
    "5,000 categories, 2,000,000 x 3": (write_many_categories, {}),
    "export, 1,000,000 x 6": (
        write_export,
        {"sep": ";", "decimal": ",", "parse_dates": ["day"], "dayfirst": True},
    ),
}


def with_partita(path, target):
    from partita.table import Encoder, open_source

    def read():
        source = open_source(path)
        return source, source.read()

    reading, (source, table) = timed(read, 0.5)
    encoding, _ = timed(lambda: Encoder.fit(table).transform(table), 0.2)
    writing, _ = timed(lambda: source.write_labelled(target, np.zeros(len(table), int)), 0.2)
    return {"read": reading, "encode": encoding, "write": writing}


def with_pandas(path, target, options):
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    reading, frame = timed(lambda: pd.read_csv(path, **options), 0.5)
    encoder = make_column_transformer(
        (StandardScaler(), frame.select_dtypes("number").columns),
        (OneHotEncoder(), frame.select_dtypes("str").columns.difference(["id"])),
    )
    encoding, _ = timed(lambda: encoder.fit_transform(frame), 0.2)
    writing, _ = timed(lambda: frame.assign(cluster=0).to_csv(target, index=False), 0.2)
    return {"read": reading, "encode": encoding, "write": writing}


def speed(folder):
    steps = ["read", "encode", "write"]
    heading("CSV files: partita / pandas with scikit-learn", ["file", *steps, "ratio in all"])
    path, target = str(folder / "table.csv"), str(folder / "labelled.csv")
    for name, (write, options) in FILES.items():
        if wanted(name):
            write(path, np.random.default_rng(0))
            ours = isolated(with_partita, path, target)
            peer = isolated(with_pandas, path, target, options) or dict.fromkeys(steps)
            times = (f"{duration(ours[step])} / {duration(peer[step])}" for step in steps)
            ratio = f"{sum(peer.values()) / sum(ours.values()):.1f}x" if peer["read"] else "–"
            row(name, *times, ratio)


def quality():
    from partita import KMeans
    from partita.metrics import adjusted_rand
    from partita.table import SCALES, Encoder, as_table

    heading("k-means by scale: adjusted Rand at the true k", ["table", *SCALES])
    scores = []
    for path in sorted((harness.DATA / "tables").glob("*.csv")):
        if "class" in path.read_text().partition("\n")[0].split(","):
            table = as_table(path, labels="class")
            truth = table.column("class")
            matrices = (Encoder.fit(table, scale).transform(table) for scale in SCALES)
            fits = (KMeans(len(truth.categories)).fit(matrix) for matrix in matrices)
            scores.append([adjusted_rand(truth.values, fit.labels_) for fit in fits])
            row(path.stem, *(f"{score:.3f}" for score in scores[-1]))
    row("mean", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def run():
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))
    if wanted("scale") and (harness.DATA / "tables").is_dir():
        quality()
