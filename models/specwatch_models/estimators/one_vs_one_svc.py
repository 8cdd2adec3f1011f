"""The feed paper's classifier: an SVM for each pair of classes, and a vote."""

from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.estimators.libsvm_pairs import fit_libsvm_pairs
from specwatch_models.estimators.linear_pairs import NoConvergenceError, PairSolution, fit_linear_pairs
from specwatch_models.estimators.rbf_pairs import fit_rbf_pairs, suits_rbf_pairs
from specwatch_models.predictors.votes import Machine, count_votes
from specwatch_models.preprocessing.step import PreprocessingError

# With fewer spectra in an average class, libsvm is quicker than a Python loop over the pairs.
_LARGE_CLASS = 200
# Past this product of C and variance, libsvm is no way out: it would run for hours.
_MAX_FALLBACK_SCALE = 1e5


class OneVsOneSVC(ClassifierMixin, BaseEstimator):
    """The same classifier as scikit-learn's `SVC`, fitted and applied by matrix products.

    `warm_start` begins a linear fit at the last one's solution, which is quick for a rising C on the same data.
    `n_jobs` is the number of threads for a fit to a large library.
    `max_iter` limits the steps for each pair where libsvm fits it, as in `SVC`.

    Fitted, it has `classes_`, `support_` (the rows of the support vectors) and `machine_` (plain arrays).
    """

    classes_: NDArray[Any]
    support_: Integers
    machine_: Machine

    def __init__(
        self,
        kernel: Literal["linear", "rbf"] = "linear",
        C: float = 1.0,
        gamma: float | Literal["scale", "auto"] = "scale",
        *,
        warm_start: bool = False,
        n_jobs: int | None = None,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.kernel not in ("linear", "rbf"):
            raise ValueError(f"kernel must be 'linear' or 'rbf', not {self.kernel!r}")
        if not (isinstance(self.C, Real) and 0 < self.C < np.inf):
            raise ValueError(f"C must be a positive number, not {self.C!r}")
        features, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if self.classes_.size < 2:
            raise ValueError("at least 2 classes are needed, but y has 1 class")
        self.n_iter_ = 1
        self.machine_, self.support_ = self._fit_pairs(features, codes)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        features = self._checked(X)
        labels: NDArray[Any] = self.classes_[self.machine_.predict(features)]
        return labels

    def decision_function(self, X: ArrayLike) -> Floats:
        """Two classes: (spectra,), positive for `classes_[1]`. More: (spectra, classes) votes.

        Equal votes are told apart by a fraction, in favour of the class that `predict` gives.
        """
        features = self._checked(X)
        decisions, classes = self.machine_.decisions(features), self.classes_.size
        if classes == 2:
            return -decisions.ravel().astype(np.float64)
        votes: Floats = count_votes(decisions, classes).T - np.arange(classes) / (3 * classes)
        return votes

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features: Floats = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return features

    def _fit_pairs(self, features: Floats, codes: Integers) -> tuple[Machine, Integers]:
        penalty = float(self.C)
        threads = effective_n_jobs(self.n_jobs)
        if self.kernel == "rbf":
            if suits_rbf_pairs(features, self.classes_.size, penalty):
                return fit_rbf_pairs(features, codes, penalty, self._gamma(features), threads)
            return fit_libsvm_pairs(features, codes, penalty, self._gamma(features), self.max_iter)
        if len(features) >= _LARGE_CLASS * self.classes_.size:
            starts: list[PairSolution] | None = getattr(self, "_solutions", None) if self.warm_start else None
            try:
                machine, support, solutions = fit_linear_pairs(features, codes, penalty, threads, starts)
            except NoConvergenceError as error:
                if penalty * features.var(axis=0).sum() > _MAX_FALLBACK_SCALE:
                    raise PreprocessingError(
                        f"no SVM with C = {penalty:g} can be fitted to values this large: scale them, or lower C"
                    ) from error
            else:
                self._solutions = solutions if self.warm_start else None
                return machine, support
        return fit_libsvm_pairs(features, codes, penalty, None, self.max_iter)

    def _gamma(self, features: Floats) -> float:
        if self.gamma in ("scale", "auto"):
            variance = float(features.var(dtype=np.float64)) if self.gamma == "scale" else 1.0
            return 1 / (int(features.shape[1]) * (variance or 1))
        if not (isinstance(self.gamma, Real) and 0 < self.gamma < np.inf):
            raise ValueError(f"gamma must be 'scale', 'auto' or a positive number, not {self.gamma!r}")
        return float(self.gamma)
