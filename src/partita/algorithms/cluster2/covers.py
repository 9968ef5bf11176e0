"""One complex from each star, made disjoint (NID), and the search for the best such cover."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partita import events
from partita.concepts import LEF
from partita.concepts.candidates import Covers
from partita.concepts.evidence import Evidence

_CHOICES = 200  # the most choices whose cores are compared
_COVERS = 32  # and the most that are grown into covers

Choice = tuple[int, ...]


@dataclass(frozen=True)
class Cover:
    """Disjoint complexes, and how many events none of them covers."""

    complexes: np.ndarray
    exceptions: int


def best_of(covers: Sequence[Cover], evidence: Evidence, lef: LEF) -> int:
    """Of the covers with fewest exceptions, the index of the LEF's best; the first if tied."""
    fewest = min(cover.exceptions for cover in covers)
    indices = [index for index, cover in enumerate(covers) if cover.exceptions == fewest]
    return indices[lef.best(Covers(evidence, np.array([covers[i].complexes for i in indices])))]


def best_cover(
    evidence: Evidence, stars: Sequence[Covers], seeds: Sequence[int], lef: LEF
) -> Cover:
    """Search the choices best-first, from the best complex of each star, one change at a time."""
    covers: dict[Choice, Cover] = {}
    rejected: dict[Choice, tuple[np.ndarray, np.ndarray]] = {}
    expanded: set[Choice] = set()
    waiting = [tuple(lef.best(star) for star in stars)]
    while len(covers) < _COVERS and len(covers) + len(rejected) < _CHOICES:
        if waiting:
            choice = waiting.pop()
            events.progress("choosing among the stars", len(covers) + len(rejected), _CHOICES)
            chosen = np.array([star.hulls[i, 0] for star, i in zip(stars, choice, strict=True)])
            cores = evidence.geometry.cores(chosen, evidence.distinct_events)
            if (meetings := evidence.geometry.meetings(cores)).any():
                rejected[choice] = cores, meetings
            else:
                covers[choice] = _grown(evidence, cores)
            continue
        if fresh := sorted(covers.keys() - expanded):
            choice = fresh[best_of([covers[each] for each in fresh], evidence, lef)]
        elif fresh := sorted(rejected.keys() - expanded):
            choice = min(fresh, key=lambda each: rejected[each][1].sum())
        else:
            break
        expanded.add(choice)
        changes = (
            (*choice[:s], i, *choice[s + 1 :])
            for s, star in enumerate(stars)
            for i in range(len(star))
        )
        waiting = [each for each in changes if each not in covers and each not in rejected]
    if not covers:
        for choice in sorted(rejected, key=lambda each: rejected[each][1].sum())[:4]:
            covers[choice] = _grown(evidence, _parted(evidence, rejected[choice][0], seeds))
    found = [covers[choice] for choice in sorted(covers)]
    return found[best_of(found, evidence, lef)]


def _grown(evidence: Evidence, cores: np.ndarray) -> Cover:
    labels = evidence.geometry.absorb(cores, evidence.distinct_events)
    return Cover(cores, int(np.count_nonzero(labels < 0)))


def _parted(evidence: Evidence, cores: np.ndarray, seeds: Sequence[int]) -> np.ndarray:
    """Cores made disjoint by shrinking those that meet most others to their seeds.

    With many clusters every choice may have two cores that meet. A seed is in no core but its own.
    """
    while (meetings := evidence.geometry.meetings(cores)).any():
        worst = int(meetings.argmax())
        cores[worst] = evidence.events[seeds[worst]]
    return cores
