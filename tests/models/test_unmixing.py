import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from specwatch_models.detection.unmixing import nonnegative_fit, unmix


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(2, 40), st.booleans())
def test_the_fit_is_as_good_as_scipys(seed, classes, scores, from_all):
    random = np.random.default_rng(seed)
    means, rows = random.normal(3, 1, (classes, scores)), random.normal(3, 1, (12, scores))
    allowed = np.r_[True, random.random(classes - 1) < 0.8]
    start = None if from_all else nonnegative_fit(means @ means.T, rows @ means.T, allowed & (np.arange(classes) < 3))
    amounts = nonnegative_fit(means @ means.T, rows @ means.T, allowed, start)
    assert amounts.min() >= 0
    assert not amounts[:, ~allowed].any()
    best = [nnls(means[allowed].T, row)[1] for row in rows]
    assert np.linalg.norm(rows - amounts @ means, axis=1) == pytest.approx(best, abs=1e-3)


def test_a_banned_part_shows_and_a_blend_of_permitted_classes_does_not():
    means = 40 * np.eye(4)
    blends = unmix(np.array([[0.5, 0.3, 0, 0.2], [0.4, 0.6, 0, 0]]) @ means, np.ones(2), means, np.arange(4) >= 2)
    assert blends.signal_share == pytest.approx([0.2, 0], abs=1e-6)
    assert (blends.matrix.tolist(), blends.material[0]) == ([0, 1], 3)
    assert blends.significance[0] > 8
    assert blends.significance[1] < 0.01
