"""How a table's columns enter the mixture: as shaped numbers, or as levels."""

import math
from dataclasses import asdict, dataclass, replace
from statistics import NormalDist
from typing import Annotated, Any
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Meta

from partita.checks import parsed
from partita.errors import InputError
from partita.kernels import MixedRows, TrainingRows, even_steps, product, scaling
from partita.table import Column, Dataset, Table
from partita.table.encode.scaling import Scaling, robust_scaling
from partita.table.outliers import sorted_cells
from partita.table.parallel import map_parts

MAX_CORRELATED = 128  # with more numbers than this, they are taken to be independent
_MAX_LEVELS = 64  # the rarer categories of a column share one level
_FLOOR = 0.003  # the least variance within a component, of a column whose variance is 1
# Strata are this many equal slices of so many standard deviations, for up to so many values.
_STRATA, _STRATA_SPAN, _MOST_STRATIFIED = 7, 3.8, 12
_GAP_WIDTH = 9  # of a plain gap, in standard deviations of the floor
_COPY = 0.997  # the least rank correlation

#: By table, and by the most levels of a category. Nesting and stability ask again after a fit.
_FITTED: "WeakKeyDictionary[Dataset, dict[int, Columns]]" = WeakKeyDictionary()

#: Rows as shaped numbers, NaN where missing, and each category's value, -1 where missing.
Encoded = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Number:
    """A number, a date or an ordered category, with three values or more."""

    name: str
    weight: float
    scaling: Scaling
    #: A variance that is added within each component.
    floor: float
    #: Its part in the trait: the first principal component of the numbers.
    loading: float = 0.0
    #: For an ordered category, the number of its values. An unseen one counts as missing.
    size: int = 0

    def encode(self, column: Column, rows: slice, out: np.ndarray) -> None:
        scaling.scale_column(_numbers(column.values[rows], self.size), np.array(self.scaling), out)


@dataclass(frozen=True)
class Category:
    """A category, or a number with two values.

    Its chances may also depend on a number, or on the trait, by strata. That dependence is the same
    in every component, so a flag that restates a number, or follows the trait, earns no cluster.
    """

    name: str
    weight: float
    #: The value that each category counts as, then that of a blank; -1 is a missing cell.
    values: Annotated[list[Annotated[int, Meta(ge=-1, le=10_000)]], Meta(min_length=2)]
    #: Of a number, the point between its two categories.
    cut: float | None = None
    strata: Annotated[int, Meta(ge=1, le=_STRATA)] = 1
    #: The index of the number that makes the strata, or -1 for the trait; and the strata a unit.
    given: Annotated[int, Meta(ge=-1)] = -1
    density: float = 0.0

    @property
    def size(self) -> int:
        return max(self.values) + 1

    def encode(self, column: Column, rows: slice, out: np.ndarray) -> None:
        cells, (*known, blank) = column.values[rows], self.values
        if self.cut is not None:
            cells = np.where(np.isnan(cells), -1, cells > np.float64(self.cut))
        out[:] = np.array([*known, -1, blank], np.int32)[np.minimum(cells, len(known))]

    @property
    def slots(self) -> int:
        """The strata, and with them one for the rows that lack the number."""
        return self.strata + (self.strata > 1)


@dataclass(frozen=True)
class Columns:
    numbers: list[Number]
    categories: list[Category]

    @classmethod
    def fit(cls, table: Dataset, k: int, n_threads: int | None) -> "Columns":
        """``k`` is the most clusters expected. A column with one value is left out."""
        table = table if table.origin is None else table.origin
        known, most = _FITTED.setdefault(table, {}), max(_MAX_LEVELS, 2 * k)
        if most in known:
            return known[most]
        # A number is regressed on those before it, so the heaviest and most complete come first.
        used = sorted(table.used, key=lambda c: (-c.weight, np.count_nonzero(c.missing)))
        parts = map_parts(lambda column: _fit_column(column, most), used, len(table), n_threads)
        known[most] = cls(
            _without_copies([part for part in parts if isinstance(part, Number)], table),
            [part for part in parts if isinstance(part, Category) and part.size > 1],
        )
        return known[most]

    def stratified(self, encoded: Encoded) -> "Columns":
        """With the strata that tell about each category, as far as these rows show."""
        numbers, values = np.nan_to_num(encoded[0]), encoded[1]
        if not (self.numbers and self.categories) or len(self.numbers) > MAX_CORRELATED:
            return self
        units = 1 / np.sqrt([1 + number.floor for number in self.numbers])
        gram = product(numbers.T, numbers) * np.outer(units, units)
        loadings = (np.linalg.eigh(gram)[1][:, -1] * units).round(6)
        pairs = zip(self.numbers, loadings * np.sign(loadings.sum() or 1), strict=True)
        result = replace(self, numbers=[replace(n, loading=float(w)) for n, w in pairs])
        strata = min(_STRATA, max(len(numbers) // 80, 1) * 2 + 1)
        floors = [0.0] + [number.floor for number in self.numbers]
        covariates = [result.trait(encoded[0]), *encoded[0].T]
        options = [
            _Covariate(given - 1, cells, floor, strata)
            for given, (cells, floor) in enumerate(zip(covariates, floors, strict=True))
        ]
        cells = zip(self.categories, values.T, strict=True)
        every = np.stack([option.strata for option in options])
        return replace(result, categories=[_stratified(*pair, options, every) for pair in cells])

    @property
    def names(self) -> list[str]:
        return [n.name for n in self.numbers] + [category.name for category in self.categories]

    @property
    def n_levels(self) -> int:
        return sum(part.size * part.slots for part in self.categories)

    def encode(self, table: Table, rows: slice = slice(None)) -> Encoded:
        n = len(range(len(table))[rows])
        numbers = np.empty((n, len(self.numbers)), np.float32)
        values = np.empty((len(self.categories), n), np.int32).T
        parts: list[Number | Category] = [*self.numbers, *self.categories]
        for out, part in zip([*numbers.T, *values.T], parts, strict=True):
            part.encode(table.column(part.name), rows, out)
        return numbers, values

    def trait(self, numbers: np.ndarray) -> np.ndarray:
        loadings = np.array([number.loading for number in self.numbers])
        gaps = np.isnan(numbers)
        trait = np.einsum("nd,d->n", np.where(gaps, 0, numbers), loadings)
        return np.where(gaps.all(axis=1), np.nan, trait)

    def rows(self, encoded: Encoded) -> MixedRows:
        return MixedRows(encoded[0], self._levels(encoded), self.n_levels)

    def training_rows(self, encoded: Encoded) -> TrainingRows:
        parts: list[Number | Category] = [*self.numbers, *self.categories]
        return TrainingRows(
            encoded[0],
            self._levels(encoded),
            [category.size for category in self.categories],
            [category.slots for category in self.categories],
            [number.floor for number in self.numbers],
            [part.weight for part in parts],
            len(self.numbers) <= MAX_CORRELATED,
        )

    def _levels(self, encoded: Encoded) -> np.ndarray:
        """Each cell's index among the pairs of stratum and value of all categories."""
        levels, first = encoded[1].copy("F"), 0
        if any(category.strata > 1 for category in self.categories):
            covariates = [*encoded[0].T, self.trait(encoded[0])]
        for column, category in zip(levels.T, self.categories, strict=True):
            if category.strata > 1:
                covariate = covariates[category.given]
                column += _strata(covariate, category.strata, category.density) * category.size
            column += first
            first += category.size * category.slots
        levels[encoded[1] < 0] = first
        return levels

    def to_json(self) -> dict[str, Any]:
        numbers = [
            asdict(number) | {"scaling": number.scaling.to_json()} for number in self.numbers
        ]
        return {"numbers": numbers, "categories": list(map(asdict, self.categories))}

    @classmethod
    def from_json(cls, value: dict[str, Any], table: Table) -> "Columns":
        """``table`` has the columns that rows will come in."""
        numbers = []
        for entry in parsed("the numbers", value.get("numbers"), list[dict[str, Any]]):
            saved = parsed("a scaling", entry.get("scaling"), dict[str, Any])
            shape = Scaling.from_json(saved | {"fill": math.nan})
            numbers.append(parsed("a number", entry | {"scaling": list(shape)}, Number))
        categories = parsed("the categories", value.get("categories"), list[Category])
        kinds = {column.name: column.kind == "category" for column in table.used}
        if (
            any(kinds.get(number.name) != (number.size > 0) for number in numbers)
            or any(kinds.get(each.name) != (each.cut is None) for each in categories)
            or any(each.given >= len(numbers) or not each.size for each in categories)
            or not all(abs(x) < 1e9 for x in (n.loading for n in numbers))
            or not all(abs(each.density) < 1e30 for each in categories)
        ):
            raise InputError("the mixture's columns do not fit the layout")
        return cls(numbers, categories)


def _numbers(values: np.ndarray, size: int) -> np.ndarray:
    return np.where((values < 0) | (values >= size), np.nan, values) if size else values


def _fit_column(column: Column, most: int) -> Number | Category:
    name, weight, size = column.name, column.weight, len(column.categories)
    if column.kind == "category":
        counts = np.bincount(column.values + 1, minlength=size + 1)[1:]
        if size == 1:  # ticked or left blank
            return Category(name, weight, [0, 1 if column.missing.any() else -1])
        if not column.ordered or np.count_nonzero(counts) <= 2:
            ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most)
            return Category(name, weight, [*np.where(counts, ranks, -1).tolist(), -1])
    ordered = sorted_cells(_numbers(column.values, size))
    counts = np.diff(np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])))
    if len(counts) <= 2:
        cut = float(ordered[0] / 2 + ordered[-1] / 2) if len(ordered) else 0.0
        return Category(name, weight, [0, len(counts) - 1, -1], cut)
    shape = robust_scaling(column, ordered)
    # Far out, the widest component always wins, so a new cell counts as the nearest fitted one.
    low, high = max(shape.low, float(ordered[0])), min(shape.high, float(ordered[-1]))
    if not math.isfinite((high - low) * shape.stretch):
        raise InputError(f"some numbers are too large to be scaled, in column {name!r}")
    floor = _rounding_variance(counts / len(ordered))
    if floor > _FLOOR and len(counts) > 5:  # ties must not blur what is plain to see
        values = ordered[counts.cumsum() - 1]
        for gap in _plain_gaps(values, counts, max(4, len(ordered) // 50), np.diff(values).min()):
            floor = min(floor, float(np.diff(shape.scaled(gap))[0] / _GAP_WIDTH) ** 2)
    floor += _FLOOR
    return Number(name, weight, shape._replace(low=low, high=high), floor, size=size)


def _plain_gaps(
    values: np.ndarray, counts: np.ndarray, fewest: int, step: float
) -> list[np.ndarray]:
    """The ends of each empty stretch that is wide against the cells on both sides, and a step."""
    below = counts.cumsum()[:-1]
    widths = np.diff(values / 2) * (np.minimum(below, counts.sum() - below) >= fewest)
    if not len(widths) or (width := widths.max()) < 1.25 * step:
        return []
    at = int(widths.argmax()) + 1
    sides = [(values[part], counts[part]) for part in (slice(at), slice(at, None))]
    units = [((cells - cells[0]) / width / 2, weights) for cells, weights in sides]
    if not sum(np.cov(x, aweights=w, ddof=0) ** 0.5 for x, w in units) < 1 / 1.5:
        return []
    inner = [gap for side in sides for gap in _plain_gaps(*side, fewest, step)]
    return [values[at - 1 : at + 1], *inner]


def _without_copies(numbers: list[Number], data: Dataset) -> list[Number]:
    """Less each that puts the rows in the order of an earlier one, as the same in another unit."""
    if not 1 < len(numbers) <= MAX_CORRELATED or len(data) < 20:
        return numbers
    rows = data.sample(1000)
    cells = np.array([_numbers(data.column(n.name).values[rows], n.size) for n in numbers], float)
    ranks = [(s := np.sort(x)).searchsorted(x) + s.searchsorted(x, "right") for x in cells]
    present = ~np.isnan(cells)
    ranks = np.array(ranks) / present.sum(axis=1, keepdims=True).clip(1)
    ranks = ((ranks - 1) * present).astype(np.float32)
    products, squares = product(ranks, ranks.T), (ranks * ranks).sum(axis=1)
    alike = products**2 > _COPY**2 * np.outer(squares, squares)
    return [n for n, copy in zip(numbers, np.tril(alike, -1).any(axis=1), strict=True) if not copy]


def _rounding_variance(shares: np.ndarray) -> float:
    """The variance that ties hide, in a column of variance 1 whose values have these shares.

    A rating, or a spike at zero, is taken for a Gaussian that was rounded. With what the rounding
    lost added back, no component gains by sitting on one value, nor more than the entropy.
    """
    by_entropy = 1 / np.expm1(-2 * np.sum(shares * np.log(shares)))
    lost, normal, ends = 0.0, NormalDist(), shares.cumsum()
    for share, end in zip(shares[shares > 0.02], ends[shares > 0.02], strict=True):
        a, b = (normal.inv_cdf(min(max(p, 1e-12), 1 - 1e-12)) for p in (end - share, end))
        at_a, at_b = normal.pdf(a), normal.pdf(b)
        lost += share + a * at_a - b * at_b - (at_a - at_b) ** 2 / share
    return float(max(by_entropy, lost / (1 - lost)))


def _strata(covariate: np.ndarray, count: int, density: float) -> np.ndarray:
    places = np.floor(covariate * np.float64(density) + count / 2).clip(0, count - 1)
    return np.nan_to_num(places, nan=count).astype(np.int32)


class _Covariate:
    """A number, or the trait, that categories may depend on."""

    def __init__(self, given: int, cells: np.ndarray, floor: float, count: int) -> None:
        self.given, self.cells, self.floor, self.count = given, cells, floor, count
        self.present = ~np.isnan(cells)
        self.density = count / _STRATA_SPAN / (float(np.nan_to_num(cells).std()) or 1)
        self.strata = _strata(np.nan_to_num(cells), count, self.density)

    def is_cut_into(self, values: np.ndarray) -> bool:
        """Whether the values part the number more sharply than groups with bell curves would."""
        rows = self.present & (values >= 0)
        x, values = self.cells[rows].astype(float), values[rows]
        if (n := len(x)) < 2:
            return False
        means = np.bincount(values, x) / np.bincount(values).clip(1)
        floor = self.floor + 1e-9
        gaussian = math.log((x.var() + floor) / ((x - means[values]).var() + floor)) / 2
        cuts = np.unique(np.sort(x)[even_steps(n, math.isqrt(n) // 2 + 2)])
        by_chance = len(cuts) * (len(means) - 1) / (4 * n) + 0.6 / math.sqrt(n)
        (told,) = _information(cuts.searchsorted(x)[None], values)
        return told - by_chance > gaussian


def _stratified(
    category: Category, values: np.ndarray, options: list[_Covariate], strata: np.ndarray
) -> Category:
    """By the trait, which is the first option, or by a number that tells half of all there is.

    ``strata`` has a line for each option.
    """
    size, present = category.size, values >= 0
    if size > _MOST_STRATIFIED or not present.any():
        return category
    cells = values[present]
    told = _information(strata if present.all() else strata[:, present], cells)
    best = int(told.argmax()) if (close := told.max() > entropy(cells) / 2) else 0
    option = options[best]
    bic = (option.count - 1) * (size - 1) / 2 * math.log(len(values))
    if len(cells) * told[best] <= bic or (close and not option.is_cut_into(values)):
        return category
    return replace(category, strata=option.count, given=option.given, density=option.density)


def _information(lines: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The mutual information between each line of codes and these."""
    shape = len(lines), int(lines.max()) + 1, int(codes.max()) + 1
    cells = (np.arange(shape[0])[:, None] * shape[1] + lines) * shape[2] + codes
    joint = np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape) / len(codes)
    return _entropy(joint.sum(axis=2)) + entropy(codes) - _entropy(joint.reshape(shape[0], -1))


def entropy(codes: np.ndarray) -> np.float64:
    return _entropy(np.bincount(codes) / len(codes))


def _entropy(shares: np.ndarray) -> Any:
    return -np.sum(shares * np.log(shares + (shares == 0)), axis=-1)
