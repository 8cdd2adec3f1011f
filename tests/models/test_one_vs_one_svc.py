import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from specwatch_models import OneVsOneSVC
from specwatch_models.estimators.linear_pairs import fit_linear_pairs
from specwatch_models.estimators.rbf_pairs import fit_rbf_pairs
from specwatch_models.predictors.votes import class_pairs, count_votes


def clouds(classes, each, features=40, seed=0, spread=0.35):
    random = np.random.default_rng(seed)
    centres = random.normal(0, spread, (classes, features)) + 5
    codes = np.repeat(np.arange(classes), each)
    train, new = centres[codes] + random.normal(size=(2, codes.size, features))
    return train, codes, new


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_passes_the_estimator_checks(kernel):
    results = check_estimator(OneVsOneSVC(kernel), on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
    assert len(results) > 40


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [2, 30])
@pytest.mark.parametrize("features", [8, 40])
def test_the_votes_equal_those_of_libsvm(kernel, classes, features):
    train, codes, new = clouds(classes, 20, features)
    labels = np.char.add("class ", codes.astype(str))
    ours = OneVsOneSVC(kernel, 0.5, 0.02).fit(train, labels)
    theirs = SVC(kernel=kernel, C=0.5, gamma=0.02, decision_function_shape="ovo").fit(train, labels)
    decisions = theirs.decision_function(new).reshape(len(new), -1) * (-1 if classes == 2 else 1)
    np.testing.assert_allclose(ours.machine_.decisions(new).T, decisions, atol=0.05)
    # Solvers stop within a tolerance, so a spectrum on a boundary may fall either way.
    same = ours.predict(new) == theirs.predict(new)
    assert same[np.abs(decisions).min(axis=1) > 0.005].all()
    assert same.mean() > 0.99


@given(st.integers(0, 10**6), st.sampled_from([0.01, 1, 30]), st.integers(2, 30), st.sampled_from([0.1, 0.5, 3]))
def test_the_newton_solver_reaches_the_optimum_of_libsvm(seed, penalty, features, spread):
    train, codes, _ = clouds(2, [150, 40], features, seed, spread)
    train = train * np.geomspace(0.3, 0.01, features)
    machine = fit_linear_pairs(train, codes, penalty, 1, None)[0]
    theirs = SVC(kernel="linear", C=penalty).fit(train - train.mean(axis=0), codes)

    def objective(weights, decisions):
        return (weights**2).sum() / 2 + penalty * np.maximum(1 - (2 * codes - 1) * decisions, 0).sum()

    best = objective(theirs.coef_, theirs.decision_function(train - train.mean(axis=0)))
    assert objective(machine.weights, -machine.decisions(train)[0]) <= best * 1.005


@given(
    st.integers(0, 10**6),
    st.sampled_from([[500, 300, 30], [600, 1, 2]]),
    st.sampled_from([0.05, 3, 100]),
    st.sampled_from([0.005, 0.1, 3]),
)
def test_the_working_sets_reach_the_rbf_optimum_of_libsvm(seed, sizes, penalty, gamma):
    train, codes, new = clouds(3, sizes, 4, seed, 0.8)
    order = np.random.default_rng(seed).permutation(codes.size)
    machine = fit_rbf_pairs(train[order], codes[order], penalty, gamma, 2)[0]
    theirs = SVC(C=penalty, gamma=gamma, tol=1e-5, decision_function_shape="ovo").fit(train, codes)
    difference = machine.decisions(new) - theirs.decision_function(new).T
    # Where every coefficient is at a bound, a range of intercepts is optimal.
    assert np.abs(difference - np.median(difference, axis=1, keepdims=True)).max() < 0.03

    def hinges(decisions):
        sides = [(codes == one).astype(int) - (codes == other) for one, other in zip(*class_pairs(3), strict=True)]
        return (np.abs(sides) * np.maximum(1 - sides * decisions, 0)).sum()

    assert hinges(machine.decisions(train)) <= hinges(theirs.decision_function(train).T) + 0.5


def test_a_large_library_gets_the_rbf_labels_and_support_vectors_of_libsvm():
    train, codes, new = clouds(3, 1400, 100, spread=0.5)
    ours, theirs = OneVsOneSVC("rbf", gamma=0.001).fit(train, codes), SVC(gamma=0.001).fit(train, codes)
    assert (ours.predict(new) == theirs.predict(new)).mean() >= 0.999
    assert len(set(ours.support_) ^ set(theirs.support_)) <= 0.01 * theirs.support_.size


def test_rbf_decisions_keep_their_digits_where_two_classes_nearly_cancel():
    train, codes, new = clouds(2, 1000, 8, spread=0.05)
    theirs = SVC(C=1000, gamma=1e-4).fit(train - train.mean(axis=0), codes)
    ours = OneVsOneSVC("rbf", 1000, 1e-4).fit(train, codes)
    assert np.abs(ours.decision_function(new) - theirs.decision_function(new - train.mean(axis=0))).max() < 0.01


def test_a_large_library_gets_the_labels_and_support_vectors_of_libsvm_from_a_warm_start_and_threads():
    train, codes, new = clouds(4, 260)
    theirs = SVC(kernel="linear", C=0.1).fit(train, codes)
    ours = OneVsOneSVC(C=0.01, warm_start=True, n_jobs=2).fit(train, codes).set_params(C=0.1).fit(train, codes)
    assert (ours.predict(new) == theirs.predict(new)).mean() >= 0.998
    assert len(set(ours.support_) ^ set(theirs.support_)) <= 0.01 * theirs.support_.size


@given(st.integers(0, 10**6), st.sampled_from([2, 3, 30, 300]))
def test_each_pair_gives_one_vote_to_its_winner(seed, classes):
    first, second = class_pairs(classes)
    decisions = np.random.default_rng(seed).normal(size=(first.size, 2))
    expected = [np.bincount(np.where(column > 0, first, second), minlength=classes) for column in decisions.T]
    np.testing.assert_array_equal(count_votes(decisions, classes).T, expected)


@pytest.mark.parametrize("settings", [{"kernel": "poly"}, {"C": 0}, {"kernel": "rbf", "gamma": -1}])
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(ValueError, match=f"{list(settings)[-1]} must be"):
        OneVsOneSVC(**settings).fit(*clouds(2, 5)[:2])
