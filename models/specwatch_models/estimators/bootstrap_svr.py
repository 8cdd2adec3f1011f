"""The bitumen paper's regression: resample, add noise, normalise, and fit an RBF ε-SVR."""

from numbers import Integral, Real
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.svm import SVR
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.regression import Curve, Regression, Term
from specwatch_models.preprocessing.scaling import Scale
from specwatch_models.recipes.recipe import Noise

# Resampling should multiply a library, not thin it out.
_MIN_DRAWS_PER_SAMPLE = 3


class BootstrapSVR(RegressorMixin, BaseEstimator):
    """Bootstrap-SVM (Ma, Zhao and Xiong, 2016). It resamples inside `fit`, so cross-validating it does not leak.

    C, epsilon: as in scikit-learn's `SVR`, in the target's unit.
    gamma: of the kernel, on features normalised to 0-1. "scale" is the reciprocal of their total variance, and
        "auto" that of their number, which is libsvm's default.
    n_resamples: how many samples to draw, with replacement; at least three times as many as there are.
        None draws none and adds no noise, which gives the paper's plain SVR.
    noise: where Gaussian noise goes: "inputs", "outputs", "both" or "none".
    sigma_x, sigma_y: its standard deviations, in the units of X and y.
    max_iter: a limit to the solver's iterations, or -1 for none.
    """

    def __init__(
        self,
        C: float = 1.0,
        epsilon: float = 0.1,
        gamma: float | Literal["scale", "auto"] = "scale",
        *,
        n_resamples: int | None = 200,
        noise: Noise = "both",
        sigma_x: float = 0.001,
        sigma_y: float = 0.1,
        max_iter: int = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.n_resamples = n_resamples
        self.noise = noise
        self.sigma_x = sigma_x
        self.sigma_y = sigma_y
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        spectra, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        scale, features, targets = self.expand(spectra, targets.astype(np.float64))
        centre = features.mean(axis=0)
        features -= centre
        if self.gamma == "scale":
            self.gamma_ = 1 / float(features.var(axis=0).sum() or 1)
        elif self.gamma == "auto":
            self.gamma_ = 1 / features.shape[1]
        else:
            self.gamma_ = check_scalar(self.gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        # libsvm's tolerance is in the target's unit, and a density in g/mL varies by hardly more than its default.
        tolerance = 1e-3 * float(targets.std() or 1)
        svr = SVR(C=self.C, epsilon=self.epsilon, gamma=self.gamma_, tol=tolerance, max_iter=self.max_iter)
        svr.fit(features, targets)
        self.n_iter_ = max(svr.n_iter_, 1)
        curve = Curve(kernel="rbf", gamma=self.gamma_, start=0, stop=centre.size, coefficients=svr.dual_coef_[0])
        vectors = features[svr.support_].astype(np.float32)
        term = Term(steps=(scale,), centre=centre, weights=np.zeros(centre.size), vectors=vectors, curves=(curve,))
        self.regression_ = Regression(terms=(term,), intercept=float(svr.intercept_[0]))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.regression_.predict(validate_data(self, X, reset=False, dtype=np.float64))

    def expand(self, spectra: Floats, targets: Floats) -> tuple[Scale, Floats, Floats]:
        """Give the normalisation, and the features and targets that the SVR is fitted to."""
        if self.noise not in get_args(Noise):
            raise ValueError(f"noise must be one of {', '.join(get_args(Noise))}, but is {self.noise!r}")
        check_scalar(self.sigma_x, "sigma_x", Real, min_val=0)
        check_scalar(self.sigma_y, "sigma_y", Real, min_val=0)
        if self.n_resamples is not None:
            check_scalar(self.n_resamples, "n_resamples", Integral, min_val=1)
            random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
            rows = random.integers(len(targets), size=max(self.n_resamples, _MIN_DRAWS_PER_SAMPLE * len(targets)))
            spectra, targets = spectra[rows], targets[rows]
            if self.noise in ("outputs", "both"):
                targets = targets + random.normal(0, self.sigma_y, targets.shape)
            if self.noise in ("inputs", "both"):
                spectra = spectra + random.normal(0, self.sigma_x, spectra.shape)
        scale = Scale(by="range").fit(np.arange(float(spectra.shape[1])), spectra)
        return scale, scale.apply(spectra), targets
