"""Rules that describe a labelling made elsewhere."""

from dataclasses import dataclass

import numpy as np

from partita import events
from partita.concepts.imitation import imitate
from partita.concepts.matching import Cells, Complex
from partita.concepts.phrasing import phrase
from partita.concepts.rules import Rule
from partita.concepts.sampling import labelled_sample, sample_size
from partita.concepts.splits import RankedTable
from partita.errors import InputError
from partita.table.columns import Table

MAX_CLUSTERS = 10_000
_MAX_SHORTENED = 256  # more rules than anyone reads keep every test, to save time
_WORTH = 0.005  # of F1: what a test or an alternative must add to stay in a description
# Precision and coverage are counted on this many rows × selectors, and on no fewer rows than this.
_MEASURED_CELLS, _MEASURED_ROWS = 100_000_000, 100_000


@dataclass(frozen=True)
class Description:
    rule: Rule
    #: The share of the rows that satisfy the rule which are in the cluster.
    precision: float
    #: The share of the cluster's rows which satisfy the rule.
    coverage: float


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
    rows = labelled_sample(labels, sample_size(table, k))
    sample, target = table.take(rows), np.where(labels[rows] < 0, k, labels[rows])
    data = RankedTable(sample, table)
    tree = imitate(data, target, np.arange(len(data.columns)), 2 * len(np.unique(target)) + 2)
    rules, predicted = phrase(tree, k + 1)
    rules, _ = rules.fitted_to(sample)
    cells, shortened = Cells(sample), []
    for label in range(k):
        events.progress("describing the clusters", label, k)
        members, rule = target == label, rules[label]
        if not rule.alternatives and members.any():  # its rows equal those of another cluster
            rule = rules[int(np.bincount(predicted[members]).argmax())]
        shortened.append(_shortened(rule, cells, members) if k <= _MAX_SHORTENED else rule)
    n_selectors = sum(len(complex_) for rule in shortened for complex_ in rule.alternatives)
    if len(table) > (size := max(_MEASURED_CELLS // (n_selectors + k), _MEASURED_ROWS)):
        rows = labelled_sample(labels, size, seed=1)  # not the rows that the rules were fitted to
        table, labels = table.take(rows), labels[rows]
    cells = Cells(table)
    return [_measured(rule, cells, labels == label) for label, rule in enumerate(shortened)]


def _measured(rule: Rule, cells: Cells, members: np.ndarray) -> Description:
    covered = cells.covered(rule.alternatives)
    hits, n_covered, size = (
        int(np.count_nonzero(x)) for x in (covered & members, covered, members)
    )
    return Description(rule, hits / max(n_covered, 1), hits / max(size, 1))


def _shortened(rule: Rule, cells: Cells, members: np.ndarray) -> Rule:
    """The rule less the tests and alternatives that add least, while it stays about as good."""
    passing = {s: _bitset(cells.passing(s)) for complex_ in rule.alternatives for s in complex_}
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
