import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from specwatch_models.diagnostics.counting import chance_of_at_least, chance_of_hits, wilson_interval


@given(st.integers(0, 300), st.floats(0.01, 100), st.floats(0.01, 5))
def test_the_tail_agrees_with_scipy(count, mean, dispersion):
    expected = stats.nbinom.sf(count - 1, 1 / dispersion, 1 / (1 + dispersion * mean))
    assert chance_of_at_least(count, mean, dispersion) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("count", "total"), [(0, 234), (7, 234), (5, 5)])
def test_the_interval_agrees_with_scipy(count, total):
    assert wilson_interval(count, total) == pytest.approx(stats.binomtest(count, total).proportion_ci(method="wilson"))


@pytest.mark.parametrize("expected", [[0.3, 0.1], [10], [300, 40]])
@pytest.mark.parametrize("dispersion", [0.25, 3])
def test_clustered_false_hits_alarm_at_the_rate_that_is_set(expected, dispersion):
    random, expected = np.random.default_rng(1), np.array(expected, float)
    alarms = 0
    for _ in range(500):
        counts = random.poisson(expected * random.gamma(1 / dispersion, dispersion, expected.size))
        commonness = np.concatenate([random.uniform(0, top, n) for top, n in zip(expected, counts, strict=True)])
        alarms += chance_of_hits(commonness, expected, np.full(expected.size, dispersion)) <= 0.05
    assert 11 <= alarms <= 41  # 25, give or take three deviations


def test_more_and_stronger_hits_are_less_likely():
    def chance(*commonness):
        return chance_of_hits(np.array(commonness), np.array([2.0]), np.array([0.5]))

    assert 1 == chance() > chance(1) > chance(0.05) > chance(0.05, 0.05) > chance(*[0.001] * 500)
