"""From single spectra to a sample: are the hits, and the unjudged spectra, more than chance explains?"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.diagnostics.counting import chance_of_at_least, chance_of_hits
from specwatch_models.diagnostics.false_hits import MARGINS, FalseHitRates, is_near_miss
from specwatch_models.inference.spectrum_results import SpectrumResults, still_banned
from specwatch_models.model import Model

# However poor the library, no sample is cleared with more than this share unjudged.
MAX_UNJUDGED = 0.05
_UNJUDGED_CHANCE = 0.002
# A sample without a surplus of near misses is among the better ones of its kind, but not by much.
_MIN_LEANING = 0.75


@dataclass(frozen=True)
class Screening:
    detected: bool
    by_majority: bool
    chance: float  # that a clean sample of this composition looks as banned
    expected_false_hits: float
    could_have_missed: float | None


def screen(
    model: Model, results: SpectrumResults, false_alarm_rate: float, permitted: Collection[str] = ()
) -> Screening:
    assert model.false_hits is not None
    known = model.false_hits.rates(still_banned(model, permitted))
    hits, others = results.hits, results.judged & ~results.looks_banned
    hit_count, spectra = int(hits.sum()), int(hits.sum() + others.sum())
    amounts = spectra * _composition(known, np.bincount(results.codes[others], minlength=len(model.classes)))

    # For each source of false hits, how many it is expected to give at each margin or more.
    expected = np.vstack([amounts[:, None] * known.rates, spectra * known.surprise * np.exp(-MARGINS)])
    expected[:-1] *= _leaning(results.take(others), float(amounts @ known.near_misses))
    margins = np.column_stack([results.class_margins[hits], results.margins[hits]])
    at = np.maximum(np.searchsorted(MARGINS, margins, side="right") - 1, 0)
    commonness = expected[np.arange(len(expected)), at].sum(axis=1)
    chance = chance_of_hits(commonness, expected[:, 0], np.append(known.dispersions, 1.0))

    # A lone spectrum, or a few of a bulk sample, has no clean part to weigh hits against.
    by_majority = 2 * hit_count > int(results.valid.sum())
    return Screening(
        detected=by_majority or chance <= false_alarm_rate,
        by_majority=by_majority,
        chance=chance,
        expected_false_hits=float(expected[:, 0].sum()),
        could_have_missed=min((1 - 0.05 ** (1 / spectra)) / known.recall, 1.0) if spectra else None,
    )


def too_many_unjudged(model: Model, results: SpectrumResults) -> bool:
    unjudged = len(results) - int(np.count_nonzero(results.judged))
    if unjudged > MAX_UNJUDGED * len(results):
        return True
    # Some ingredients and samples have far more odd spectra than the library's average.
    expected = len(results) * max(model.likeness.unlike_rate, 0.005)
    return chance_of_at_least(unjudged, expected, dispersion=1.0) < _UNJUDGED_CHANCE


def _leaning(others: SpectrumResults, usual_near_misses: float) -> float:
    """How many times more false hits this sample gives than is usual for its ingredients.

    A clean sample that leans towards the banned side has many near misses too. Banned particles add next to none.
    """
    own_margins = others.class_margins[np.arange(len(others)), others.codes]
    count = int(is_near_miss(own_margins).sum())
    # Less one deviation of the count, and squared because a shift moves the far tail more than the near one.
    ratio = (count - count**0.5 + 2) / (usual_near_misses + 2)
    return max(float(ratio**2), _MIN_LEANING)


def _composition(known: FalseHitRates, named: Integers) -> Floats:
    """The true shares of the permitted classes that best explain how the spectra were named (by EM).

    Names alone would mislead: a mineral that gives false hits may mostly be named straw.
    """
    shares: Floats = known.permitted / known.permitted.sum()
    if named.any():
        observed = named / named.sum()
        for _ in range(20):
            shares = shares * (known.confusion @ (observed / (shares @ known.confusion + 1e-300)))
    return shares
