"""Every feature, through Python and as a whole command, beside the time to read its input."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.datasets import points
from benchmarks.harness import duration, heading, isolated, peak_megabytes, row, timed, wanted
from benchmarks.pipeline import PARTITA, process, write_mixed
from benchmarks.reading import write_columns, write_many_categories

ALGORITHMS = ["kmeans", "auto", "mixture", "rules", "cluster2", "som", "esom", "rsom", "consensus"]


def write_numbers(path, X):
    write_columns(path, {f"v{j}": column.round(3) for j, column in enumerate(X.T.astype(float))})


def write_duplicates(path, rng):
    write_numbers(path, points("blobs", 300, 8, 8)[rng.zipf(1.3, 200_000) % 300])


def write_sorted(path, rng):
    X = points("blobs", 200_000, 8, 8)
    write_numbers(path, X[X[:, 0].argsort()])


#: How to write each file, and k.
SIZES = {
    f"{n:,} rows": (lambda path, rng, n=n: write_mixed(path, n), 8)
    for n in (200, 20_000, 200_000, 2_000_000)
}
SHAPES = {
    "2,000 x 2,000": (lambda path, rng: write_numbers(path, points("blobs", 2000, 2000, 8)), 8),
    "5,000 categories": (lambda path, rng: write_many_categories(path, rng, 200_000), 8),
    "duplicates": (write_duplicates, 8),
    "sorted, k = 2": (write_sorted, 2),
    "k = 2,000": (lambda path, rng: write_numbers(path, points("blobs", 20_000, 8, 2000)), 2000),
}


def in_python(path, k):
    import partita

    def seconds(work):
        return timed(work, 1, 3)

    warnings.simplefilter("ignore")
    times, model = {}, Path(path).with_suffix(".json")
    times["read"], table = seconds(lambda: partita.as_table(path))
    for name in reversed(ALGORITHMS):
        try:
            times[name], result = seconds(lambda name=name: partita.cluster(table, name, k))
        except partita.InputError:  # past one of its stated limits
            times[name] = None
    times["no options"] = seconds(lambda: partita.cluster(table))[0]
    times["explain"] = seconds(lambda: partita.explain(table, result.labels).rules)[0]
    times["combine 5"] = seconds(lambda: partita.combine([result.labels] * 5, k))[0]
    times["report"] = seconds(lambda: partita.report.html(result))[0]
    result.save(model)
    times["load"], loaded = seconds(lambda: partita.load(model))
    times["predict"] = seconds(lambda: loaded.predict(table))[0]
    cells = {work: duration(value) if value else "refused" for work, value in times.items()}
    return cells | {"peak memory": f"{peak_megabytes():,.0f} MB"}


def as_commands(path, k):
    out, model, page = (str(Path(path).with_suffix(s)) for s in (".out.csv", ".json", ".html"))
    votes, fit = str(Path(path).with_name("votes.csv")), ["cluster", path, "-k", str(k)]
    commands = {
        "inspect": ["inspect", path],
        **{f"cluster -a {name}": [*fit, "-a", name] for name in ALGORITHMS},
        "cluster --model --report": [*fit, "--model", model, "--report", page],
        "predict --out": ["predict", model, path, "--out", out],
        "explain": ["explain", out, "--labels", "cluster"],
    }
    times = {name: process([*PARTITA, *command], 0) for name, command in commands.items()}
    labels = np.loadtxt(out, int, delimiter=",", skiprows=1, usecols=-1)
    write_columns(votes, {f"member{j}": (labels + j) % k for j in range(5)})
    times["combine 5"] = process([*PARTITA, "combine", votes, "-k", str(k)], 0)
    return {name: duration(result["seconds"]) for name, result in times.items()}


def table(title, contender, files, folder):
    columns = {}
    for name, (write, k) in files.items():
        if wanted(f"{title}: {name}"):
            if not (path := folder / f"{name}.csv").exists():
                write(path, np.random.default_rng(0))
            columns[name] = isolated(contender, str(path), k)
            print(f"{title}: {name} done", file=sys.stderr)
    if columns:
        heading(title, ["work", *columns])
        for work in next(iter(columns.values())):
            row(work, *(cells[work] for cells in columns.values()))


def run():
    with tempfile.TemporaryDirectory() as folder:
        table("Python, by size", in_python, SIZES, Path(folder))
        table("Python, by shape", in_python, SHAPES, Path(folder))
        table("commands", as_commands, SIZES, Path(folder))
