import csv

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from specwatch_models.classification.metrics import Predictions, Share


def test_the_feed_papers_matrix_gives_its_figures(shared_data):
    (_, *classes), *rows = csv.reader((shared_data / "paper-2010/confusion.csv").read_text().splitlines())
    paper = Predictions.of_confusion(classes, np.array([row[1:] for row in rows], int), classes[-4:])
    assert (f"{paper.error.value:.0%}", f"{paper.screening_error.value:.2%}") == ("27%", "0.17%")
    assert (paper.false_hits, paper.misses, paper.count()) == (73, 7, 48_456)


def test_any_banned_class_counts_as_the_positive():
    random = np.random.default_rng(0)
    true, given = random.choice(list("abcd"), (2, 200))
    weights = random.uniform(1, 3, 200)
    ours = Predictions.of(true, given, np.arange(200).astype(str), ["c", "d"], weights)
    theirs = precision_recall_fscore_support(true >= "c", given >= "c", average="binary", sample_weight=weights)
    assert (ours.precision.value, ours.recall.value, ours.f1.value) == pytest.approx(theirs[:3])


def errors(wrong, ids):
    return Predictions.of(np.full(len(wrong), "a"), np.where(wrong, "b", "a"), np.asarray(ids).astype(str)).error


@pytest.mark.parametrize("wrong", [0, 7, 100])
def test_independent_spectra_get_the_exact_binomial_interval(wrong):
    share = errors(np.arange(100) < wrong, range(100))
    assert (share.low, share.high) == pytest.approx(tuple(binomtest(wrong, 100).proportion_ci()), abs=0.001)


def test_intervals_hold_where_errors_cluster_by_sample():
    random, ids = np.random.default_rng(0), np.repeat(np.arange(20), 50)
    shares = [errors(random.random(1000) < random.beta(1, 4, 20)[ids], ids) for _ in range(200)]
    assert 0.91 < np.mean([share.low <= 0.2 <= share.high for share in shares]) < 0.995


def test_one_sample_gives_no_interval_and_no_spectrum_no_value():
    assert errors(np.arange(10) < 2, [0] * 10) == Share(0.2)
    clean = Predictions.of(np.array(["a", "a"]), np.array(["a", "a"]), np.array(["1", "2"]), ["bone"])
    assert clean.screening
    assert clean.recall == clean.f1 == Share(None)
