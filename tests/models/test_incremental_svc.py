import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from specwatch_models import IncrementalSVC
from specwatch_models.estimators.warm_start import PairSolution, warm_start_pair
from specwatch_models.preprocessing.pipeline import apply_steps, fit_steps
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.wine import simulate_wines


@pytest.fixture(scope="module")
def wines():
    library = simulate_wines(10_400)
    steps = fit_steps(load_recipe("wine-uvvis").steps, library.grid.x, library.y[:300])[0]
    return apply_steps(steps, library.y), library.labels


@parametrize_with_checks([IncrementalSVC()])
def test_it_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_with_nothing_forgotten_it_is_the_same_svm_as_retraining(wines, kernel):
    scores, labels = wines
    ours = IncrementalSVC(kernel, C=10, gamma=0.5, reserve=1000)
    for start in range(0, 900, 100):
        ours.partial_fit(scores[start : start + 100], labels[start : start + 100])
    theirs = SVC(kernel=kernel, C=10, gamma=0.5, decision_function_shape="ovo").fit(scores[:900], labels[:900])
    gaps = np.abs(ours.machine_.decisions(scores[-500:]).T - theirs.decision_function(scores[-500:]))
    assert np.quantile(gaps, 0.9) < 0.01
    assert np.mean(ours.predict(scores[-2000:]) == theirs.predict(scores[-2000:])) > 0.998


def test_over_ten_batches_it_stays_within_half_a_point_of_retraining(wines):
    scores, labels = wines
    ours, test = IncrementalSVC(C=100, gamma=0.03).fit(scores[:300], labels[:300]), (scores[5400:], labels[5400:])
    for end in range(810, 5401, 510):
        ours.partial_fit(scores[end - 510 : end], labels[end - 510 : end])
        if end in (810, 2850, 5400):
            assert ours.score(*test) >= SVC(C=100, gamma=0.03).fit(scores[:end], labels[:end]).score(*test) - 0.005
    assert len(ours.support_vectors_) < 1000


def test_classes_may_arrive_one_at_a_time_in_any_order(wines):
    scores, labels = wines
    ours = IncrementalSVC(C=100, gamma=0.03)
    for name in np.random.default_rng(0).permutation(np.unique(labels)):
        own = np.flatnonzero(labels[:3600] == name)
        assert name in ours.partial_fit(scores[own], labels[own]).predict(scores[own])
    theirs = SVC(C=100, gamma=0.03).fit(scores[:3600], labels[:3600])
    assert ours.score(scores[5400:], labels[5400:]) > theirs.score(scores[5400:], labels[5400:]) - 0.01


def test_a_change_of_c_takes_effect_at_the_next_batch(wines):
    scores, labels = wines
    ours = IncrementalSVC(C=1000, gamma=0.5, reserve=1000).fit(scores[:300], labels[:300])
    ours.set_params(C=1).partial_fit(scores[300:400], labels[300:400])
    theirs = SVC(C=1, gamma=0.5).fit(scores[:400], labels[:400])
    assert np.mean(ours.predict(scores[-1000:]) == theirs.predict(scores[-1000:])) > 0.998


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([0.01, 1, 100]), st.booleans(), st.booleans())
def test_a_warm_started_pair_meets_the_conditions_of_the_optimum(seed, C, linear, with_copies):
    random = np.random.default_rng(seed)
    sides = np.tile([1.0, -1.0], 32)
    rows = random.normal(size=(64, 2)) + sides[:, None] / 2
    if with_copies:
        rows[60:] = rows[1:5]
    kernel = rows @ rows.T if linear else np.exp(-np.square(rows[:, None] - rows).sum(axis=2))
    earlier, coefficients = SVC(kernel="precomputed", C=C).fit(kernel[:61, :61], sides[:61]), np.zeros(64)
    coefficients[earlier.support_] = earlier.dual_coef_[0]

    found = warm_start_pair(
        kernel.__getitem__, sides, C, PairSolution(coefficients, kernel @ coefficients, earlier.intercept_[0])
    )
    weights, margins = sides * found.coefficients, sides * (kernel @ found.coefficients + found.intercept)
    assert found.coefficients.sum() == pytest.approx(0, abs=1e-6)
    assert -1e-9 <= weights.min() <= weights.max() <= C + 1e-9
    assert margins[weights < C].min(initial=1) > 0.997
    assert margins[weights > 0].max() < 1.003
