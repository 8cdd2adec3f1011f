"""The wine paper's classifier: an SVM that learns each batch together with its support vectors so far."""

from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.estimators.libsvm_pairs import fit_libsvm_pair, machine_of
from specwatch_models.estimators.warm_start import PairSolution, warm_start_pair
from specwatch_models.predictors.rbf_kernel import exponent_factors
from specwatch_models.predictors.votes import Machine, class_pairs

_BLOCK = 256


class IncrementalSVC(ClassifierMixin, BaseEstimator):
    """One-against-one SVMs (Liu, Pan and Zhang, 2018). `fit` gives the same classifier as scikit-learn's `SVC`.

    A batch may bring new classes. Support vectors say nothing of a class's other sides, so a random `reserve` of each
    class is kept too. The kernel and gamma stay as they were at the first batch.
    """

    _learned: NDArray[Any]  # the classes that have had spectra
    _centre: Floats
    # One entry for each kept row, class after class. The lowest random keys of a class are its reserve.
    _rows: Floats
    _codes: Integers
    _random_keys: Floats
    # (rows, classes), for the pair of a row's own class and each other; positive is on the earlier class's side.
    _coefficients: Floats
    _sums: Floats
    _intercepts: Floats  # (classes, classes)

    def __init__(
        self,
        kernel: Literal["linear", "rbf"] = "rbf",
        C: float = 1.0,
        gamma: float | Literal["scale"] = "scale",
        *,
        reserve: int = 200,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.reserve = reserve

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._learn(X, y, None, first=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn one more batch. `classes` is not needed, and only adds to `classes_`."""
        return self._learn(X, y, classes, first=not hasattr(self, "classes_"))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        features = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        if self.machine_ is None:
            return self._learned.repeat(len(features))
        return self._learned[self.machine_.predict(features)]

    def _learn(self, X: ArrayLike, y: ArrayLike, declared: ArrayLike | None, *, first: bool) -> Self:
        self._check_parameters()
        features, labels = validate_data(self, X, y, reset=first, dtype=np.float64)
        check_classification_targets(labels)
        known = [] if first else [self.classes_]
        self.classes_: NDArray[Any] = unique_labels(labels, *known, *([] if declared is None else [declared]))
        if first:
            self._start(features, labels)
        self._add_classes(np.union1d(self._learned, labels))
        self._add_rows(features - self._centre, self._learned.searchsorted(np.asarray(labels)))

        afresh = [pair for pair in zip(*class_pairs(len(self._learned)), strict=True) if not self._warm_start(*pair)]
        for pair in afresh:
            self._solve(*pair)
        self._solved_at = self.C
        if len(self._learned) > 1:
            self._forget()
        if afresh:
            stale = np.isin(self._codes, afresh)
            self._sums[stale] = self._sum_kernels(self._rows[stale], self._codes[stale])
        self.machine_ = self._machine() if len(self._learned) > 1 else None
        return self

    def _check_parameters(self) -> None:
        if self.kernel not in ("linear", "rbf"):
            raise ValueError(f"kernel must be 'linear' or 'rbf', not {self.kernel!r}")
        for name, value in (("C", self.C), ("gamma", 1 if self.gamma == "scale" else self.gamma)):
            if not isinstance(value, Real) or not 0 < float(value) < np.inf:
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        if not isinstance(self.reserve, Integral) or self.reserve < 1:
            raise ValueError(f"reserve must be a positive whole number, not {self.reserve!r}")

    def _start(self, features: Floats, labels: NDArray[Any]) -> None:
        gamma = 1 / (features.shape[1] * (features.var() or 1)) if self.gamma == "scale" else self.gamma
        self._kernel, self._gamma, self._solved_at = self.kernel, float(gamma), self.C
        self._centre = features.mean(axis=0).astype(np.float32)
        self._random = np.random.default_rng(0)
        self._learned = labels[:0]
        self._rows, self._codes, self._random_keys = features[:0], np.zeros(0, np.intp), np.zeros(0)
        self._coefficients, self._sums = np.zeros((0, 0)), np.zeros((0, 0))
        self._intercepts = np.zeros((0, 0))

    def _add_classes(self, classes: NDArray[Any]) -> None:
        places = np.searchsorted(classes, self._learned)
        spread = np.eye(len(classes))[places]
        self._learned, self._codes = classes, places[self._codes]
        self._coefficients, self._sums = self._coefficients @ spread, self._sums @ spread
        self._intercepts = spread.T @ self._intercepts @ spread

    def _add_rows(self, rows: Floats, codes: Integers) -> None:
        sums = self._sum_kernels(rows, codes)
        self._rows, self._codes = np.vstack([self._rows, rows]), np.r_[self._codes, codes]
        self._random_keys = np.r_[self._random_keys, self._random.random(len(rows))]
        self._coefficients = np.vstack([self._coefficients, np.zeros_like(sums)])
        self._sums = np.vstack([self._sums, sums])
        self._keep(np.argsort(self._codes, kind="stable"))

    def _keep(self, kept: Integers) -> None:
        self._rows, self._codes, self._random_keys = self._rows[kept], self._codes[kept], self._random_keys[kept]
        self._coefficients, self._sums = self._coefficients[kept], self._sums[kept]

    def _forget(self) -> None:
        kept = np.count_nonzero(self._coefficients, axis=1) > 0
        for code in range(len(self._learned)):
            own = np.flatnonzero(self._codes == code)
            kept[own[np.argsort(self._random_keys[own])[: self.reserve]]] = True
        self._keep(np.flatnonzero(kept))

    def _pair(self, first: int, second: int) -> tuple[Integers, Integers, Floats]:
        """The pair's rows, each one's other class, and its side."""
        rows = np.flatnonzero((self._codes == first) | (self._codes == second))
        is_first = self._codes[rows] == first
        return rows, np.where(is_first, second, first), np.where(is_first, 1.0, -1.0)

    def _warm_start(self, first: int, second: int) -> bool:
        rows, others, sides = self._pair(first, second)
        start = PairSolution(
            self._coefficients[rows, others], self._sums[rows, others], self._intercepts[first, second]
        )
        if self._solved_at != self.C or not start.coefficients.any():
            return False
        left, right = self._factors(self._rows[rows])
        solution = warm_start_pair(lambda chosen: self._kernels(left[chosen], right), sides, self.C, start)
        if solution is not None:
            self._coefficients[rows, others], self._sums[rows, others] = solution.coefficients, solution.sums
            self._intercepts[first, second] = solution.intercept
        return solution is not None

    def _solve(self, first: int, second: int) -> None:
        rows, others, sides = self._pair(first, second)
        solution = fit_libsvm_pair(SVC(kernel=self._kernel, C=self.C, gamma=self._gamma), self._rows[rows], sides)
        self._coefficients[rows, others], self._intercepts[first, second] = solution.coefficients, solution.intercept

    def _factors(self, rows: Floats) -> tuple[Floats, Floats]:
        """Two forms of the rows, whose product is the linear kernel, or the exponent of the RBF kernel."""
        left, right = (rows, rows) if self._kernel == "linear" else exponent_factors(rows, self._gamma)
        return left, right.T

    def _kernels(self, left: Floats, right: Floats) -> Floats:
        products = left @ right
        return products if self._kernel == "linear" else np.exp(products, out=products)

    def _sum_kernels(self, rows: Floats, codes: Integers) -> Floats:
        """(rows, classes) decisions between each row's own class and each other, less the intercept."""
        sums, left = np.zeros((len(rows), len(self._learned))), self._factors(rows)[0]
        supports = self._coefficients.any(axis=1)
        for code in np.unique(self._codes[supports]):
            members = supports & (self._codes == code)
            right, coefficients = self._factors(self._rows[members])[1], self._coefficients[members]
            for start in range(0, len(rows), _BLOCK):
                block = slice(start, start + _BLOCK)
                against = self._kernels(left[block], right) @ coefficients
                sums[block] += against * (codes[block] == code)[:, None]
                sums[block, code] += against[np.arange(len(against)), codes[block]]
        return sums

    def _machine(self) -> Machine:
        classes, supports = len(self._learned), self._coefficients.any(axis=1)
        rows, codes, coefficients = self._rows[supports], self._codes[supports], self._coefficients[supports]
        self.support_vectors_ = rows + self._centre
        self.n_support_ = np.bincount(codes, minlength=classes)
        against_others = coefficients[np.arange(classes) != codes[:, None]].reshape(len(rows), classes - 1).T.copy()
        intercepts, gamma = self._intercepts[class_pairs(classes)], self._gamma if self._kernel == "rbf" else None
        return machine_of(self._centre, rows, self.n_support_, against_others, intercepts, gamma)
