"""With no options: how well groups are found, how fast, and what each part of the method adds."""

import runpy
from functools import cache, partial
from itertools import combinations
from unittest import mock

import numpy as np

from benchmarks import harness, personas
from benchmarks.harness import duration, heading, isolated, peak_megabytes, row, timed, wanted

SEEDS = range(5)
ENGINE = "partita.engines.mixture."
#: For each part, what to replace in order to do without it.
PARTS = {
    "logarithms": ("partita.table.encode.scaling._LOG_MUST_GAIN", np.inf),
    "variance floors for ties": (ENGINE + "columns._rounding_variance", lambda shares: 0.0),
    "shared correlations": (ENGINE + "columns.MAX_CORRELATED", 0),
    "strata for categories": (ENGINE + "columns._MOST_STRATIFIED", 0),
    "dropping exact copies": (ENGINE + "columns._COPY", 2),
    "choosing columns": (ENGINE + "search.EM", lambda *args: _every_column(*args)),
    "cuts along one column": (ENGINE + "search._GAP_GAIN", np.inf),
    "valleys (k by BIC)": (ENGINE + "valleys.Valleys.are_apart", lambda self, labels: True),
    "doubting one-column valleys": (ENGINE + "valleys._LONE", 2),
    "doubting faint valleys at high k": (ENGINE + "valleys._PLAIN", 0),
    "restarts": (ENGINE + "search.MixtureSearch._restart", lambda *args: None),
    "a lighter penalty than BIC's": (ENGINE + "search._PENALTY", 1),
    "crossed groupings": (ENGINE + "groups.leading", lambda points, labels: None),
}


def _every_column(rows, labels, k, selecting=False):
    from partita.kernels import EM

    return EM(rows, labels, k, False)


@cache
def collections():
    """Lists of (family, frame), with the groups in a column ``class``."""
    import pandas as pd

    found = {"planted": [], "real": []}
    if (script := harness.DATA.parent / "planted.py").exists():
        planted = runpy.run_path(str(script))
        found["planted"] = [(f, planted["table"](f, s)) for f in planted["FAMILIES"] for s in SEEDS]
    found["personas"] = [(f, personas.table(f, s)) for f in personas.FAMILIES for s in SEEDS]
    found["obvious"] = [("obvious", personas.obvious(seed)) for seed in range(200)]
    for path in sorted([*harness.DATA.glob("tables/*.csv"), *harness.DATA.glob("more/*.csv")]):
        if "class" in (frame := pd.read_csv(path, keep_default_na=False, na_values=[""])):
            rows = np.sort(np.random.default_rng(0).permutation(len(frame))[:2000])
            found["real"].append((path.stem, frame.iloc[rows]))
    return {name: tables for name, tables in found.items() if tables}


def with_partita(frame, k="auto", seed=0):
    import partita

    result = partita.cluster(frame, k=k, seed=seed)
    return result.labels, result.k_choice is None or result.k_choice.structured


def matrix_of(frame):
    import pandas as pd

    from benchmarks.rules import standardised

    numbers = standardised(frame)
    others = frame.drop(columns=numbers.columns).astype("category")
    return np.hstack([numbers, pd.get_dummies(others)] if others.size else [numbers]).astype(float)


def with_kmeans(frame, k="auto"):
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    X, ks = matrix_of(frame), range(2, 21) if k == "auto" else [k]
    fits = [KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in ks]
    return fits[0] if len(fits) == 1 else max(fits, key=partial(silhouette_score, X)), True


def judged(method, name, told=False):
    """For each table: its family, adjusted Rand, whether k is true, the verdict and the time."""
    from partita.metrics import adjusted_rand

    for family, frame in collections()[name]:
        truth, rest = frame["class"].factorize()[0], frame.drop(columns="class")
        k = int(truth.max()) + 1
        if k > 1 or (method is with_partita and not told):
            seconds, (labels, real) = timed(partial(method, rest, k if told else "auto"), 0)
            rand = adjusted_rand(truth, labels) if k > 1 else np.nan
            yield family, rand, labels.max() + 1 == k, real, seconds


def quality(method, name, told):
    families, *columns = zip(*judged(globals()[method], name, told), strict=True)
    rand, right, real, seconds = (np.array(column, float) for column in columns)
    grouped, families = ~np.isnan(rand), np.array(families)
    worst = min((rand[families == family].mean(), family) for family in set(families[grouped]))
    ours = method == "with_partita" and not told
    return {
        "adjusted Rand": f"{rand[grouped].mean():.3f}",
        "true k": "" if told else f"{right[grouped].mean():.0%}",
        "worst family": f"{worst[0]:.2f} ({worst[1]})" * (name in ("planted", "personas")),
        "called one cloud": f"{1 - real[grouped].mean():.0%}" * ours,
        "clouds found": f"{1 - real[~grouped].mean():.0%}" if not grouped.all() else "",
        "mean time": duration(seconds[grouped].mean()),
    }


def without(part):
    with mock.patch(*PARTS.get(part, (__name__ + ".ENGINE", ENGINE))):
        return {
            name: f"{np.nanmean([each[1] for each in judged(with_partita, name)]):.3f}"
            for name in collections()
        }


def agreement():
    from partita.metrics import adjusted_rand

    least = []
    for _, frame in collections()["real"]:
        fits = [with_partita(frame.drop(columns="class"), seed=seed)[0] for seed in range(4)]
        least.append(min(adjusted_rand(*pair) for pair in combinations(fits, 2)))
    return {"tables": len(least), "at 0.9 or more": int(np.sum(np.array(least) >= 0.9))}


def speed(n_rows, k):
    from benchmarks.datasets import points

    X = points("blobs", n_rows, 20, k, "float64")
    seconds, (labels, _) = timed(lambda: with_partita(X))
    found = int(labels.max()) + 1
    return {"found": found, "time": duration(seconds), "peak": f"{peak_megabytes():.0f} MB"}


def show(title, first, rows):
    """``rows`` maps each name to a contender and its arguments."""
    started = False
    for name, call in rows.items():
        if wanted(f"{title}: {name}") and (result := isolated(*call)):
            if not started:
                started = heading(title, [first, *result]) or True
            row(name, *result.values())


def run():
    methods = {
        "partita": ("with_partita", False),
        "k-means, k by silhouette": ("with_kmeans", False),
        "partita, told k": ("with_partita", True),
        "k-means, told k": ("with_kmeans", True),
    }
    for name in collections():
        rows = {label: (quality, method, name, told) for label, (method, told) in methods.items()}
        show(f"quality, {name}", "method", rows)
    if "real" in collections():
        show("agreement of four seeds", "", {"real": (agreement,)})
    shapes = [(n, k) for n in (2_000, 1_000_000) for k in (5, 25)]
    show("speed", "blobs", {f"{n:,} x 20, {k} groups": (speed, n, k) for n, k in shapes})
    show("parts", "without", {part: (without, part) for part in ["nothing", *PARTS]})
