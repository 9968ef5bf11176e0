"""From a file to typed columns, a matrix and a labelled file; and how well the matrix clusters."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import duration, heading, isolated, peak_megabytes, row, timed, wanted
from benchmarks.pipeline import write_mixed

ROWS = [200, 20_000, 200_000, 2_000_000]


def write_columns(path, columns, **options):
    import pyarrow as pa
    from pyarrow import csv

    csv.write_csv(pa.table(columns), path, csv.WriteOptions(**{"quoting_style": "none"} | options))


def numbered(prefix, numbers):
    return np.char.add(prefix, numbers.astype(str))


def write_numeric(path, n, rng):
    columns = {f"v{j}": rng.normal(size=n).round(2 + j) for j in range(6)}
    write_columns(path, columns | {f"n{j}": rng.integers(10 ** (j + 1), size=n) for j in range(4)})


def write_texts(path, n, rng, between=" "):
    """Identifiers, 5,000 towns, and quoted sentences with commas and apostrophes."""
    words = np.array([*numbered("word", np.arange(500)), "it's", "well,"])
    halves = np.array([" ".join(rng.choice(words, 4)) for _ in range(2000)], "T")
    columns = {
        "customer": numbered("C-", rng.permutation(n)),
        "town": numbered("town", rng.integers(5000, size=n)),
        "plan": rng.choice(["basic", "plus", "premium"], n),
        "comment": (rng.choice(halves, n) + between + rng.choice(halves, n)).tolist(),
        "spend": rng.random(n).round(4),
    }
    write_columns(path, columns, quoting_style="needed")


def write_dated(path, n, rng):
    moments = np.datetime64("2020-01-01T00:00:00") + rng.integers(10**8, size=n)
    days = np.datetime64("2020-01-01") + np.arange(1500)
    columns = {
        "seen": moments,
        "day": rng.choice(days, n),
        "joined": rng.choice([f"{day:%m/%d/%Y}" for day in days.tolist()], n),
    }
    write_columns(path, columns | {"spend": rng.random(n).round(4)})


def write_export(path, n, rng):
    """As a European spreadsheet saves it: identifiers, day-first dates and decimal commas."""
    days = np.array([f"{day:02}.{month:02}.2024" for day in range(1, 29) for month in range(1, 13)])
    amounts = np.array([f"{cents // 100},{cents % 100:02}" for cents in range(90_000)])
    columns = {"id": numbered("C-", np.arange(n)), "day": rng.choice(days, n)}
    write_columns(
        path, columns | {f"v{j}": rng.choice(amounts, n) for j in range(4)}, delimiter=";"
    )


def write_wide(path, n, rng):
    write_columns(path, {f"v{j}": rng.normal(size=n).round(3) for j in range(1000)})


#: How to write each file, its numbers of rows, and what pandas has to be told about it.
FILES = {
    "numeric": (write_numeric, ROWS, {}),
    "mixed": (lambda path, n, _: write_mixed(path, n), ROWS, {}),
    "texts": (write_texts, ROWS, {}),
    "line breaks": (partial(write_texts, between="\n"), ROWS, {}),
    "dated": (write_dated, ROWS, {}),
    "export": (write_export, ROWS, {"sep": ";", "decimal": ","}),
    "wide": (write_wide, [200, 2_000, 20_000], {}),
}
REAL = ["tables/adult.csv", "tables/diamonds.csv", "tables/letter.csv", "tables/mushroom.csv"]
REAL += ["jobs/cards.csv", "jobs/nonvoters.csv", "raw/Telco-Customer-Churn.csv"]


def measured(read):
    """The best time, and the memory that one reading adds to that of the imports."""
    before = peak_megabytes()
    shape = read()
    added = peak_megabytes() - before
    return {"seconds": timed(read, 0.5)[0], "megabytes": added, "shape": shape}


def read_with_partita(path):
    from partita.table import as_table

    def read():
        table = as_table(path)
        return len(table), len(table.columns)

    as_table(harness.ROOT / "examples" / "penguins.csv")
    return measured(read)


def read_with_pandas(path, options):
    import pandas as pd

    pd.read_csv(harness.ROOT / "examples" / "penguins.csv")
    return measured(lambda: pd.read_csv(path, **options).shape)


def compare(name, path, options):
    ours = isolated(read_with_partita, str(path))
    if peer := isolated(read_with_pandas, str(path), options):
        row(
            name,
            "{:,} x {:,}".format(*ours["shape"]),
            *(duration(each["seconds"]) for each in (ours, peer)),
            f"{ours['seconds'] / peer['seconds']:.2f}",
            f"{ours['megabytes']:,.0f} / {peer['megabytes']:,.0f}",
        )


def reading(folder):
    title = "Reading a CSV file. pandas leaves dates as text and finds no categories"
    heading(title, ["file", "rows x columns", "partita", "pandas", "ratio", "MB added"])
    for name, (write, sizes, options) in FILES.items():
        for n in sizes:
            if wanted(f"{name}, {n:,} rows"):
                write(path := str(folder / "table.csv"), n, np.random.default_rng(0))
                compare(name, path, options)
    for path in (harness.DATA / name for name in REAL):
        if wanted(f"real, {path.stem}") and path.exists():
            compare(path.stem, path, {})


def with_partita(path, target):
    from partita.table import Encoder, open_source

    table = (source := open_source(path)).read()
    encoding, _ = timed(lambda: Encoder.fit(table).transform(table), 0.2)
    writing, _ = timed(lambda: source.write_labelled(target, np.zeros(len(table), int)), 0.2)
    return {"encode": encoding, "write": writing}


def with_pandas(path, target):
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = pd.read_csv(path)
    encoder = make_column_transformer(
        (StandardScaler(), frame.select_dtypes("number").columns),
        (OneHotEncoder(), frame.select_dtypes("str").columns),
    )
    encoding, _ = timed(lambda: encoder.fit_transform(frame), 0.2)
    writing, _ = timed(lambda: frame.assign(cluster=0).to_csv(target, index=False), 0.2)
    return {"encode": encoding, "write": writing}


def encoding_and_writing(folder):
    steps = ["encode", "write"]
    heading("The mixed table: partita / pandas with scikit-learn", ["rows", *steps])
    path, target = str(folder / "table.csv"), str(folder / "labelled.csv")
    for n in (200, 20_000, 1_000_000):
        if wanted(f"encode and write, {n:,} rows"):
            write_mixed(path, n)
            ours = isolated(with_partita, path, target)
            peer = isolated(with_pandas, path, target) or dict.fromkeys(steps)
            row(f"{n:,}", *(f"{duration(ours[step])} / {duration(peer[step])}" for step in steps))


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
        reading(Path(folder))
        encoding_and_writing(Path(folder))
    if wanted("scale") and (harness.DATA / "tables").is_dir():
        quality()
