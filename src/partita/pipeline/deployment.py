"""A model as one SQL expression that labels rows as ``predict`` does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from partita.algorithms.kmeans import KMeans
from partita.algorithms.mixture import Mixture
from partita.checks import choice
from partita.concepts.where import where
from partita.engines.mixture.sql import costs
from partita.errors import InputError
from partita.sql import DIALECTS, Cells, case, joined, number
from partita.sql.distances import Coordinates, argmin

Model = Any  # pipeline.model.Model, which imports this module
_LINE = "\n  "


def sql_of(model: Model, dialect: str) -> str:
    for column in model.layout.used:
        if column.kind == "vector":
            raise InputError(
                f"a model of the vector {column.name!r} cannot be written as SQL; "
                "label rows with partita predict"
            )
    cells = Cells(DIALECTS[choice("dialect", dialect, list(DIALECTS))], model.layout)
    outcomes = _outcomes(model, cells)
    none = outcomes[-1]
    refused = _blank(model, cells)
    if (rules := model.own_rules) is not None:
        branches = [
            (where(r.alternatives, cells), o) for r, o in zip(rules, outcomes, strict=False)
        ]
        takes_blank = any(all(s.missing for s in c) for rule in rules for c in rule.alternatives)
        text = case([(test, none) for test in refused if takes_blank] + branches, none, "", _LINE)
    else:
        terms, labels, outside = _costs(model, cells)
        nearest = argmin(cells, terms, [outcomes[label] for label in labels], _LINE)
        tests = refused + outside or ["1 = 0"] * (len(terms) == 1)
        text = case([(test, none) for test in tests], nearest, "", _LINE)
    cells.check_length(len(text))
    return text


def _outcomes(model: Model, cells: Cells) -> list[str]:
    """What each of the predictor's labels becomes, and last what -1 does."""

    def outcome(label: int) -> str:
        if not model.names:
            return str(label)
        return "NULL" if label < 0 else cells.dialect.literal(model.names.get(label, str(label)))

    if (level := model.level) is None:
        return list(map(outcome, [*range(_count(model)), -1]))
    outcomes = list(map(outcome, level.numbers.tolist()))
    for label, division, _ in reversed(level.divisions):
        second = outcomes.pop()
        outcomes[label] = argmin(cells, costs(division, cells), [outcomes[label], second])
    return [*outcomes, *[outcome(-1)] * (1 + max(_count(model) - len(outcomes), 0))]


def _count(model: Model) -> int:
    if (codebook := model.predictor.codebook) is not None:
        return int(codebook.labels.max()) + 1
    rules = model.own_rules
    return len(rules) if rules is not None else getattr(model.estimator, "n_clusters_", model.k)


def _blank(model: Model, cells: Cells) -> list[str]:
    """The test for a row with no cell that the model knows, if such a row gets -1."""
    used = model.layout.used
    if model.labels_blank_rows or any(column.is_tick_box for column in used):
        return []
    tests = [
        f"{cells.lookup(c, ['1'] * len(c.categories), '0')} = 0"
        if c.categories
        else cells.missing(c)
        for c in used
    ]
    return [joined(tests, "AND")]


def _costs(model: Model, cells: Cells) -> tuple[list[str], Sequence[int], list[str]]:
    """Terms of which the least decides, each one's label, and any tests for a row in no cluster."""
    estimator, codebook = model.estimator, model.predictor.codebook
    if isinstance(estimator, Mixture):
        return costs(estimator.model_, cells), range(estimator.model_.k), []
    if model.encoder is None or not (codebook or isinstance(estimator, KMeans)):
        raise InputError(
            f"a model of {model.algorithm!r} cannot be written as SQL; "
            "one of auto, mixture, rules, cluster2 or kmeans can"
        )
    if codebook:
        centers, labels = codebook.prototypes, codebook.labels.tolist()
        offsets, by_cosine, reach = codebook.offsets, codebook.by_cosine, np.inf
    else:
        centers, labels = estimator.cluster_centers_.astype(float), range(estimator.n_clusters_)
        offsets, by_cosine, reach = None, estimator.compares_directions, estimator.squared_reach_
    rows = Coordinates(model.encoder, cells)
    if not by_cosine:
        terms, outside = rows.squared_distances(centers), []
    else:
        (length,) = rows.squared_distances(np.zeros_like(centers[:1]))
        length, outside = f"SQRT(NULLIF({length}, 0))", [f"{length} = 0"]
        terms = [f"2 - 2 * ({dot}) / {length}" for dot in rows.products(centers)]
    if offsets is not None:
        terms = [f"{t} + {number(x)}" for t, x in zip(terms, offsets, strict=True)]
    outside += [f"{cells.least(terms)} > {number(reach)}"] if reach < np.inf else []
    return terms, labels, outside
