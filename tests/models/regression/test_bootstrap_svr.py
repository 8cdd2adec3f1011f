import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from specwatch_models import BootstrapSVR
from tests.models.regression.mixtures import mixtures

KNOWN, NEW = mixtures(19), mixtures(10, seed=1)


@parametrize_with_checks([BootstrapSVR()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_without_resampling_it_is_libsvm_on_normalised_spectra():
    scaler = MinMaxScaler().fit(KNOWN.y)
    peer = SVR(C=10, epsilon=0.2, gamma="auto", tol=1e-6).fit(scaler.transform(KNOWN.y), KNOWN.targets)
    ours = BootstrapSVR(10, 0.2, "auto", n_resamples=None).fit(KNOWN.y, KNOWN.targets)
    assert ours.predict(NEW.y) == pytest.approx(peer.predict(scaler.transform(NEW.y)), abs=0.01)


@pytest.mark.parametrize(
    ("noise", "sigmas"), [("inputs", (0.001, 0)), ("outputs", (0, 0.1)), ("both", (0.001, 0.1)), ("none", (0, 0))]
)
def test_noise_goes_where_it_is_asked_for(noise, sigmas):
    scale, features, targets = BootstrapSVR(noise=noise).expand(KNOWN.y, KNOWN.targets)
    spectra = features * scale.divisor + scale.offset
    drawn = np.linalg.norm(spectra[:, None] - KNOWN.y, axis=2).argmin(axis=1)
    assert len(targets) == 200
    found = (spectra - KNOWN.y[drawn]).std(), (targets - KNOWN.targets[drawn]).std()
    assert found == pytest.approx(sigmas, rel=0.15, abs=1e-12)


def test_a_seed_repeats_and_another_differs():
    first, again, other = (
        BootstrapSVR(random_state=seed).fit(KNOWN.y, KNOWN.targets).predict(NEW.y) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_tube_that_holds_every_sample_gives_a_constant():
    values = BootstrapSVR(epsilon=100).fit(KNOWN.y, KNOWN.targets).predict(NEW.y)
    assert values == pytest.approx(15, abs=1)


@pytest.mark.parametrize("setting", [{"noise": "some"}, {"sigma_x": -1}, {"n_resamples": 0}, {"gamma": 0}, {"C": -1}])
def test_impossible_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        BootstrapSVR(**setting).fit(KNOWN.y, KNOWN.targets)
