"""Self-organising maps against their peers, the genetic search against restarts, and combine."""

import time

import numpy as np

import partita
from benchmarks import datasets, harness
from partita.metrics import adjusted_rand

ROWS, WIDTH, SIDE, EPOCHS = 100_000, 16, 20, 10
SEEDS = range(3)


def run():
    _maps()
    _genetic_search()
    _combining()


def _maps():
    kinds = [kind for kind in ("blobs", "uniform") if harness.wanted(f"som {kind}")]
    if kinds:
        harness.heading(
            f"A {SIDE} x {SIDE} map of {ROWS:,} x {WIDTH}, {EPOCHS} epochs, default settings",
            [
                "data",
                "library",
                "time",
                "against partita",
                "quantisation error",
                "topographic error",
            ],
        )
    for kind in kinds:
        ours = harness.isolated(train_map, "partita", kind)
        for library in TRAINERS:
            found = ours if library == "partita" else harness.isolated(train_map, library, kind)
            if found is not None:
                harness.row(
                    kind,
                    library,
                    harness.duration(found["time"]),
                    f"{found['time'] / ours['time']:.1f}x",
                    f"{found['quantisation']:.4f}",
                    f"{found['topographic']:.3f}",
                )


def train_map(library, kind):
    X = datasets.points(kind, ROWS, WIDTH, 64)
    seconds, weights = harness.timed(TRAINERS[library](X))
    # Judged alike, in plain NumPy. Units that touch at a corner count as neighbours.
    units, lengths, torn = np.asarray(weights, float).reshape(SIDE * SIDE, WIDTH), [], []
    for block in np.array_split(X.astype(float), 50):
        squared = (block**2).sum(axis=1)[:, None] - 2 * block @ units.T + (units**2).sum(axis=1)
        two = np.argpartition(squared, 1, axis=1)[:, :2]
        lengths.append(np.sqrt(squared.min(axis=1)))
        torn.append(np.abs(np.diff(np.divmod(two, SIDE))).max(axis=0) > 1)
    quantisation, topographic = (float(np.concatenate(each).mean()) for each in (lengths, torn))
    return {"time": seconds, "quantisation": quantisation, "topographic": topographic}


def _partita(X):
    som = partita.SOM((SIDE, SIDE), epochs=EPOCHS)
    return lambda: som.fit(X).weights_


def _xpysom(X):
    from xpysom import XPySom

    def train():
        som = XPySom(SIDE, SIDE, WIDTH, random_seed=0, xp=np)
        som.train(X, EPOCHS)
        return som.get_weights()

    return train


def _somoclu(X):
    from somoclu import Somoclu

    def train():
        som = Somoclu(SIDE, SIDE, initialization="pca")
        som.train(X, EPOCHS)
        return som.codebook

    return train


TRAINERS = {"partita": _partita, "XPySom": _xpysom, "somoclu": _somoclu}


def _genetic_search():
    cases = [case for case in datasets.best_known() if harness.wanted(f"esom {case[0]}")]
    if cases:
        harness.heading(
            f"Error above the best known, worst of {len(SEEDS)} seeds; restarts get esom's time",
            ["set", "k", "longest time", "esom", "k-means++ restarts", "default KMeans restarts"],
        )
    for name, k, best in cases:
        runs = harness.isolated(search, name, k)
        gaps = (f"{max(runs[key]) / best - 1:z.4%}" for key in ("esom", "classic", "relocating"))
        harness.row(name, k, harness.duration(max(runs["time"])), *gaps)


def search(name, k):
    X = datasets.reference(name)
    runs = {"time": [], "esom": [], "classic": [], "relocating": []}
    for seed in SEEDS:
        model = partita.EvolutionarySOM(k, random_state=seed)
        seconds, _ = harness.timed(lambda model=model: model.fit(X), most=1)
        runs["time"].append(seconds)
        runs["esom"].append(datasets.squared_error(X, model.cluster_centers_, model.labels_))
        runs["classic"].append(_restarts(X, k, seed, seconds, relocate=False))
        runs["relocating"].append(_restarts(X, k, seed, seconds, relocate=True))
    return runs


def _restarts(X, k, seed, seconds, relocate):
    rng, end, errors = np.random.default_rng(seed), time.perf_counter() + seconds, []
    while time.perf_counter() < end:
        model = partita.KMeans(k, tol=1e-6, relocate=relocate, random_state=rng)
        errors.append(model.fit(X).inertia_)
    return min(errors)


def _combining():
    cases = [(10, 10), (10, 100), (100, 100)]
    cases = [case for case in cases if harness.wanted(f"combine {case[0]} {case[1]}")]
    if cases:
        harness.heading(
            "combine: 20 partitions of 1,000,000 rows, each with 30 % of its labels at random",
            ["k", "clusters in a member", "time", "peak memory, input included", "adjusted Rand"],
        )
    for k, width in cases:
        found = harness.isolated(merge, k, width)
        memory = f"{found['memory']:.0f} MB"
        harness.row(k, width, harness.duration(found["time"]), memory, f"{found['rand']:.4f}")


def merge(k, width, n=1_000_000):
    rng = np.random.default_rng(0)
    truth, partitions = rng.integers(k, size=n), []
    for _ in range(20):
        labels = truth + k * rng.integers(width // k, size=n)
        labels = np.where(rng.random(n) < 0.3, rng.integers(width, size=n), labels)
        partitions.append(rng.permutation(width)[labels])
    seconds, labels = harness.timed(lambda: partita.combine(partitions, k), most=1)
    return {
        "time": seconds,
        "memory": harness.peak_megabytes(),
        "rand": adjusted_rand(truth, labels),
    }
