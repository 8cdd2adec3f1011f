import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from specwatch_models.diagnostics.counting import chance_of_at_least, wilson_interval


@given(st.integers(0, 300), st.floats(0.01, 100), st.floats(0.01, 5))
def test_the_tail_agrees_with_scipy(count, mean, dispersion):
    expected = stats.nbinom.sf(count - 1, 1 / dispersion, 1 / (1 + dispersion * mean))
    assert chance_of_at_least(count, mean, dispersion) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("count", "total"), [(0, 234), (7, 234), (5, 5)])
def test_the_interval_agrees_with_scipy(count, total):
    assert wilson_interval(count, total) == pytest.approx(stats.binomtest(count, total).proportion_ci(method="wilson"))
