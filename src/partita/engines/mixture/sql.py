"""The cost of a row in each component, in SQL. ext/core/components.pxi has the same in floats."""

import numpy as np

from partita.engines.mixture.columns import Category, Number
from partita.engines.mixture.model import MixtureModel
from partita.sql import Cells, case, joined, number
from partita.sql.distances import scaled


def costs(model: MixtureModel, cells: Cells) -> list[str]:
    """Up to terms that are the same in every component."""
    numbers, parts = model.columns.numbers, model.components
    values = [_value(each, cells) for each in numbers]
    slopes = parts.slopes if parts.slopes.size else np.eye(len(numbers))
    gaps = [f"{value} IS NULL" for value in values]
    # A residual matters if its mean or its variance differs between the components.
    differs = np.ptp(parts.means, axis=1) > 0
    telling = (slopes != 0) @ differs | (np.ptp(parts.variances, axis=1) > 0)
    cells.check_length(50 * model.k * int(np.count_nonzero(slopes[telling])))

    def centred(i: int, factor: float, less: float) -> str:
        return scaled(cells, values[i], numbers[i].scaling, factor, less)

    def of_number(j: int, g: int) -> str:
        earlier = np.flatnonzero(slopes[j, :j]).tolist()
        residual = [centred(j, 1, parts.means[j, g])]
        residual += [f"COALESCE({centred(i, slopes[j, i], parts.means[i, g])}, 0)" for i in earlier]
        added = slopes[j] ** 2 * parts.spreads / parts.pooled[j]
        widening = ["1e0", *(case([(gaps[i], number(added[i]))], "0e0") for i in earlier)]
        variance, weight = parts.variances[j, g], parts.weights[j] / 2
        constant = weight * (np.log(variance) + parts.rounding[j] / variance)
        square = f"POWER({joined(residual, '+')}, 2) / ({joined(widening, '+')})"
        return f"COALESCE({square} * {number(weight / variance)} + {number(constant)}, 0)"

    def stratum(category: Category) -> str:
        if category.given >= 0:
            place = centred(category.given, category.density, 0)
        else:
            loadings = [category.density * each.loading for each in numbers]
            terms = [f"COALESCE({centred(i, loading, 0)}, 0)" for i, loading in enumerate(loadings)]
            place = case([(joined(gaps, "AND"), "NULL")], joined(terms, "+"))
        return cells.clipped(
            f"FLOOR({place} + {number(category.strata / 2)})", 0, category.strata - 1
        )

    def of_category(category: Category, logs: np.ndarray) -> str:
        *inner, last = (_looked_up(category, np.append(-each, 0), cells) for each in logs)
        return case(
            zip(map(str, range(len(inner))), inner, strict=True),
            last,
            stratum(category) if inner else "",
        )

    pairs = list(zip(model.columns.categories, model.log_chances, strict=True))
    return [
        joined(
            [number(-parts.log_shares[g])]
            + [of_number(j, g) for j in np.flatnonzero(telling).tolist()]
            + [of_category(category, logs[..., g]) for category, logs in pairs],
            "+",
        )
        for g in range(model.k)
    ]


def _value(part: Number, cells: Cells) -> str:
    column = cells.columns[part.name]
    if part.size:
        return cells.lookup(column, [number(rank) for rank in range(part.size)], "NULL")
    return cells.number(column)


def _looked_up(category: Category, costs: np.ndarray, cells: Cells) -> str:
    """``costs`` has one for each value, and then 0 for a missing cell."""
    column = cells.columns[category.name]
    *values, blank = (number(costs[value]) for value in category.values)
    if category.cut is None:
        return cells.lookup(column, values, number(0), blank)
    value, cut = cells.number(column), number(category.cut)
    return case([(f"{value} <= {cut}", values[0]), (f"{value} > {cut}", values[-1])], blank)
