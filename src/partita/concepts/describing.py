"""Rules that describe a labelling made elsewhere."""

from dataclasses import dataclass

import numpy as np

from partita import events
from partita.concepts.imitation import imitate
from partita.concepts.matching import Complex, Matcher
from partita.concepts.phrasing import phrase
from partita.concepts.rules import Rule
from partita.concepts.splits import RankedTable
from partita.errors import InputError
from partita.table import Dataset, Table

MAX_CLUSTERS = 10_000
_MAX_SHORTENED = 256  # more rules than anyone reads keep every test, to save time
_WORTH = 0.005  # of F1: what a test or an alternative must add to stay in a description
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
        return Rule(self.alternatives)

    def __str__(self) -> str:
        precision, coverage = (
            min(round(100 * s), 99 + (s == 1)) for s in (self.precision, self.coverage)
        )
        return f"{self.rule} (precision {precision}%, coverage {coverage}%)"

    __repr__ = __str__


def describe(table: Table, labels: np.ndarray) -> list[Description]:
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
    sample, target = table.take(rows), np.where(labels[rows] < 0, k, labels[rows])
    data = RankedTable(sample, table)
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
        table, labels = table.take(rows), labels[rows]
    matcher = Matcher(table)
    return [_measured(rule, matcher, labels == label) for label, rule in enumerate(shortened)]


def _measured(rule: Rule, matcher: Matcher, members: np.ndarray) -> Description:
    covered = matcher.covered(rule.alternatives)
    hits, n_covered, size = (
        int(np.count_nonzero(x)) for x in (covered & members, covered, members)
    )
    return Description(rule.alternatives, hits / max(n_covered, 1), hits / max(size, 1))


def _shortened(rule: Rule, matcher: Matcher, members: np.ndarray) -> Rule:
    """The rule less the tests and alternatives that add least, while it stays about as good."""
    passing = {s: _bitset(matcher.passing(s)) for complex_ in rule.alternatives for s in complex_}
    wanted, everyone = _bitset(members), (1 << len(members)) - 1

    def score(alternatives: tuple[Complex, ...]) -> float:
        covered = 0
        for complex_ in alternatives:
            rows = everyone
            for selector in complex_:
                rows &= passing[selector]
            covered |= rows
        return 2 * (covered & wanted).bit_count() / (covered.bit_count() + wanted.bit_count())

    current = rule.alternatives
    while simpler := _simpler(current):
        best = max(simpler, key=score)
        if score(best) < score(current) * (1 - _WORTH):
            break
        current = best
    return Rule(current)


def _simpler(alternatives: tuple[Complex, ...]) -> list[tuple[Complex, ...]]:
    """Every way to drop one alternative or one test, short of leaving none."""
    found = []
    for i, complex_ in enumerate(alternatives):
        before, after = alternatives[:i], alternatives[i + 1 :]
        if len(alternatives) > 1:
            found.append(before + after)
        if len(complex_) > 1:
            shorter = (complex_[:j] + complex_[j + 1 :] for j in range(len(complex_)))
            found += [(*before, tests, *after) for tests in shorter]
    return found


def _bitset(flags: np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
