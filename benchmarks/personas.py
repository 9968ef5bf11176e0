"""Tables with planted groups that are far from any Gaussian or latent class model.

Each group is a persona that departs from the common run in some columns and not in the others.
Amounts are gamma or Poisson, so their spread grows with their mean; tails are heavy; groups may
have correlations of their own.
"""

import numpy as np
import pandas as pd

KINDS = ("measure", "amount", "visits", "purchase", "rating", "tick", "choice")
BASE = {"columns": 14, "idle": 2, "rows": 1500, "k": (3, 8), "step": 3.2, "kinds": KINDS}
BASE |= {"share": 0.45, "tails": 30, "own": 0.0, "habit": 0.0, "missing": 0.0, "ratio": 2.0}
FAMILIES = {
    "personas": {},
    "heavy tails": {"tails": 4, "step": 3.8},
    "own correlations": {"own": 0.9, "kinds": KINDS[:3]},
    "habit and gaps": {"habit": 1.0, "missing": 0.12, "step": 3.6},
    "choices": {"kinds": ("choice", "tick"), "columns": 20},
    "response style": {"kinds": ("rating",), "columns": 20, "habit": 0.9, "rows": 900},
    "few columns": {
        "kinds": KINDS[:2],
        "columns": 3,
        "idle": 1,
        "share": 0.6,
        "step": 5.5,
        "k": (3, 6),
    },
    "idle columns": {"columns": 10, "idle": 40, "step": 3.6},
    "wide": {"columns": 60, "idle": 240, "rows": 90, "k": (2, 5), "kinds": KINDS[:2], "step": 2.2},
    "rare groups": {"ratio": 30.0, "step": 3.8, "rows": 3000},
    "crowd": {"k": (15, 28), "columns": 24, "rows": 4000},
    "one cloud": {"k": (1, 2), "habit": 0.8, "tails": 8},
}


def table(family: str, seed: int) -> pd.DataFrame:
    """The groups are in a last column, ``class``."""
    s, rng = BASE | FAMILIES[family], np.random.default_rng([seed, *map(ord, family)])
    k, n, d = int(rng.integers(*s["k"])), s["rows"], s["columns"] + s["idle"]
    shares = s["ratio"] ** rng.permutation(np.linspace(0, 1, k))
    groups = rng.choice(k, n, p=shares / shares.sum())
    tries = rng.choice([-1, 1], (30, k, d)) * (rng.random((30, k, d)) < s["share"])
    tries[:, :, s["columns"] :] = 0
    apart = (tries[:, :, None] != tries[:, None]).sum(axis=3) + d * np.eye(k)
    traits = tries[apart.min(axis=(1, 2)).argmax()] * s["step"] * rng.uniform(0.5, 0.9, d)
    noise = rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(s["tails"], (n, 1)) / s["tails"])
    noise += s["own"] * rng.normal(size=(n, 1)) * rng.normal(size=(k, d))[groups]
    noise += s["habit"] * rng.normal(size=(n, 1)) * rng.uniform(0.6, 1.2, d)
    z = traits[groups] + noise
    kinds = rng.choice(s["kinds"], d)
    columns = {
        f"{kind}_{j}x": _shown(kind, z[:, j], groups, traits[:, j], rng)
        for j, kind in enumerate(kinds)
    }
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < s["missing"]).assign(**{"class": groups})


def _shown(kind, z, groups, traits, rng):
    z = z.clip(-12, 12)
    if kind == "measure":
        return (rng.uniform(50, 500) + rng.uniform(1, 8) * z).round(1)
    if kind == "amount":
        return rng.gamma(25, rng.uniform(1, 40) * np.exp(rng.uniform(0.25, 0.5) * z)).round(2)
    if kind == "visits":
        return rng.poisson(rng.uniform(3, 15) * np.exp(0.35 * z))
    if kind == "purchase":
        return (rng.logistic(size=len(z)) < 1.2 * z) * np.exp(4 + 0.5 * z).round(2)
    if kind == "rating":
        return np.rint(4 + 0.7 * z).clip(1, 7).astype(int)
    if kind == "tick":
        return np.where(rng.logistic(size=len(z)) < 1.5 * z + rng.normal(), "yes", "no")
    names = np.array(["north", "south", "east", "west", "centre", "abroad"])[: rng.integers(3, 7)]
    liking = rng.normal(0, 0.5, len(names)) + np.abs(traits)[:, None] * rng.normal(
        size=(len(traits), len(names))
    )
    return names[(liking[groups] + rng.gumbel(size=(len(z), len(names)))).argmax(axis=1)]


def obvious(seed: int) -> pd.DataFrame:
    """A small table that anyone could cluster by eye, among columns that only distract."""
    rng = np.random.default_rng(seed)
    k, n = int(rng.integers(2, 5)), int(rng.choice([60, 90, 150, 300, 600, 2000]))
    groups, gap, flat = np.arange(n) % k, rng.choice([8, 12, 30, 100]), rng.random() < 0.5
    columns = {}
    for j in range(rng.integers(1, 4)):
        noise = rng.uniform(-1.7, 1.7, n) if flat else rng.normal(size=n)
        columns[f"signal_{j}x"] = (200 + gap * rng.permutation(k)[groups] + noise).round(1)
    idle = [
        rng.uniform(150, 200, n).round(),
        rng.lognormal(3, 1, n).round(2),
        rng.choice(["yes", "no"], n),
        rng.choice(list("abcd"), n),
        rng.integers(1, 6, n),
        rng.poisson(3, n),
    ]
    columns |= {f"idle_{j}x": idle[j] for j in rng.permutation(len(idle))[: rng.integers(4)]}
    if rng.random() < 0.3:
        height = rng.normal(170, 10, n)
        columns |= {"cm": height.round(1), "inches": (height / 2.54).round(1)}
        columns["metres"] = (height / 100).round(2)
    return pd.DataFrame(columns | {"class": groups})
