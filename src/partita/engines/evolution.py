"""A genetic search for centres. A chromosome is k centres, and its fitness their error."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from partita import events
from partita.engines.kmeans.search import CenterSearch, total_error
from partita.errors import InputError
from partita.kernels import Extent, Lloyd, Partition, Rows, distances, genetic

MAX_POPULATION, MAX_GENES, MAX_CLUSTERS = 1000, 50_000_000, 5000
LLOYD_STEPS = 40  # for each child
MUTATION_RATE = 0.5
NOTABLE = 1e-6  # a generation that gains a smaller share of the error has stagnated
# Unless the user says otherwise, a search shrinks from this population and these generations
# until one Lloyd step for each of its individuals adds up to BUDGET products.
POPULATION, SMALLEST, EPOCHS, BUDGET = 20, 4, 100, 8e9


class Individual(NamedTuple):
    error: float
    centers: np.ndarray


@dataclass(frozen=True)
class Evolution(CenterSearch):
    population: int | None = None
    max_epochs: int | None = None
    patience: int = 20
    #: From a squared error to the value of the objective that the user asked for.
    fitness: Callable[[Rows, float], float] = lambda sample, error: error
    #: Filled by ``best``: the best fitness of each generation, the founders first.
    history: list[float] = field(default_factory=list)

    @property
    def allows_minibatches(self) -> bool:
        return False

    def best(self, sample: Rows, k: int, start: np.ndarray | None = None) -> np.ndarray:
        self.check_size(k, sample.d)
        self.history.clear()
        if sample.n <= k:
            self._record(sample, 0.0)
            return super().best(sample, k)
        breeder = _Breeder(self, sample, k)
        population, epochs = self._effort(sample, k)
        events.progress("evolving", 0, epochs)
        living = _survivors([breeder.founder(at) for at in range(population)], population)
        self._record(sample, living[0].error)
        stagnant, record = 0, living[0].error
        while len(self.history) < epochs and stagnant < self.patience and k > 1:
            events.progress("evolving", len(self.history), epochs)
            children = [breeder.child(living) for _ in range(population)]
            living = _survivors(living + children, population)
            self._record(sample, living[0].error)
            stagnant += 1
            if living[0].error < record * (1 - NOTABLE):
                stagnant, record = 0, living[0].error
        return living[0].centers

    def check_size(self, k: int, width: int) -> None:
        if k > MAX_CLUSTERS:
            raise InputError(f"the genetic search makes at most {MAX_CLUSTERS:,} clusters, not {k}")
        population = self.population or SMALLEST
        if population * k * width > MAX_GENES:
            raise InputError(
                f"a population of {population} with {k} centres of {width} columns passes "
                f"the limit of {MAX_GENES:,} numbers"
            )

    def _effort(self, sample: Rows, k: int) -> tuple[int, int]:
        """The population and the most generations."""
        affordable = int(BUDGET / (sample.n * k * (sample.d + 4)))
        population = self.population or min(max(affordable // 2, SMALLEST), POPULATION)
        return population, self.max_epochs or min(max(affordable // population, 2), EPOCHS)

    def _record(self, sample: Rows, error: float) -> None:
        self.history.append(self.fitness(sample, error))
        events.trace(f"generation {len(self.history) - 1}: best fitness {self.history[-1]:.8g}")


def _survivors(candidates: list[Individual], count: int) -> list[Individual]:
    """The best, without clones, which would soon crowd out all variety."""
    kept: list[Individual] = []
    for candidate in sorted(candidates, key=lambda each: each.error):
        if not kept or candidate.error > kept[-1].error * (1 + 1e-10):
            kept.append(candidate)
    return kept[:count]


class _Breeder:
    """Makes individuals. Each is improved by Lloyd's iterations before it is judged."""

    def __init__(self, search: CenterSearch, sample: Rows, k: int) -> None:
        self.search, self.sample, self.k = search, sample, k
        self.grid, self.points = Extent.of(sample).grid(), np.asarray(sample.X, np.float64)
        self.rng = np.random.default_rng(search.seed)

    def founder(self, number: int) -> Individual:
        """The first starts where ``KMeans`` ends, so the search never does worse."""
        if number:
            centers = self.search.seeds(self.sample, self.k, self._seed())
        else:
            centers = CenterSearch.best(self.search, self.sample, self.k)
        return self._raised(centers, self._partition())

    def child(self, living: list[Individual]) -> Individual:
        chosen = genetic.select(np.array([each.error for each in living]), self._seed())
        first, second = (living[index].centers for index in chosen)
        partners = genetic.match(distances(first, second, self.search.pool))
        centers = genetic.crossover(first, second, partners, self._seed())
        partition = self._partition()
        if self.rng.random() < MUTATION_RATE or len(living) == 1:
            partition.assign(centers)
            errors = self.sample.errors(centers, partition.labels) * self.sample.weights
            centers = genetic.mutate(centers, self.points, errors, self._seed())
        return self._raised(centers, partition)

    def _raised(self, centers: np.ndarray, partition: Partition) -> Individual:
        lloyd = Lloyd(partition, centers, False, self.search.spherical)
        lloyd.run(LLOYD_STEPS, 0)
        return Individual(total_error(self.sample, lloyd.centers, partition.labels), lloyd.centers)

    def _partition(self) -> Partition:
        return Partition(self.sample, self.k, self.grid, self.search.pool)

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))
