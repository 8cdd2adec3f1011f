from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress, multivariate_normal
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge

from benchmarks.quantities import MAIN, public_set, splits
from specwatch_models.regression.calibration import fit_method
from specwatch_models.regression.intervals import half_width
from specwatch_models.regression.methods import ensemble
from specwatch_models.regression.methods.ridge_path import PENALTIES, paths_of_features, paths_of_kernels
from specwatch_models.regression.metrics import measure_agreement, root_mean_square, suspect_rows
from tests.models.regression.mixtures import mixtures, recipe

SMALL_GRID = "C=[10,100]", "epsilon=0.02", "gamma=0.03", "sigma_x=0.003"
METHODS = "ensemble", "pls", "svr", "bootstrap_svr"


def fit(method, library, *settings):
    return fit_method(method, recipe(*SMALL_GRID, *settings), library.grid.x, library.y, library.targets)


def error(fitted, library):
    return root_mean_square(fitted.regression.predict(library.y) - library.targets)


@given(st.integers(0, 1000), st.integers(5, 12), st.integers(1, 20), st.integers(6, PENALTIES.size - 1))
def test_closed_forms_equal_refitting(seed, samples, points, at):
    random = np.random.default_rng(seed)
    features, targets = random.normal(size=(samples, points)), random.normal(size=samples)
    refitted = Ridge(PENALTIES[at]).fit(features[1:], targets[1:]).predict(features[:1])[0]
    dual = paths_of_kernels((features @ features.T)[None], targets)
    primal = paths_of_features(features - features.mean(axis=0), targets)
    assert dual.left_out[0, at, 0] == pytest.approx(targets[0] - refitted, abs=1e-6)
    assert primal.left_out[0, at] == pytest.approx(dual.left_out[0, at], abs=1e-6)
    assert primal.evidence[0, at] == pytest.approx(dual.evidence[0, at], abs=1e-6)


def test_evidence_is_the_likelihood_of_the_targets_contrasts():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(9, 4)), random.normal(size=9)
    contrasts = np.linalg.svd(np.ones((1, 9)))[2][1:]
    seen, expected = contrasts @ targets, []
    for penalty in PENALTIES[8:]:
        shape = contrasts @ features @ features.T @ contrasts.T + penalty * np.eye(8)
        expected.append(multivariate_normal(cov=shape * (seen @ np.linalg.solve(shape, seen)) / 8).logpdf(seen))
    found = paths_of_kernels((features @ features.T)[None], targets).evidence[0, 8:]
    assert np.diff(found) == pytest.approx(np.diff(expected))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_the_value_in_any_units(method):
    known, new = mixtures(19), mixtures(40, seed=1)
    usual = error(fit(method, known), new)
    assert usual < 0.3

    def rescaled(library):
        return replace(library, y=1e4 * library.y, targets=1e-3 * library.targets + 0.8)

    assert 1e3 * error(fit(method, rescaled(known)), rescaled(new)) == pytest.approx(usual, rel=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("points", [slice(10, 13), slice(0, 8)])
def test_a_few_points_and_constant_ones_are_enough(method, points):
    library = mixtures(9)
    y = library.y[:, points].copy()
    y[:, 0] = 1
    narrow = replace(library, grid=replace(library.grid, x=library.grid.x[points]), y=y)
    assert error(fit(method, narrow), narrow) <= library.targets.std()


def test_pls_is_scikit_learns():
    known, new = mixtures(19), mixtures(5, seed=1)
    peer = PLSRegression(3, scale=False).fit(known.y, known.targets).predict(new.y)
    assert fit("pls", known, "components=3").regression.predict(new.y) == pytest.approx(peer)


def test_tuning_a_bootstrap_does_not_learn_the_held_out_samples():
    library = mixtures(19, noise=0.2)
    senseless = replace(library, targets=np.random.default_rng(5).normal(size=19))
    assert fit("bootstrap_svr", senseless, "gamma=3").tunings[0].errors.min() > 0.8 * senseless.targets.std()


@pytest.mark.parametrize("landmarks", [500, 40])
def test_the_average_follows_a_curve_through_heats_and_landmarks(monkeypatch, landmarks):
    monkeypatch.setattr(ensemble, "_ROUNDS", ((20, 40), (40, 12)))
    monkeypatch.setattr(ensemble, "_LANDMARKS", landmarks)
    known, new = (mixtures(90, seed=seed, reference_error=0) for seed in (0, 1))
    assert error(fit("ensemble", known), new) < 0.03
    known, new = (replace(each, targets=np.square(each.targets - 12)) for each in (known, new))
    assert error(fit("ensemble", known), new) < 0.15 * error(fit("pls", known), new)


def test_the_average_beats_pls_on_real_sets(shared_data):
    ratios = []
    for name, target in MAIN:
        pairs = splits(public_set(name, target, libraries=shared_data / "libraries"), 2)
        errors = [[error(fit(method, known), new) for method in ("ensemble", "pls")] for known, new in pairs]
        ratios.append(np.divide(*np.mean(errors, axis=0)))
    assert np.prod(ratios) ** 0.25 < 0.7


def test_figures_of_agreement():
    reference, predicted = np.array([1.0, 2, 3, 4]), np.array([1.5, 2, 3.5, 5])
    found, line = measure_agreement(predicted, reference), linregress(predicted, reference)
    assert (found.rmsep, found.bias, found.sep) == pytest.approx((0.375**0.5, 0.5, (0.5 / 3) ** 0.5))
    assert (found.slope, found.slope_limit) == pytest.approx((line.slope, 4.303 * line.stderr), rel=1e-3)
    assert (found.r2, found.bias_limit) == pytest.approx((0.7, 3.182 * found.sep / 2), rel=1e-3)
    assert measure_agreement(predicted[:1], reference[:1]).sep is None


@pytest.mark.parametrize("count", [8, 19, 300])
def test_normal_errors_are_covered_and_seldom_suspected(count):
    errors = np.random.default_rng(0).normal(size=(1000, count + 20))
    assert np.mean([np.abs(row[count:]) <= half_width(row[:count]) for row in errors]) == pytest.approx(0.95, abs=0.01)
    assert np.mean([suspect_rows(row[:count]).size > 0 for row in errors]) < 0.08
