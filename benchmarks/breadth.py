"""Every feature, through Python and as a whole command, beside the time to read its input."""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.datasets import points
from benchmarks.harness import DATA, duration, heading, isolated, peak_megabytes, row, timed, wanted
from benchmarks.pipeline import PARTITA, process, write_mixed
from benchmarks.reading import write_columns

ALGORITHMS = ["kmeans", "mixture", "rules", "cluster2", "som", "esom", "rsom", "consensus"]
SHEET_CELLS = 3_000_000  # a larger workbook is not timed


def write_blobs(path, n, d, k):
    X = points("blobs", n, d, k).astype(float)
    write_columns(path, {f"v{j}": column.round(3) for j, column in enumerate(X.T)})


def write_many_categories(path, n=100_000):
    rng, X = np.random.default_rng(0), points("blobs", n, 4, 5).astype(float)
    shops = {f"shop{j}": np.char.add("s", (rng.zipf(1.2, n) % 5000).astype(str)) for j in range(4)}
    write_columns(path, {f"v{j}": column.round(3) for j, column in enumerate(X.T)} | shops)


def write_embeddings(path):
    import pyarrow as pa
    from pyarrow import parquet

    X = points("blobs", 50_000, 384, 12)
    vectors = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
    parquet.write_table(pa.table({"first": X[:, 0], "embedding": vectors}), path)


def copy_survey(path):
    path.write_bytes(next(DATA.rglob("nonvoters.csv")).read_bytes())


FILES = {
    **{f"{n:,} rows": partial(write_mixed, n_rows=n) for n in (200, 20_000, 200_000, 2_000_000)},
    "500 x 5,000": partial(write_blobs, n=500, d=5000, k=4),
    "5,000 categories": write_many_categories,
    "50,000 embeddings": write_embeddings,
    **({"nonvoters.csv": copy_survey} if any(DATA.rglob("nonvoters.csv")) else {}),
}
#: For the algorithms: how to write each file, and k.
FITS = {
    "200 rows": (FILES["200 rows"], 8),
    "20,000 rows": (FILES["20,000 rows"], 8),
    "200,000 rows": (FILES["200,000 rows"], 8),
    "k = 2,000": (partial(write_blobs, n=20_000, d=8, k=2000), 2000),
}


def once(work):
    """The time of a first call, since results keep what they have worked out."""
    import partita

    start = time.perf_counter()
    try:
        value = work()
    except partita.InputError:  # past one of its stated limits
        return "refused", None
    return duration(time.perf_counter() - start), value


def by_pandas(path, sheet):
    import pandas as pd

    frame = pd.read_csv(path)
    return once(lambda: frame.to_excel(sheet, index=False, engine="xlsxwriter"))[0]


def outcome_of(table):
    """A column to profile."""
    return table.describing[0].name


def in_python(path):
    import partita

    warnings.simplefilter("ignore")
    partita.report.html(partita.cluster("examples/penguins.csv"))  # imports are not timed
    times, sheet = {}, Path(path).with_suffix(".xlsx")
    times["read"], table = once(lambda: partita.as_table(path))
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(table))
    first, rows, cells = outcome_of(table), len(table), len(table) * table.width
    del table
    times["cluster"], result = once(lambda: partita.cluster(path))
    times["stability"] = once(lambda: result.stability)[0]
    times["report"] = once(lambda: partita.report.html(result))[0]
    times["peak memory so far"] = f"{peak_megabytes():,.0f} MB"
    times["at(k + 2)"] = once(lambda: result.at(result.k + 2))[0]
    times["predict"] = once(lambda: result.predict(path))[0]
    times["sql"] = once(lambda: result.sql("postgres"))[0]
    times["xlsx"] = once(lambda: result.write(sheet))[0] if cells <= SHEET_CELLS else "–"
    times["xlsx by pandas"] = by_pandas(path, sheet) if cells <= SHEET_CELLS else "–"
    times["profile="] = once(lambda: partita.cluster(path, profile=[first]).profile)[0]
    times["weight="] = once(lambda: partita.cluster(path, weight=weights))[0]
    times["min_size="] = once(lambda: partita.cluster(path, min_size=rows // 7))[0]
    return times


def as_commands(path):
    import partita

    table = partita.as_table(path)
    first, is_small = outcome_of(table), len(table) * table.width <= SHEET_CELLS
    model, page, sheet = (str(Path(path).with_suffix(s)) for s in (".json", ".html", ".xlsx"))
    commands = {
        "inspect": ["inspect", path],
        "cluster --model": ["cluster", path, "--model", model],
        "--profile --min-size": ["cluster", path, "--profile", first, "--min-size", "0.14"],
        "--report": ["cluster", path, "--report", page],
        "--out x.xlsx": is_small and ["cluster", path, "--out", sheet],
        "predict": ["predict", model, path],
        "sql": not table.vectors and ["sql", model, "--dialect", "postgres"],
    }
    return {
        name: duration(process([*PARTITA, *command], 0)["seconds"] if command else None)
        for name, command in commands.items()
    }


def algorithms(path, k):
    import partita

    warnings.simplefilter("ignore")
    for name in ALGORITHMS:  # imports are not timed
        partita.cluster("examples/penguins.csv", name, 2)
    seconds, table = timed(lambda: partita.as_table(path), 0.2)
    fits = {name: once(partial(partita.cluster, table, name, k))[0] for name in ALGORITHMS}
    return {"read": duration(seconds)} | fits


def table(title, contender, files, folder):
    columns = {}
    for name, (write, *arguments) in files.items():
        if wanted(f"{title}: {name}"):
            if not (path := folder / f"{name}.data").exists():
                write(path)
            columns[name] = isolated(contender, str(path), *arguments)
            print(f"{title}: {name} done", file=sys.stderr)
    if columns:
        heading(title, ["work", *columns])
        for work in next(iter(columns.values())):
            row(work, *(cells[work] for cells in columns.values()))


def run():
    files = {name: (write,) for name, write in FILES.items()}
    with tempfile.TemporaryDirectory() as folder:
        table("Python", in_python, files, Path(folder))
        table("commands", as_commands, files, Path(folder))
        table("algorithms", algorithms, FITS, Path(folder))
