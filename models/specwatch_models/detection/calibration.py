"""Fitting a detector, and measuring on held-out samples how far its evidence can be trusted."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.conversion import linear_unit
from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_drivers.units import YUnit
from specwatch_models.detection.blends import escaping_shares
from specwatch_models.detection.detector import (
    FOREIGN_DISTANCE,
    MAP_POINTS,
    MAX_UNLIKE_RATIO,
    ClassModels,
    Detector,
    misfits,
)
from specwatch_models.detection.space import Derivative, Slopes
from specwatch_models.detection.unmixing import unmix
from specwatch_models.diagnostics.applicability import size_ranges
from specwatch_models.library.folds import held_out_rows
from specwatch_models.library.library import Library, class_codes

_SHARES = np.r_[0, np.geomspace(1e-4, 0.999, 60)]
# The log likelihood by which held-out spectra must show a background before it is believed, unless they are gross.
_BELIEF, _GROSS_RATIO = 6, 10_000
# Chosen on simulated mineral mixes, as the least that holds their false alarms.
_DAMPING, _DAMPING_POWER, _LITTLE_AMBIGUITY = 40, 0.4, 0.02
_UNMIXED_OF_CLASS, _BLENDS, _MIN_BLENDS_OF_CLASS = 250, 600, 40
# Bounds to a limit of the domain, as multiples of the class's usual distance.
_MIN_REACH, _MAX_REACH = 1.8, 4.0
# Of the way to the nearest class: within the scores, and outside them.
_DRIFT_OF_ONE_SAMPLE = 0.27, 0.18


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What the classes' models made of the library's spectra, each without its fold."""

    folds: list[tuple[Integers, ClassModels]]
    codes: Integers
    weights: Floats  # 0 for a spectrum that was never held out


@dataclass(frozen=True, eq=False)
class Calibration:
    detector: Detector
    held_out: HeldOut


def calibrate_detector(
    library: Library, classes: tuple[str, ...], is_banned: Mask, folds: Integers, weights: Floats
) -> Calibration:
    assert library.labels is not None
    codes = class_codes(library.labels, classes)
    derivative = Derivative.on(library.grid.x)
    slopes = derivative.of(library.y)

    fitted, tested = [], np.zeros(len(library))
    likelihoods, measures = np.ones((len(library), len(classes))), np.zeros((len(library), 2))
    nearest = codes.copy()
    for rows in held_out_rows(folds):
        kept = np.delete(np.arange(len(library)), rows)
        models = ClassModels.fit(Slopes(*(each[kept] for each in slopes)), codes[kept], weights[kept], is_banned)
        # A class that the fold never saw shows how foreign material behaves, not how the library's does.
        rows = rows[np.isin(codes[rows], codes[kept])]
        scores, remainders = models.space.project(slopes.shapes[rows])
        nearest[rows], left = models.nearest(scores)
        measures[rows] = misfits(np.square(left).sum(axis=1), remainders)
        likelihoods[rows], tested[rows] = models.mixtures.likelihoods(scores)[0], weights[rows]
        fitted.append((rows, models))
    held_out = HeldOut(fitted, codes, tested)

    samples = np.unique(library.sample_ids, return_inverse=True)[1]
    sample_counts = np.bincount(np.unique(np.column_stack([codes, samples]), axis=0)[:, 0])
    limits = np.column_stack([_domain_limits(each, nearest, tested, sample_counts) for each in measures.T])
    models = ClassModels.fit(slopes, codes, weights, is_banned)
    limits = np.maximum(limits, _drift_limits(models, sample_counts))
    distances = np.exp((measures - limits[nearest]).max(axis=1))
    size = float(np.median(np.bincount(samples, weights)))
    unset = np.ones(len(classes))
    detector = Detector(
        derivative=derivative,
        models=models,
        is_banned=is_banned,
        samples=sample_counts,
        spectra_a_sample=max(size, MAP_POINTS) if library.of_maps else size,
        limits=limits.astype(np.float32),
        **size_ranges(library.y, slopes.strengths, 2 * float(np.median(library.y[:2000].std(axis=1)))),
        unlike_rate=float(np.average(distances > 1, weights=tested)),
        **_overlaps(likelihoods, codes, tested * (distances <= FOREIGN_DISTANCE), distances > 1, is_banned),
        clean_spectra=float(tested[~is_banned[codes]].sum()),
        usual_significance=unset,
        extreme_significance=unset,
        detection_limits=unset,
    )
    detector = detector.model_copy(update=_significance_limits(detector, slopes, held_out))
    matrices, shares = _plant_blends(detector, library, held_out)
    detection_limits = [
        np.quantile(own if (own := shares[matrices == code]).size else np.r_[shares, 1], 0.95, method="higher")
        for code in range(len(classes))
    ]
    return Calibration(detector.model_copy(update={"detection_limits": np.array(detection_limits)}), held_out)


def ambiguity_of(ratios: Floats) -> Floats:
    """1 for a spectrum that is as likely under either side, and 0 for one that is clearly of one."""
    return 4 * ratios / np.square(1 + ratios)


def damp(ratios: Floats, ambiguity: float) -> Floats:
    """Where classes overlap, the models' tails are least sure, and the largest ratios are trusted least."""
    strength = _DAMPING * ambiguity**2 / (ambiguity + _LITTLE_AMBIGUITY)
    return ratios / (1 + strength * np.maximum(ratios, 1) ** _DAMPING_POWER)


def _quantile(values: Floats, share: float, weights: Floats) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _domain_limits(values: Floats, nearest: Integers, weights: Floats, samples: Integers) -> Floats:
    """For each class, the distance that few of its held-out spectra pass."""
    middles = np.full(samples.size, _quantile(values, 0.5, weights))
    members = {code: np.flatnonzero((nearest == code) & (weights > 0)) for code in np.unique(nearest[weights > 0])}
    for code, rows in members.items():
        middles[code] += (_quantile(values[rows], 0.5, weights[rows]) - middles[code]) * rows.size / (rows.size + 2)
    excess = values - middles[nearest]
    reaches = np.full(samples.size, _quantile(excess, 0.99, weights))
    for code, rows in members.items():
        if rows.size >= 100:
            reaches[code] = max(reaches[code], _quantile(excess[rows], 0.995, weights[rows]))
    # Many spectra of few samples show how particles differ, but not how the next sample will.
    limits: Floats = middles + np.clip(reaches + 0.1, np.log(_MIN_REACH), np.log(_MAX_REACH)) + 0.2 / samples
    return limits


def _drift_limits(models: ClassModels, samples: Integers) -> Floats:
    """Scans of one sample in one hour show nothing of drift, so a class gets some of the room to its neighbour."""
    unwhitened = models.means @ np.linalg.inv(models.space.whitener) / np.sqrt(models.space.usual_remainder)
    squares = []
    for means, share in zip((models.means, unwhitened), _DRIFT_OF_ONE_SAMPLE, strict=True):
        apart = np.square(means[:, None] - means).sum(axis=2) + np.diag(np.square(means).sum(axis=1))
        squares.append(share**2 * apart.min(axis=1) / samples)
    return misfits(*squares)


def _overlaps(
    likelihoods: Floats, codes: Integers, weights: Floats, unlike: Mask, is_banned: Mask
) -> dict[str, Floats]:
    confusion, ambiguity, background = np.zeros((3, is_banned.size, is_banned.size))
    for code in np.unique(codes[weights > 0]):
        rows = (codes == code) & (weights > 0)
        own, shares = likelihoods[rows], weights[rows] / weights[rows].sum()
        # A spectrum that looks like a third class on its own side says nothing of this pair.
        ratios = own / (own[:, code] + 0.05 * own[:, is_banned == is_banned[code]].mean(axis=1))[:, None]
        ratios[unlike[rows]] = np.minimum(ratios[unlike[rows]], MAX_UNLIKE_RATIO)
        # One stray among a few spectra makes no twins.
        confusion[code] = shares @ (ratios > 1) * len(own) / (len(own) + 3)
        ambiguity[code] = shares @ ambiguity_of(ratios)
        for other in np.flatnonzero((is_banned | is_banned[code]) & (ratios > 1).any(axis=0)):
            damped = damp(ratios[:, other], ambiguity[code, other])
            fit = np.log1p(_SHARES[:, None] * (damped - 1)) @ shares * len(own)
            background[code, other] = max(_SHARES[fit >= fit.max() - _BELIEF][0], shares @ (damped > _GROSS_RATIO))
    for each in (confusion, ambiguity, background):
        np.fill_diagonal(each, 0)
    return {"confusion": confusion, "ambiguity": ambiguity, "background": background}


def _significance_limits(detector: Detector, slopes: Slopes, held_out: HeldOut) -> dict[str, Floats]:
    suspect, random = detector.sides(detector.is_banned).suspect, np.random.default_rng(0)
    totals = np.bincount(held_out.codes, held_out.weights)[held_out.codes]
    chances = np.minimum(held_out.weights * _UNMIXED_OF_CLASS / np.maximum(totals, 1), 1)
    drawn = (random.random(chances.size) < chances) & ~suspect[held_out.codes]
    values, matrices, weights = np.zeros(chances.size), held_out.codes.copy(), held_out.weights / (chances + 1e-300)
    for rows, models in held_out.folds:
        rows = rows[drawn[rows]]
        blends = unmix(*models.space.project(slopes.shapes[rows]), models.means, suspect)
        values[rows], matrices[rows] = blends.significance, blends.matrix
    usual, extreme = np.ones(suspect.size), np.zeros(suspect.size)
    if drawn.any():
        usual[:] = _quantile(values[drawn], 0.95, weights[drawn])
    for code in np.unique(matrices[drawn]):
        rows = np.flatnonzero(drawn & (matrices == code))
        if rows.size >= 50:
            usual[code] = _quantile(values[rows], 0.95, weights[rows])
            # The very largest may be a wrong label.
            extreme[code] = 1.4 * np.sort(values[rows])[-2]
    usual = np.maximum(usual, 1)
    return {"usual_significance": usual, "extreme_significance": np.maximum(extreme, np.maximum(3 * usual, 5.5))}


def _plant_blends(detector: Detector, library: Library, held_out: HeldOut) -> tuple[Integers, Floats]:
    """For blends of held-out spectra: the permitted class, and the least banned share that is not cleared."""
    suspect, codes, random = detector.sides(detector.is_banned).suspect, held_out.codes, np.random.default_rng(0)
    count = max(_MIN_BLENDS_OF_CLASS, _BLENDS // max(int(np.count_nonzero(~suspect)), 1))
    planted: list[tuple[Integers, Floats]] = [(codes[:0], np.zeros(0))]
    pools = [rows[detector.is_banned[codes[rows]]] for rows, _ in held_out.folds]
    usable = np.zeros(codes.size)
    for (rows, _), pool in zip(held_out.folds, pools, strict=True):
        usable[rows] = held_out.weights[rows] * ~suspect[codes[rows]] * bool(pool.size)
    drawn = np.zeros(codes.size, np.intp)
    for code in np.unique(codes[usable > 0]):
        chances = usable * (codes == code)
        drawn += random.multinomial(count, chances / chances.sum())
    totals = np.bincount(codes, held_out.weights)
    for (rows, models), pool in zip(held_out.folds, pools, strict=True):
        if (clean := rows.repeat(drawn[rows])).size:
            # Each banned class is planted equally often.
            chances = held_out.weights[pool] / totals[codes[pool]]
            banned = random.choice(pool, clean.size, p=chances / chances.sum())
            unaware = detector.with_models(models)
            shares = escaping_shares(unaware, library.y[clean], library.y[banned], blend_units(library))
            planted.append((codes[clean], shares))
    matrices, shares = (np.concatenate(each) for each in zip(*planted, strict=True))
    return matrices, shares


def blend_units(library: Library) -> tuple[YUnit, YUnit]:
    """The grid's unit, and that in which a blend's parts add up: light reflected by particles, or else absorbance."""
    y_unit, source = library.grid.y_unit, library.source_y_unit
    return y_unit, source if "reflectance" in source and linear_unit(source) == linear_unit(y_unit) else y_unit
