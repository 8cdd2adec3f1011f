import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from specwatch_models.library.folds import NEVER_HELD_OUT, folds_by_sample, self_validated_classes


@given(st.lists(st.lists(st.integers(1, 7), min_size=1, max_size=12), min_size=2, max_size=5), st.integers(0, 99))
def test_samples_stay_whole_unless_their_class_has_no_other(sizes, seed):
    rows = [(f"c{c}", f"c{c} s{s}") for c, own in enumerate(sizes) for s, size in enumerate(own) for _ in range(size)]
    labels, ids = np.random.default_rng(seed).permutation(rows).T
    folds = folds_by_sample(ids, 5, labels=labels, seed=seed)

    assert set(folds) - {NEVER_HELD_OUT} == set(range(folds.max() + 1))
    for code, own in enumerate(sizes):
        of_class = labels == f"c{code}"
        if len(own) > 1:
            placings = set(zip(ids[of_class], folds[of_class], strict=True))
            assert len(placings) == len(own)
            counts = np.unique([fold for _, fold in placings], return_counts=True)[1]
            assert counts.size == min(5, len(own))
            assert np.ptp(counts) <= 1
        elif own == [1]:
            assert folds[of_class] == NEVER_HELD_OUT
        else:
            assert np.unique(folds[of_class]).size == min(5, own[0])
    divided = tuple(f"c{code}" for code, own in enumerate(sizes) if len(own) == 1 and own[0] > 1)
    assert self_validated_classes(ids, labels, folds) == divided


def test_a_sample_with_several_labels_stays_in_one_fold():
    ids, labels = np.repeat(list("abcdef"), 4), np.tile(["husk", "grain"], 12)
    assert np.ptp(folds_by_sample(ids, 3, labels=labels).reshape(6, 4), axis=1).max() == 0


def test_the_seed_decides_the_folds():
    ids = np.array(list("abcdefghijklmnop"))
    assert np.array_equal(folds_by_sample(ids, 4, seed=1), folds_by_sample(ids, 4, seed=1))
    assert not np.array_equal(folds_by_sample(ids, 4, seed=1), folds_by_sample(ids, 4, seed=2))
