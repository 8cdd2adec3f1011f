"""What a model keeps of its library, so that it can learn a batch later.

Support vectors alone give the boundary, but they are the hardest spectra: preprocessing, limits and validation figures
from them would be wrong. So a weighted random sample of the other spectra is kept with them.
"""

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.fitting.preparation import replicate_groups
from specwatch_models.library.library import Library
from specwatch_models.model import RetainedSpectra

SAMPLED_OF_CLASS = 300


def retain(library: Library, hardest: Integers, weights: Floats, seed: int) -> RetainedSpectra:
    """Keep the `hardest` rows and a sample of the rest. The repeats of a sample stay together."""
    assert library.labels is not None
    keys = np.column_stack([replicate_groups(library), weights])
    _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    codes = np.unique(library.labels, return_inverse=True)[1]
    samples = np.unique(library.sample_ids, return_inverse=True)[1]

    group_weights = weights[firsts].astype(np.float64)
    easy = np.setdiff1d(groups, groups[hardest])
    quotas = np.full(codes.max() + 1, SAMPLED_OF_CLASS)
    drawn, drawn_weights = thin(codes[firsts[easy]], samples[firsts[easy]], group_weights[easy], quotas, seed)
    group_weights[easy] = 0
    group_weights[easy[drawn]] = drawn_weights

    rows = np.flatnonzero(group_weights[groups])
    kept = library.take(rows)
    return RetainedSpectra(
        y=kept.y.astype(np.float32, copy=False),
        sample_ids=kept.sample_ids,
        labels=kept.labels,
        mapped=kept.mapped,
        weights=group_weights[groups[rows]],
    )


def thin(codes: Integers, samples: Integers, weights: Floats, quotas: Integers, seed: int) -> tuple[Integers, Floats]:
    """Draw each class's quota of rows, evenly over its samples. Give them with weights that make up for the rest."""
    random = np.random.default_rng(seed)
    drawn_weights = weights.astype(np.float64)
    for code, quota in enumerate(quotas):
        rows = random.permutation(np.flatnonzero(codes == code))
        if rows.size <= quota:
            continue
        rows = rows[np.argsort(samples[rows], kind="stable")]
        # Chances go by weight, so that a row which already stands for many is not lost at the next update.
        chances = np.minimum(1, weights[rows] * quota / weights[rows].sum())
        passed = np.floor(np.cumsum(np.r_[random.random(), chances]))
        drawn_weights[rows] = np.where(np.diff(passed) > 0, weights[rows] / chances, 0)
    drawn = np.flatnonzero(drawn_weights)
    return drawn, drawn_weights[drawn]
