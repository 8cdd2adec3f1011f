"""The feed paper's classifier: an SVM for each pair of classes, and a vote."""

from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.predictors.votes import LinearMachine, Machine, RadialMachine, count_votes


class OneVsOneSVC(ClassifierMixin, BaseEstimator):
    """The same classifier as scikit-learn's `SVC`, fitted and applied by matrix products."""

    def __init__(
        self,
        kernel: Literal["linear", "rbf"] = "linear",
        C: float = 1.0,
        gamma: float | Literal["scale"] = "scale",
        *,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        gamma = 1 / (features.shape[1] * (features.var() or 1)) if self.gamma == "scale" else self.gamma
        svc = SVC(kernel=self.kernel, C=self.C, gamma=gamma).fit(features - centre, codes)
        sign = -1 if len(self.classes_) == 2 else 1
        common = dict(classes=len(self.classes_), centre=centre, intercepts=sign * svc.intercept_)
        self.support_ = svc.support_
        if self.kernel == "linear":
            self.machine_ = LinearMachine(weights=sign * svc.coef_, **common)
        else:
            self.machine_ = RadialMachine(
                gamma=gamma,
                vectors=svc.support_vectors_.astype(np.float32),
                counts=svc.n_support_,
                coefficients=(sign * svc.dual_coef_).astype(np.float32),
                **common,
            )
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        return self.classes_[self.machine_.predict(validate_data(self, X, reset=False, dtype=[np.float64, np.float32]))]
