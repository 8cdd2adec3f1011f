import numpy as np
import pytest
from chemotools.scatter import MultiplicativeScatterCorrection as TheirMSC
from chemotools.scatter import StandardNormalVariate as TheirSNV
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import detrend, savgol_filter
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler, minmax_scale, normalize

from specwatch_models.preprocessing.baseline import Baseline, Detrend
from specwatch_models.preprocessing.components import PrincipalComponents
from specwatch_models.preprocessing.pipeline import apply_steps, fit_steps
from specwatch_models.preprocessing.savitzky_golay import SavitzkyGolay
from specwatch_models.preprocessing.scaling import Scale
from specwatch_models.preprocessing.scatter import MultiplicativeScatterCorrection, Normalise, StandardNormalVariate
from specwatch_models.preprocessing.step import PreprocessingError
from specwatch_models.preprocessing.window import Range

X = np.arange(1000.0, 1300, 2)
LIBRARY, NEW = np.random.default_rng(0).normal(size=(2, 20, X.size)).cumsum(axis=2) + np.sin(X / 20) * 30

SECOND_OPINIONS = [
    (Range(low=1100, high=1010), lambda: NEW[:, 5:51]),
    (Detrend(), lambda: detrend(NEW)),
    (StandardNormalVariate(), lambda: TheirSNV().fit_transform(NEW)),
    (MultiplicativeScatterCorrection(), lambda: TheirMSC().fit(LIBRARY).transform(NEW)),
    (Normalise(), lambda: normalize(NEW)),
    (Normalise(by="area"), lambda: normalize(NEW, "l1")),
    (Normalise(by="maximum"), lambda: normalize(NEW, "max")),
    (Normalise(by="range"), lambda: minmax_scale(NEW, axis=1)),
    (Scale(), lambda: StandardScaler().fit(LIBRARY).transform(NEW)),
    (Scale(by="range"), lambda: MinMaxScaler().fit(LIBRARY).transform(NEW)),
    (Scale(by="centre"), lambda: NEW - LIBRARY.mean(axis=0)),
    (PrincipalComponents(components=5), lambda: PCA(5, svd_solver="full").fit(LIBRARY).transform(NEW)),
]
STEPS = [step for step, _ in SECOND_OPINIONS] + [Baseline(), SavitzkyGolay(derivative=1), Scale(by="overall")]


@pytest.mark.parametrize(("step", "expected"), SECOND_OPINIONS, ids=lambda value: getattr(value, "step", ""))
def test_a_step_learns_from_the_library_and_agrees_with_another_implementation(step, expected):
    np.testing.assert_allclose(step.fit(X, LIBRARY).apply(NEW), expected(), atol=1e-7)


@given(st.integers(2, 20), st.integers(2, 4), st.integers(0, 2), st.integers(41, X.size))
def test_savitzky_golay_agrees_with_scipy_up_to_the_ends(half, order, derivative, points):
    step = SavitzkyGolay(window=2 * half + 1, order=order, derivative=derivative)
    y = NEW[:, :points]
    expected = savgol_filter(y, step.window, order, derivative)
    np.testing.assert_allclose(step.fit(X[:points], y).apply(y), expected, atol=1e-6)


def test_the_baseline_runs_under_a_band():
    band = np.exp(-(((X - 1150) / 10) ** 2))
    y = (band + 3 + ((X - 1100) / 200) ** 2)[None]
    corrected = Baseline().fit(X, y).apply(y)[0]
    np.testing.assert_allclose(corrected, band, atol=0.08)
    assert corrected.min() > -0.005


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.step)
def test_a_step_keeps_its_input_and_precision_and_survives_a_flat_spectrum(step):
    y = np.vstack([NEW, np.zeros(X.size)]).astype(np.float32)
    y.flags.writeable = False
    fitted = step.fit(X, LIBRARY)
    result = fitted.apply(y)
    assert result.dtype == np.float32
    assert np.isfinite(result).all()
    np.testing.assert_allclose(fitted.apply(y[3:4])[0], result[3], rtol=1e-3, atol=1e-3)


def test_later_steps_see_the_cropped_axis():
    steps, fitted_result = fit_steps([Range(low=1100, high=1200), Detrend()], X, LIBRARY)
    np.testing.assert_allclose(fitted_result, detrend(LIBRARY[:, 50:101]), atol=1e-9)
    np.testing.assert_array_equal(apply_steps(steps, LIBRARY), fitted_result)


@pytest.mark.parametrize("step", [Range(low=1, high=2), SavitzkyGolay(window=199)])
def test_a_step_that_does_not_fit_the_axis_says_so(step):
    with pytest.raises(PreprocessingError, match="points"):
        step.fit(X, LIBRARY)
