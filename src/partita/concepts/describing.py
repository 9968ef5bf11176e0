"""Rules that describe a labelling made elsewhere."""

from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import and_

import numpy as np

from partita import events
from partita.concepts.imitation import imitate
from partita.concepts.matching import Complex, Matcher
from partita.concepts.phrasing import phrase
from partita.concepts.rules import Rule, RuleSet
from partita.concepts.selectors import Selector, Values
from partita.concepts.splits import MOST_LISTED, RankedTable
from partita.errors import InputError
from partita.table import Dataset, Layout, Table

MAX_CLUSTERS = 10_000
_MAX_SHORTENED = 256  # more rules than anyone reads keep every test, to save time
# Of F1: what a test must add to stay in a description, and what each beyond a few must add too.
_WORTH, _FEW_TESTS, _WORTH_BEYOND = 0.005, 4, 0.04
# Precision and coverage are counted on this many rows × selectors, and on no fewer rows than this.
_MEASURED_CELLS, _MEASURED_ROWS = 100_000_000, 100_000


@dataclass(frozen=True, repr=False)
class Description(Rule):
    """A rule that only describes a cluster. It is never shown without how well it does."""

    #: The share of the rows that satisfy the rule which are in the cluster.
    precision: float = 1.0
    #: The share of the cluster's rows which satisfy the rule.
    coverage: float = 1.0

    @property
    def rule(self) -> Rule:
        return Rule(self.alternatives, layout=self.layout)

    def __str__(self) -> str:
        precision, coverage = (
            min(round(100 * s), 99 + (s == 1)) for s in (self.precision, self.coverage)
        )
        return f"{self.rule} (precision {precision}%, coverage {coverage}%)"

    __repr__ = __str__


def describe(table: Table, labels: np.ndarray, most_listed: int = MOST_LISTED) -> list[Description]:
    """A short rule for each label from 0 to the largest. Rows labelled -1 are in no cluster.

    The rules are learnt from a sample of a large table. Unlike those of a rule clustering they
    may overlap, as each keeps only the tests that make it a better description of its cluster.
    """
    k = int(labels.max(initial=-1)) + 1
    if k > MAX_CLUSTERS:
        raise InputError(f"cannot describe {k:,} clusters; the limit is {MAX_CLUSTERS:,}")
    if k == 0:
        return []
    table = Dataset.of(table)
    rows = table.sample(table.sample_size(k), labels)
    sample, target = table.drawn(rows), np.where(labels[rows] < 0, k, labels[rows])
    data = RankedTable(sample, table, most_listed)
    tree = imitate(data, target, np.arange(len(data.columns)), 2 * len(np.unique(target)) + 2)
    rules, predicted = phrase(tree, k + 1)
    rules, _ = rules.fitted_to(sample)
    matcher, shortened = Matcher(sample), []
    for label in range(k):
        events.progress("describing the clusters", label, k)
        members, rule = target == label, rules[label]
        if not rule.alternatives and members.any():  # its rows equal those of another cluster
            rule = rules[int(np.bincount(predicted[members]).argmax())]
        shortened.append(_shortened(rule, matcher, members) if k <= _MAX_SHORTENED else rule)
    n_selectors = sum(len(complex_) for rule in shortened for complex_ in rule.alternatives)
    if len(table) > (size := max(_MEASURED_CELLS // (n_selectors + k), _MEASURED_ROWS)):
        rows = np.sort(table.sample(size, labels))
        table, labels = table.drawn(rows), labels[rows]
    matcher, layout = Matcher(table), Layout.of(table)
    return [
        replace(_measured(rule, matcher, labels == label, table.weights), layout=layout)
        for label, rule in enumerate(shortened)
    ]


def contrast(table: Table, sides: np.ndarray) -> list[Description]:
    """For rows labelled 0 or 1, the one test that best tells them apart, as each side's rule."""
    data = RankedTable(table, table)
    rules = phrase(imitate(data, sides, np.arange(len(data.columns)), 2), 2)[0].fitted_to(table)[0]
    matcher = Matcher(table)
    rules = RuleSet(
        Rule(tuple(tuple(_among_rows(test, table) for test in c) for c in rule.alternatives))
        for rule in rules
    )
    return [_measured(rule, matcher, sides == side) for side, rule in enumerate(rules)]


def _among_rows(test: Selector, table: Table) -> Selector:
    """The test without the categories that none of these rows has."""
    column = table.column(test.column)
    if not (isinstance(test, Values) and test.values) or column.ordered or column.tree:
        return test
    held = [column.categories[code] for code in np.unique(column.values[~column.missing])]
    values = tuple(name for name in test.values if name in held)
    if not 0 < len(values) <= len(test.named):
        return test
    spellings = tuple(text for name in values for text in column.spelled(name))
    return Values(test.column, values, test.missing, "in", values, spellings)


def _measured(
    rule: Rule, matcher: Matcher, members: np.ndarray, weights: np.ndarray | None = None
) -> Description:
    covered = matcher.covered(rule.alternatives)
    hits, n_covered, size = (
        float(np.count_nonzero(x) if weights is None else weights[x].sum())
        for x in (covered & members, covered, members)
    )
    return Description(rule.alternatives, hits / (n_covered or 1), hits / (size or 1))


def _shortened(rule: Rule, matcher: Matcher, members: np.ndarray) -> Rule:
    """The rule less the tests and alternatives that add least, while it stays about as good."""
    passing = cache(lambda selector: _bitset(matcher.passing(selector)))
    wanted, everyone = _bitset(members), (1 << len(members)) - 1

    def f1(alternatives: tuple[Complex, ...]) -> float:
        covered = 0
        for complex_ in alternatives:
            covered |= reduce(and_, map(passing, complex_), everyone)
        return 2 * (covered & wanted).bit_count() / (covered.bit_count() + wanted.bit_count() or 1)

    def merit(alternatives: tuple[Complex, ...]) -> float:
        length = _length(alternatives)
        cost = _WORTH * length + _WORTH_BEYOND * max(length - _FEW_TESTS, 0)
        return f1(alternatives) - cost * whole

    path, whole = [rule.alternatives], f1(rule.alternatives)
    while simpler := _simpler(path[-1]):
        path.append(max(simpler, key=merit))
        if merit(path[-1]) < merit(path[-2]) and _length(path[-1]) < _FEW_TESTS:
            break
    return Rule(max(path, key=merit))


def _length(alternatives: tuple[Complex, ...]) -> float:
    """In tests, of which "or missing" is half a one."""
    return sum(1 + _allows_gaps(test) / 2 for complex_ in alternatives for test in complex_)


def _allows_gaps(test: Selector) -> bool:
    return test.missing and (not isinstance(test, Values) or bool(test.values))


def _simpler(alternatives: tuple[Complex, ...]) -> list[tuple[Complex, ...]]:
    """Every way to drop an alternative, a test or an "or missing", or to join two alternatives."""
    found = []
    for i, complex_ in enumerate(alternatives):
        before, after = alternatives[:i], alternatives[i + 1 :]
        found += [before + after] * (len(alternatives) > 1)
        for j, test in enumerate(complex_):
            options = [()] * (len(complex_) > 1) + [(replace(test, missing=False),)] * _allows_gaps(
                test
            )
            found += [(*before, complex_[:j] + new + complex_[j + 1 :], *after) for new in options]
        for j, other in enumerate(after):
            if union := _joined(complex_, other):
                found.append((*before, union, *after[:j], *after[j + 1 :]))
    return found


def _joined(one: Complex, other: Complex) -> Complex | None:
    """As one, if the two differ only in the categories that they list for one column."""
    match [t for t in one if t not in other], [t for t in other if t not in one]:
        case [Values(relation="in") as a], [Values(relation="in") as b] if a.column == b.column:
            values, named, spellings = (
                tuple(dict.fromkeys(getattr(a, part) + getattr(b, part)))
                for part in ("values", "named", "spellings")
            )
            both = Values(a.column, values, a.missing or b.missing, "in", named, spellings)
            return tuple(both if test == a else test for test in one)
    return None


def _bitset(flags: np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
