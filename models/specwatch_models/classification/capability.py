"""What a screening model can find: held-out banned spectra are planted in held-out clean ones, and judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.detection.blends import blended
from specwatch_models.detection.calibration import HeldOut, blend_units
from specwatch_models.inference.decision import (
    RULED_OUT,
    Criteria,
    Decision,
    bulk_tests,
    particle_alarm,
    screen_points,
    too_many_unjudged,
)
from specwatch_models.inference.spectrum_results import SpectrumResults, examine_library
from specwatch_models.inference.weighing import Weight, share_found, weigh_map
from specwatch_models.library.library import Library
from specwatch_models.model import Model
from specwatch_models.predictors.classifier import Classifier

GRID_POINTS = 234
MIXTURE = "Mixtures"
BLEND_SHARES = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0])
PARTICLE_COUNTS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 23, 32, 47, 70, 120])
LEVELS = (0.01, 0.005, 0.001)
# Trials for the mixture and for each single matrix, shared by the banned classes, of which each gets the minimum.
_TRIALS_OF_MIXTURE, _TRIALS_OF_MATRIX, _MIN_TRIALS = 120, 40, 20
_CLEAN_SPECTRA = 400
_HARDEST_MATRICES = 2
# The concentration of the Dirichlet distribution of a mixture's shares: some five classes make most of one map.
_EVENNESS = 5
# The trials are few and share their spectra, so it takes about this share of them to be confident of 95%.
_SURE = 0.985
_EXTRA_OF_NEAR = 0.25
# A sample with so many points makes a map of its own, which shows how samples differ.
_POINTS_OF_A_SAMPLE = 100
_MAX_POINTS = 10**6


@dataclass(frozen=True, eq=False)
class Pod:
    """The probability of detection of one banned class in one matrix."""

    material: str
    particles: Floats  # at each of PARTICLE_COUNTS in a map
    blends: Floats  # at each of BLEND_SHARES in one spectrum

    @property
    def particles_95(self) -> int | None:
        count = _level_95(PARTICLE_COUNTS, self.particles)
        return None if count is None else int(count)

    @property
    def blend_95(self) -> float | None:
        return _level_95(BLEND_SHARES, self.blends)


@dataclass(frozen=True, eq=False)
class MatrixCapability:
    matrix: str
    pods: tuple[Pod, ...]
    # Shares of clean samples, by decision; one that could not be judged counts as TWINS does, as inconclusive.
    clean_maps: dict[Decision, float]
    clean_spectra: dict[Decision, float]
    points_to_measure: dict[float, int | None]  # by level

    @property
    def particles_95(self) -> int | None:
        """For the banned class that is hardest to find."""
        counts = [pod.particles_95 for pod in self.pods]
        return None if None in counts else max(filter(None, counts))

    @property
    def blend_95(self) -> float | None:
        shares = [pod.blend_95 for pod in self.pods]
        return None if None in shares else max(filter(None, shares))


@dataclass(frozen=True, eq=False)
class _Pool:
    """The library's spectra as models judged them that never saw their fold."""

    model: Model
    library: Library
    fold_models: list[tuple[Integers, Model]]
    codes: Integers
    weights: Floats  # 0 for a spectrum that was never held out
    results: SpectrumResults
    random: np.random.Generator

    def draw(self, chances: Floats, count: int) -> Integers:
        """In random order, each row about as often as it should be, and never twice before it must."""
        rows = self.random.permutation(np.flatnonzero(chances))
        ends = np.cumsum(chances[rows])
        places = (np.arange(count) + self.random.random()) * ends[-1] / count
        return self.random.permutation(rows[np.minimum(np.searchsorted(ends, places), rows.size - 1)])


def measure_capability(
    model: Model, library: Library, held_out: HeldOut, classifiers: Sequence[Classifier]
) -> tuple[MatrixCapability, ...]:
    """Mixtures of all permitted classes come first, then the hardest single ones and the largest.

    Empty if the library holds out no banned or no permitted spectrum.
    """
    detector = model.detector
    assert detector is not None
    fold_models = [
        (rows, model.model_copy(update={"predictor": classifier, "detector": detector.with_models(models)}))
        for (rows, models), classifier in zip(held_out.folds, classifiers, strict=True)
        if classifier.classes == model.classes and rows.size
    ]
    whole, weights = examine_library(model, library.y), np.zeros(len(library))
    results = whole.take(np.arange(len(library)))
    for rows, fold_model in fold_models:
        weights[rows] = held_out.weights[rows]
        # Each fold has a space of its own, and a map's mean needs one.
        own = replace(examine_library(fold_model, library.y[rows]), scores=whole.scores[rows])
        for key, values in vars(own).items():
            getattr(results, key)[rows] = values
    pool = _Pool(model, library, fold_models, held_out.codes, weights, results, np.random.default_rng(0))

    amounts, sides = np.bincount(pool.codes, weights, len(model.classes)), model.sides()
    materials = np.flatnonzero(sides.banned & (amounts > 0))
    clean = np.flatnonzero(~sides.banned & (amounts > 0) & (np.array(model.classes) != str(model.background)))
    if not (materials.size and clean.size):
        return ()
    overlap = detector.ambiguity[clean][:, sides.banned].sum(axis=1)
    hardest = [clean[at] for at in np.argsort(-overlap, kind="stable")[:_HARDEST_MATRICES] if overlap[at] > 1e-4]
    singles = dict.fromkeys([*hardest, clean[amounts[clean].argmax()]]) if clean.size > 1 else {}
    # A twin is no clean matrix: it is never cleared.
    mixed = clean[~sides.suspect[clean]] if not sides.suspect[clean].all() else clean
    return (
        _in_matrix(pool, MIXTURE, mixed, materials, _TRIALS_OF_MIXTURE),
        *(_in_matrix(pool, model.classes[code], np.array([code]), materials, _TRIALS_OF_MATRIX) for code in singles),
    )


def _in_matrix(pool: _Pool, name: str, classes: Integers, materials: Integers, trials: int) -> MatrixCapability:
    model, criteria = pool.model, Criteria()
    chances = pool.weights * np.isin(pool.codes, classes)
    samples = np.unique(pool.library.sample_ids[chances > 0], return_inverse=True)[1]
    by_sample = classes.size == 1 and np.bincount(samples).min() >= _POINTS_OF_A_SAMPLE
    maps = []
    for trial in range(trials):
        # Feeds differ in composition, and one that is rich in a hard class is harder than the library's average.
        amounts = np.bincount(pool.codes, chances)
        own = chances * (pool.random.gamma(_EVENNESS * amounts / amounts.sum()) / np.maximum(amounts, 1e-9))[pool.codes]
        if by_sample:
            own[chances > 0] *= samples == trial % (samples.max() + 1)
        maps.append(pool.draw(own, GRID_POINTS))

    decisions = []
    for rows in maps:
        results = pool.results.take(rows)
        decision = screen_points(model, [results], criteria).decision
        decisions.append(min(decision, Decision.TWINS) if too_many_unjudged(model, results) else decision)
    spectra = pool.draw(chances, min(_CLEAN_SPECTRA, int(np.count_nonzero(chances))))
    each = max(trials // 2 if materials.size > 1 else trials, _MIN_TRIALS)
    # As for maps, a feed may be richer in the classes that come near banned ones than the library is.
    assert model.detector is not None
    near = chances * model.detector.ambiguity[:, model.detector.is_banned].sum(axis=1)[pool.codes]
    for_blends = chances / chances.sum() + _EXTRA_OF_NEAR * near / (near.sum() + 1e-4 * chances.sum())
    pods = []
    for code in materials:
        banned = pool.weights * (pool.codes == code)
        particles = np.mean([_detected_counts(pool, rows, banned) for rows in maps[:each]], axis=0)
        pods.append(Pod(model.classes[code], particles, _blend_pod(pool, pool.draw(for_blends, trials), banned)))
    return MatrixCapability(
        name,
        tuple(pods),
        clean_maps=_shares(decisions),
        clean_spectra=_shares(_bulk_decisions(pool, spectra, pool.library.y[spectra])),
        points_to_measure=_points_to_measure(pool, np.concatenate(maps[:_MIN_TRIALS])),
    )


def _detected_counts(pool: _Pool, clean: Integers, banned: Floats) -> Floats:
    """For each of PARTICLE_COUNTS, whether so many banned spectra in this map are detected."""
    assert pool.model.detector is not None
    # The particles of one contamination come from one sample.
    sample = pool.library.sample_ids[pool.draw(banned, 1)]
    own = np.flatnonzero(banned)
    own = own[pool.library.sample_ids[own] == sample]
    own = own if own.size >= _MIN_TRIALS else np.flatnonzero(banned)
    planted = pool.random.choice(own, PARTICLE_COUNTS[-1], p=banned[own] / banned[own].sum())
    detector, sides = pool.model.detector, pool.model.sides()

    def is_detected(step: int) -> bool:
        count = PARTICLE_COUNTS[step]
        results = pool.results.take(np.r_[planted[:count], clean[count:]])
        return particle_alarm(detector, [results], sides.banned, Criteria())[0]

    # More particles are no harder to detect, and most maps need about three.
    low, high, step = 0, PARTICLE_COUNTS.size, 2
    while low < high:
        low, high = (low, step) if is_detected(step) else (step + 1, high)
        step = high - 1 if high <= 2 else min((low + high) // 2, low + low // 3)
    return (np.arange(PARTICLE_COUNTS.size) >= low).astype(float)


def _blend_pod(pool: _Pool, clean: Integers, banned: Floats) -> Floats:
    found = []
    for rows, _ in pool.fold_models:
        chances = np.zeros_like(banned)
        chances[rows] = banned[rows]
        # Both parts of a blend must be new to the model that judges it.
        if chances.any() and (own := clean[np.isin(clean, rows)]).size:
            parts = (np.tile(each, BLEND_SHARES.size) for each in (own, pool.draw(chances, own.size)))
            found.append(np.column_stack([*parts, BLEND_SHARES.repeat(own.size)]))
    if not found:
        return np.zeros(BLEND_SHARES.size)
    blends = np.vstack(found)
    (matrix, material), shares = blends[:, :2].T.astype(np.intp), blends[:, 2]
    y = blended(pool.library.y[matrix], pool.library.y[material], shares, *blend_units(pool.library))
    detected = np.equal(_bulk_decisions(pool, matrix, np.nan_to_num(y)), Decision.DETECTED)
    return np.array([detected[shares == share].mean() for share in BLEND_SHARES])


def _bulk_decisions(pool: _Pool, rows: Integers, y: Floats) -> list[Decision]:
    """Each spectrum of `y` is judged by the model that never saw that row of the library."""
    decisions = np.zeros(len(y), int)
    for held, model in pool.fold_models:
        assert model.detector is not None
        if (own := np.isin(rows, held)).any():
            results = examine_library(model, y[own])
            decided = [test.decision for test in bulk_tests(model.detector, results, model.sides(), Criteria())]
            decisions[own] = np.where(results.judged, decided, np.minimum(decided, Decision.TWINS))
    return [Decision(each) for each in decisions]


def _points_to_measure(pool: _Pool, clean: Integers) -> dict[float, int | None]:
    """The points that rule out each level in a typical clean sample."""
    detector, sides = pool.model.detector, pool.model.sides()
    assert detector is not None
    maps = np.split(clean, len(clean) // GRID_POINTS)
    weight = Weight.total([weigh_map(detector, pool.results.take(rows), sides.suspect) for rows in maps])
    needed: dict[float, int | None] = dict.fromkeys(LEVELS)
    for points in sorted({int(float(f"{each:.2g}")) for each in np.geomspace(250, _MAX_POINTS, 100)}):
        ratios = weight.scaled(points / weight.points).log_ratio(np.array(LEVELS), share_found(detector, *sides))
        needed |= {
            level: points for level, r in zip(LEVELS, ratios, strict=True) if r <= RULED_OUT and not needed[level]
        }
        if all(needed.values()):
            break
    return needed


def _shares(decisions: Sequence[Decision]) -> dict[Decision, float]:
    return {decision: decisions.count(decision) / len(decisions) for decision in Decision}


def _level_95(levels: Floats, pod: Floats) -> float | None:
    """The lowest level from which on all are detected 95% of the time."""
    # A curve that levels off below the surer share still has a level.
    missed = np.flatnonzero(pod < np.clip(pod[-1], 0.95, _SURE))
    start = int(missed[-1]) + 1 if missed.size else 0
    return float(levels[start]) if start < len(levels) else None
