"""Discriminant scores: a spectrum's first derivative, in units of how much a class's own spectra vary."""

from typing import NamedTuple

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.library.library import LibraryError
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.savitzky_golay import SavitzkyGolay
from specwatch_models.preprocessing.step import divide_rows
from specwatch_models.stored import Array, Stored

_WINDOW, _MIN_WINDOW, _MAX_WINDOW = 0.04, 7, 61  # a share of the axis, and its bounds in points
_MAX_DENSE_POINTS = 400
_MAX_COMPONENTS, _SPECTRA_PER_COMPONENT = 48, 4
# However alike a library's spectra of one class are, the next sample differs by this share of what parts the classes.
_DRIFT_VARIANCE = 3e-4


class Slopes(NamedTuple):
    shapes: Floats  # (spectra, features), each of length 1
    strengths: Floats  # (spectra,) their lengths before that


class Derivative(Stored):
    step: SavitzkyGolay
    stride: int

    @classmethod
    def on(cls, x: Floats) -> "Derivative":
        window = min(int(np.clip(_WINDOW * x.size, _MIN_WINDOW, _MAX_WINDOW)) | 1, (x.size - 1) | 1)
        stride = window // 4 if x.size > _MAX_DENSE_POINTS else 1
        return cls(step=SavitzkyGolay(window=window, derivative=1).fit(x, x), stride=stride)

    def of(self, y: Floats) -> Slopes:
        slopes = self.step.apply(y.astype(np.float32, copy=False))[:, :: self.stride]
        strengths = np.sqrt(np.einsum("ij,ij->i", slopes, slopes))
        return Slopes(divide_rows(slopes, strengths), strengths)


class DiscriminantSpace(Stored):
    """Nothing is centred, so the scores of a blend are a sum of its parts' scores."""

    scale: Array  # (features,) less where the spectra are noisy
    loadings: Array  # (features, components)
    whitener: Array  # (components, components); the scores that part the classes best come first
    usual_remainder: float

    def project(self, shapes: Floats) -> tuple[Floats, Floats]:
        """The scores, and the sum of squares that they leave out, as a multiple of the usual one."""
        scaled = shapes * self.scale
        components = scaled @ self.loadings
        remainder = np.einsum("ij,ij->i", scaled, scaled) - np.einsum("ij,ij->i", components, components)
        return components @ self.whitener, np.maximum(remainder, 0) / np.float32(self.usual_remainder)


def class_means(rows: Floats, codes: Integers, weights: Floats, classes: int) -> Floats:
    """(classes, columns); zero for a class without rows."""
    members = (codes == np.arange(classes)[:, None]) * weights.astype(rows.dtype)
    return divide_rows(members @ rows, members.sum(axis=1))


def fit_space(shapes: Floats, codes: Integers, weights: Floats, classes: int) -> DiscriminantSpace:
    count, present = len(shapes), np.unique(codes)
    # Rare classes weigh more, so that the components describe them too.
    emphasis = weights / np.sqrt(np.bincount(codes, weights)[codes])
    emphasis = (emphasis / emphasis.mean()).astype(np.float32)
    means = class_means(shapes, codes, weights, classes)
    variances = emphasis @ np.square(shapes - means[codes]) / count
    scale = 1 / np.sqrt(variances + np.median(variances) + 1e-12)

    wanted = int(np.clip(count // _SPECTRA_PER_COMPONENT, min(present.size + 2, _MAX_COMPONENTS), _MAX_COMPONENTS))
    scaled = shapes * scale
    loadings = principal_axes(scaled * np.sqrt(emphasis)[:, None], wanted)[0].astype(np.float32)
    if not (size := loadings.shape[1]):
        raise LibraryError("the library's spectra are flat, so they show nothing to detect")
    components, centres = scaled @ loadings, ((means * scale) @ loadings).astype(np.float64)
    total = np.einsum("ij,ij->i", scaled, scaled)
    # The components were fitted to these very spectra, so they leave more of a new one.
    remainder = np.median(total - np.einsum("ij,ij->i", components, components)) * (count + size) / max(count - size, 1)

    deviations, freedom = components - centres[codes], max(count - present.size, 1)
    within = (deviations.T * emphasis) @ deviations / freedom
    spread = centres[present] - centres[present].mean(axis=0)
    between = spread.T @ spread / present.size
    ridge = np.trace(within) * (0.1 / freedom + 1e-4 / size) + 1e-8 * float(total.mean())
    whitener = np.linalg.inv(np.linalg.cholesky(within + _DRIFT_VARIANCE * between + ridge * np.eye(size))).T
    # Past the directions between the classes come those in which the spectra vary most.
    order = whitener.T @ between @ whitener + 1e-6 * np.linalg.inv(whitener.T @ whitener) / (np.trace(within) + ridge)
    return DiscriminantSpace(
        scale=scale.astype(np.float32),
        loadings=loadings,
        whitener=(whitener @ np.linalg.eigh(order)[1][:, ::-1]).astype(np.float32),
        # Single precision cannot show a smaller one.
        usual_remainder=max(float(remainder), 1e-5 * float(total.mean()), 1e-30),
    )
