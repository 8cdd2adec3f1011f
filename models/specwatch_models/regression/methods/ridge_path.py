"""Kernel ridge regression for many penalties at once, from one eigendecomposition.

The model is a Gaussian process with a free mean, which is also the least-squares SVM. Its marginal likelihood and
its leave-one-out predictions have closed forms (Rasmussen and Williams, 2006, chapter 5), so nothing is refitted.
"""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats

# For kernels scaled to a variance of about 1. Clean spectra with a large baseline need the smallest.
PENALTIES = 10.0 ** np.arange(-7.0, 1.1, 0.5)
_NO_EIGENVALUE = 1e-11


@dataclass(frozen=True, eq=False)
class RidgePaths:
    evidence: Floats  # (models, penalties) log marginal likelihood, less a constant
    loo_log_density: Floats  # (models, penalties) summed over the targets, each left out, less a constant
    duals: Floats  # (models, penalties, samples)
    left_out: Floats  # (models, penalties, samples) target less its leave-one-out prediction


def paths_of_kernels(kernels: Floats, targets: Floats) -> RidgePaths:
    """From (models, samples, samples) kernel matrices."""
    means = kernels.mean(axis=2, keepdims=True)
    centred = kernels - means - means.mT + means.mean(axis=1, keepdims=True)
    # This moves the constant vector to the eigenvalue -1, where rounding cannot mix it with the others.
    eigenvalues, vectors = np.linalg.eigh(centred - 1 / len(targets))
    return _paths(eigenvalues, vectors, targets)


def paths_of_features(features: Floats, targets: Floats) -> RidgePaths:
    """From one model's (samples, features), centred: quicker where there are more samples than features."""
    eigenvalues, axes = np.linalg.eigh(features.T @ features)
    kept = eigenvalues > _NO_EIGENVALUE * len(targets)
    vectors = features @ (axes[:, kept] / np.sqrt(eigenvalues[kept]))
    return _paths(eigenvalues[None, kept], vectors[None], targets)


def ridge_weights(features: Floats, targets: Floats, shares: Floats) -> Floats:
    """The regression vector of centred features, averaged over the penalties with these shares.

    The duals of `paths_of_features` cannot give it: a small penalty magnifies their rounding errors.
    """
    eigenvalues, axes = np.linalg.eigh(features.T @ features)
    inverses = shares @ (1 / (np.maximum(eigenvalues, 0) + PENALTIES[:, None]))
    weights: Floats = axes @ (inverses * ((targets - targets.mean()) @ features @ axes))
    return weights


def _paths(eigenvalues: Floats, vectors: Floats, targets: Floats) -> RidgePaths:
    samples, penalties = len(targets), PENALTIES[:, None]
    spanned = eigenvalues > _NO_EIGENVALUE
    eigenvalues, rows = (eigenvalues * spanned)[:, None], (vectors * spanned[:, None]).mT
    centred = targets - targets.mean()
    # The share of each eigenvector that the fit follows.
    shrinkage = eigenvalues / (eigenvalues + penalties)
    duals = (centred - (shrinkage * (rows @ centred)[:, None]) @ rows) / penalties
    precisions = np.maximum(1 - 1 / samples - shrinkage @ np.square(rows), 1e-15) / penalties
    variance = np.maximum(duals @ centred / (samples - 1), 1e-300)
    log_determinant = np.log1p(eigenvalues / penalties).sum(axis=2) + (samples - 1) * np.log(PENALTIES)
    left_out = duals / precisions
    weighted_mse = np.maximum((left_out * duals).mean(axis=2), 1e-300)
    log_variances = np.log(variance[..., None] / precisions).sum(axis=2)
    return RidgePaths(
        evidence=-0.5 * ((samples - 1) * np.log(variance) + log_determinant),
        loo_log_density=-0.5 * (log_variances + samples * weighted_mse / variance),
        duals=duals,
        left_out=left_out,
    )
