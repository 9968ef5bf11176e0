"""What the estimators share: scikit-learn's conventions, without depending on it."""

import inspect
from typing import Any, ClassVar, Literal, Self

import numpy as np

from partita import frames
from partita.algorithms.base.sklearn import SklearnFace, not_fitted
from partita.checks import MAX_CLUSTERS, whole
from partita.contract import KChoice
from partita.errors import InputError, unknown
from partita.kernels import as_matrix

_SHARED = """max_clusters : int
    The largest k that "auto" tries.
k_criterion : str, function or None
    The criterion by which "auto" chooses. None is the method's own, if it has one.
random_state : int, generator or None
    The seed.
n_threads : int or None
    None uses every CPU available, or ``OMP_NUM_THREADS``. It changes only the time."""


class Estimator(SklearnFace):
    """An optional base for algorithms. The constructor only stores its arguments."""

    takes: ClassVar[Literal["matrix", "table"]] = "matrix"
    labels_: np.ndarray
    k_choice_: KChoice | None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__doc__ = cls.__doc__ and inspect.cleandoc(cls.__doc__).replace("{shared}", _SHARED)

    def fit(self, X: Any, y: object = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, X: Any, y: object = None, **fit_params: Any) -> np.ndarray:
        return self.fit(X, **fit_params).labels_

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        known = self._defaults()
        for name, value in params.items():
            if name not in known:
                raise unknown(f"{type(self).__name__} parameter", name, known)
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _check_fitted(self) -> None:
        if not any(name.endswith("_") and name != "k_choice_" for name in vars(self)):
            raise not_fitted(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _resolve_k(self, data: Any, weights: np.ndarray | None = None) -> int:
        """``n_clusters``, checked against the rows, or chosen for them if it is ``"auto"``."""
        settings: Any = self
        asked = settings.n_clusters
        self.k_choice_ = None
        if isinstance(asked, str) and asked == "auto":
            from partita.engines.choose_k import choose_k
            from partita.engines.recipe import Recipe

            recipe = Recipe.of(self).having(**self.get_params())
            search = settings.max_clusters, settings.k_criterion
            self.k_choice_ = choose_k(recipe, data, *search, weights)
            return self.k_choice_.k
        return self._checked_k(asked, len(data))

    def _distinctness(self, X: np.ndarray, labels: np.ndarray) -> float:
        """The criterion, where a row in no cluster counts as 0, as do rows that are all in one."""
        from partita.metrics import distinctness

        known = labels[labels >= 0]
        if not 2 <= len(np.unique(known)) < len(known):
            return 0.0
        threads = getattr(self, "n_threads", None)
        return distinctness(X, labels, n_threads=threads) * len(known) / len(labels)

    @staticmethod
    def _checked_k(asked: Any, n: int) -> int:
        k = whole("n_clusters, unless it is 'auto',", asked, 1, MAX_CLUSTERS)
        if k > n:
            raise InputError(f"cannot make {k} clusters of {n} rows (n_samples={n})")
        return k


class MatrixEstimator(Estimator):
    """A base for algorithms on numbers. Frames are matched to the fitted columns by name."""

    n_features_in_: int
    feature_names_in_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def score(self, X: Any, y: object = None) -> float:
        """The distinctness of the clusters that ``predict`` gives these rows. Higher is better."""
        return self._distinctness(self._predict_input(X), self.predict(X))

    def _matrix(self, X: Any) -> np.ndarray:
        return as_matrix(X)

    def _fit_input(self, X: Any) -> np.ndarray:
        matrix = self._matrix(X)
        self._name_columns(X, matrix.shape[1])
        return matrix

    def _name_columns(self, X: Any, width: int) -> None:
        self.n_features_in_ = width
        if (names := _column_names(X)) is not None:
            self.feature_names_in_ = np.array(names, object)
        else:
            vars(self).pop("feature_names_in_", None)

    def _predict_input(self, X: Any) -> np.ndarray:
        self._check_fitted()
        matrix = self._matrix(self._matched(X))
        self._check_width(matrix.shape[1])
        return matrix

    def _matched(self, X: Any) -> Any:
        names = _column_names(X)
        if names is None or not hasattr(self, "feature_names_in_"):
            return X
        fitted = list(self.feature_names_in_)
        if absent := sorted(set(fitted) - set(names)):
            raise InputError(f"X lacks the column {absent[0]!r}, which the fit used")
        return X if names == fitted else frames.selected(X, fitted)

    def _check_width(self, width: int) -> None:
        if width != self.n_features_in_:
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )


def _column_names(X: Any) -> list[str] | None:
    names = None if type(X) is np.ndarray else frames.column_names(X)
    return names if names and all(isinstance(name, str) for name in names) else None
