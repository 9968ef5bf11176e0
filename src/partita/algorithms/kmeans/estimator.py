"""The k-means estimator."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np

from partita import events
from partita.algorithms.kmeans.centers import METRICS, Centers, storable
from partita.checks import MAX_CLUSTERS, choice, flag, numbers, real, seed_of, whole
from partita.engines.codebook import warn_if_fewer
from partita.engines.kmeans.blocks import Blocks, InMemory, Local, Stream, is_single, local
from partita.engines.kmeans.coreset import Coreset
from partita.engines.kmeans.distributed import Distributed, is_dask
from partita.engines.kmeans.fitting import Solution, assignment_for, fit_by_search, fit_from
from partita.engines.kmeans.limited import fit_within
from partita.engines.kmeans.limits import Limits
from partita.engines.kmeans.online import with_batch, with_stream
from partita.engines.kmeans.search import CenterSearch
from partita.engines.kmeans.sparse import embedded
from partita.errors import InputError
from partita.kernels import BlockPool, SparseRows, as_rows, as_weights, is_sparse

DEFAULT_CLUSTERS = 8
CHOICE_ROWS = 32_768  # of a large input, from which k is chosen


class KMeans(Centers):
    """k-means: round groups of similar size, each summed up by its mean.

    One default fit takes the place of many restarts: centres move from where they help least to
    where error is highest. Labels are exact, and the result depends neither on the order of the
    rows nor on the number of threads.

    Parameters
    ----------
    n_clusters : int, "auto" or None
        The number of clusters. None is the length of ``init`` if that is an array, or else 8.
    init : "k-means++", "random", array or function
        How to start. From an array of centres, plain iterations run and keep its numbering. A
        function of ``(X, n_clusters, random_state)`` returns such an array.
    max_iter : int
        The most iterations in any one run.
    tol : float or None
        Iterate until the centres' squared moves add up to this share of the columns' mean
        variance. None is 1e-4, except that large, wide and sparse inputs end by their own rules.
    n_init : int or "auto"
        Searches from different starts, of which the best is kept. One is usually enough. "auto"
        is 10 for "random" and for a function.
    metric : "euclidean" or "cosine"
        With the cosine only directions count, as suits embeddings; a row of zeros gets -1.
    trim : float
        The share of rows, the farthest from any centre, to leave at -1. Try 0.01 to 0.1.
    relocate : bool
        Move centres out of local optima. False gives the classic algorithm.
    size_min, size_max : int or None
        The fewest and the most rows that a cluster may have in ``labels_``.
    verbose : int
        Print the progress.
    algorithm : "lloyd" or "elkan"
        For scikit-learn's callers. The two give one result, so this changes nothing.
    copy_x : bool
        Likewise: the input is never written.
    {shared}

    Attributes
    ----------
    cluster_centers_, labels_, n_clusters_, n_iter_
    inertia_ : float
        The weighted sum of squared distances, or of one less the cosine, over clustered rows.
    """

    def __init__(
        self,
        n_clusters: int | str | None = None,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float | None = None,
        n_init: int | str = 1,
        metric: str = "euclidean",
        trim: float = 0.0,
        relocate: bool = True,
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: Any = 0,
        n_threads: int | None = None,
        *,
        size_min: int | None = None,
        size_max: int | None = None,
        verbose: int = 0,
        algorithm: str = "lloyd",
        copy_x: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.metric = metric
        self.trim = trim
        self.relocate = relocate
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads
        self.size_min = size_min
        self.size_max = size_max
        self.verbose = verbose
        self.algorithm = algorithm
        self.copy_x = copy_x

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster an array, a sparse matrix or a numeric frame. Dask's give lazy ``labels_``."""
        with BlockPool(self.n_threads) as pool, self._verbosity():
            search = self._search(pool)
            blocks: Blocks
            if is_dask(X):
                if sample_weight is not None:
                    raise InputError("sample_weight cannot be used with Dask")
                self._refuse_limits("Dask")
                blocks = Distributed(X, self.compares_directions, self.n_threads)
                self._name_columns(X, blocks.d)
                X = blocks.array
            else:
                X = self._fit_input(X)
                weights = as_weights(sample_weight, X.shape[0])
                blocks = local(X, weights, self.compares_directions, search.pool)
            if not blocks.extent.heaviest:
                raise InputError("every row is all zeros, which has no direction for the cosine")
            fit, k = self._fit_blocks(blocks, X, search)
            self._keep(fit, blocks.single, k)
            if fit.labels is None:
                self.labels_ = self.predict(X)
            else:
                self.labels_ = fit.labels
                if isinstance(blocks, Local) and blocks.spherical:
                    self.labels_[blocks.zero_rows()] = -1
        return self

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch; ``labels_`` and ``inertia_`` then describe that batch.

        Earlier rows take part as their centres, with their weights. Centres can still merge and
        move, so a sorted stream does nearly as well as a shuffled one.
        """
        self._refuse_limits("partial_fit")
        named = isinstance(self.init, str)
        if hasattr(self, "cluster_centers_"):
            X, past = self._predict_input(X), self._past()
            single = past.centers.itemsize == 4
        elif self.n_clusters == "auto" or self.trim or not named:
            return self.fit(X, sample_weight=sample_weight)
        else:  # a first batch may have fewer rows than there will be clusters
            X, self.k_choice_ = self._fit_input(X), None
            past, single = Solution(np.empty(0), np.empty(0), 0, 0, np.inf), is_single(X.dtype)
        k, weights = len(past.centers), as_weights(sample_weight, X.shape[0])
        if named and self.n_clusters != "auto":
            k = max(k, whole("n_clusters", self._asked(), 1, MAX_CLUSTERS))
        with BlockPool(self.n_threads) as pool, self._verbosity():
            search = self._search(pool)
            rows = as_rows(X, self.compares_directions, weights, search.pool)
            batch = InMemory(rows, self.compares_directions, search.pool, single)
            self._keep(with_batch(past, batch, k, search, self.tol, self.trim, named), single, 0)
        self.labels_, self.inertia_ = self.predict(X), -self.score(X, sample_weight=weights)
        return self

    def refine(self, blocks: Callable[[], Iterable[Any]]) -> Self:
        """After a fit on a sample, iterate on all rows. ``blocks()`` yields them, afresh each time.

        Afterwards there is no ``labels_``: call ``predict`` on each block.
        """
        self._refuse_limits("refine")
        past, named = self._past(), isinstance(self.init, str)

        def matrices() -> Iterator[np.ndarray]:
            for block in filter(lambda block: np.shape(block)[0], blocks()):
                if is_sparse(block):
                    raise InputError("refine takes dense blocks; give sparse ones to partial_fit")
                yield self._predict_input(block)

        with BlockPool(self.n_threads) as pool, self._verbosity():
            search = self._search(pool)
            stream = Stream(matrices, past.centers, self.compares_directions, search.pool)
            fit = with_stream(past, stream, search, named)
        vars(self).pop("labels_", None)
        self._keep(fit.by_size(stream) if named else fit, stream.single, len(past.centers))
        return self

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def sweep(self, X: np.ndarray, ks: range) -> Iterator[tuple[Any, ...]]:
        """Labels for each k, each fit starting from the last with one cluster split."""
        if self.trim:
            from partita.engines.choose_k import refits
            from partita.engines.recipe import Recipe

            yield from refits(Recipe.of(self).having(size_min=None, size_max=None), X, ks)
            return
        with BlockPool(self.n_threads) as pool:
            yield from self._search(pool).trials(X, ks)

    def _verbosity(self) -> AbstractContextManager[None]:
        return events.printed() if self.verbose else nullcontext()

    def _search(self, pool: BlockPool) -> CenterSearch:
        """Checks every parameter that does not depend on the data."""
        choice("metric", self.metric, METRICS)
        choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        real("tol", self.tol or 0, 0)
        if real("trim", self.trim, 0, 0.5):
            self._refuse_limits("trim")
        named = isinstance(self.init, str)
        return CenterSearch(
            pool,
            seed_of(self.random_state),
            whole("max_iter", self.max_iter, 1),
            self._n_init,
            named and choice("init", self.init, ("k-means++", "random")) == "k-means++",
            flag("relocate", self.relocate),
            self.compares_directions,
        )

    @property
    def _n_init(self) -> int:
        if self.n_init != "auto":
            return whole("n_init", self.n_init, 1, 100_000)
        return 10 if callable(self.init) or np.array_equal(self.init, "random") else 1

    def _asked(self) -> int | str:
        return DEFAULT_CLUSTERS if self.n_clusters is None else self.n_clusters

    def _limits(self, n: int) -> Limits | None:
        if self.size_min is None and self.size_max is None:
            return None
        low = 1 if self.size_min is None else max(whole("size_min", self.size_min, 0), 1)
        return Limits(
            low, max(n, low) if self.size_max is None else whole("size_max", self.size_max, 1)
        )

    def _refuse_limits(self, what: str) -> None:
        if self._limits(1) is not None:
            raise InputError(f"size_min and size_max cannot be used with {what}")

    def _fit_blocks(self, blocks: Blocks, X: Any, search: CenterSearch) -> tuple[Solution, int]:
        limits = self._limits(blocks.extent.n)
        if isinstance(self.init, str):
            k = self._k_for(blocks, search, limits)
            if limits is None:
                return fit_by_search(blocks, k, search, self.tol, self.trim), k
            assert isinstance(blocks, Local)
            return fit_within(blocks, k, limits, search, self.tol), k

        def fit(start: np.ndarray) -> Solution:
            if limits is None:
                assignment = assignment_for(blocks, len(start), self.trim)
                return fit_from(blocks, assignment, start, search.max_iter, self.tol)
            assert isinstance(blocks, Local)
            return fit_within(blocks, len(start), limits, search, self.tol, start)

        if callable(self.init):
            k, state = (
                self._k_for(blocks, search, limits),
                np.random.RandomState(search.seed % 2**32),
            )
            starts = (self._start(self.init(X, k, state), k, blocks) for _ in range(search.n_init))
        else:
            self.k_choice_ = None
            starts = (self._start(self.init, self.n_clusters, blocks) for _ in range(1))
        best = min(map(fit, starts), key=lambda fit: fit.error)
        return best, len(best.centers)

    def _k_for(self, blocks: Blocks, search: CenterSearch, limits: Limits | None) -> int:
        n, asked = blocks.extent.n, self._asked()
        if not (isinstance(asked, str) and asked == "auto"):
            self.k_choice_ = None
            return self._checked_k(asked, n)
        size = max(CHOICE_ROWS, 160 * whole("max_clusters", self.max_clusters, 2))
        if isinstance(blocks, InMemory) and isinstance(blocks.rows, SparseRows):
            rows = embedded(Coreset(blocks, search.seed, search.pool), self.max_clusters)
        elif isinstance(blocks, InMemory) and n <= size:
            rows = blocks.rows
        else:
            rows = Coreset(blocks, search.seed, search.pool).draw(size).rows()
        k = self._resolve_k(rows.X, rows.weights)
        return k if limits is None else max(min(k, n // limits.low), -(-n // limits.high))

    def _start(self, given: Any, k: int | str | None, blocks: Blocks) -> np.ndarray:
        given = given.toarray() if is_sparse(given) else given
        dtype = np.dtype(np.float32 if blocks.single else np.float64)
        start = storable(numbers("init", given, (None, blocks.d)), dtype, "init")
        if k not in (None, "auto", len(start)):
            raise InputError(f"init has {len(start)} centres, but n_clusters is {k}")
        self._checked_k(len(start), blocks.extent.n)
        return as_rows(start, self.compares_directions).X

    def _past(self) -> Solution:
        squared = getattr(self, "inertia_", 0) * (2 if self.compares_directions else 1)
        reach = getattr(self, "squared_reach_", np.inf)
        return Solution(self._centers(), self._weights(), squared, 0, reach)

    def _keep(self, fit: Solution, single: bool, asked: int) -> None:
        cause = "there are too few distinct rows, or too few iterations"
        warn_if_fewer(int(np.count_nonzero(fit.masses)), asked, cause)
        centers = fit.centers.astype(np.float32 if single else np.float64, copy=False)
        inertia = fit.error / (2 if self.compares_directions else 1)
        self._hold(centers, fit.masses, fit.reach, inertia, fit.steps)
        if self.verbose:
            print(f"finished after {fit.steps} iterations, with inertia {inertia:.10g}")
