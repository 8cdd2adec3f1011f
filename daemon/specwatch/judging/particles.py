"""Taking an image through the model: one spectrum for each particle, and a second look at pixels that stray."""

from dataclasses import dataclass, replace

import numpy as np

from specwatch.verdicts.summary import Doubt
from specwatch_drivers.conversion import Conversion, convert_x, convert_y
from specwatch_drivers.spectra import Floats, Integers, Mask, Spectra
from specwatch_models.detection.detector import FOREIGN_DISTANCE
from specwatch_models.diagnostics.signal import EMPTY
from specwatch_models.inference.decision import MAX_UNJUDGED
from specwatch_models.inference.spectrum_results import SpectrumResults, examine
from specwatch_models.model import Model
from specwatch_models.segmentation.particles import MISSING, Particles, in_threads, may_hold_particles, segment
from specwatch_models.segmentation.ratios import additive_unit
from specwatch_models.segmentation.survey import Prior

_BLOCK = 512
# The shares of a pixel that a small particle is tried at. A smaller one must fit the library clearly better.
_COVERS, _BETTER_FIT = np.array([1, 0.84, 0.7, 0.57, 0.45, 0.34, 0.24], np.float32), 0.95
_MAX_MISSING = 0.01


@dataclass(frozen=True, eq=False)
class _Examiner:
    conversion: Conversion
    model: Model
    permitted: tuple[str, ...]

    def __call__(self, y: Floats) -> SpectrumResults:
        on_grid, valid, _ = self.conversion.apply_repairing(y, repair=bool(self.model.classes))
        return without_holder(examine(self.model, on_grid, valid, self.permitted), self.model)

    def misfits(self, y: Floats) -> Floats:
        """By the scores alone where there are any, as the rest of the distance is noise that no cover changes."""
        model, detector = self.model, self.model.detector
        if detector is None:
            results = self(y)
            return np.where(results.valid, results.distances, np.inf)
        y, valid = self.conversion.apply(y)
        y = y if model.transfer is None else model.transfer.apply(y)
        slopes = detector.derivative.of(y)
        misfits = np.linalg.norm(detector.models.nearest(detector.models.space.project(slopes.shapes)[0])[1], axis=1)
        return np.where(valid & (detector.distance_by_size(y, slopes.strengths) == 0), misfits, np.inf)


@dataclass(frozen=True, eq=False)
class ExaminedImage:
    particles: Particles
    results: SpectrumResults

    @property
    def doubt(self) -> Doubt | None:
        particles, told = self.particles, self.results.judged | self.results.hits
        if (missing := np.count_nonzero(particles.labels == MISSING)) > _MAX_MISSING * particles.labels.size:
            return Doubt(f"{missing:,} of its {particles.labels.size:,} pixels have no values", "export it again")
        if not len(particles):
            return Doubt("its image shows only the bare holder", "check the holder, and measure again")
        # One piece of foreign material counts once, however much of the sample it is or hides.
        if (share := particles.areas[~told].sum() / particles.areas.sum()) > 2 * MAX_UNJUDGED:
            reason = f"{share:.0%} of the particles' area is unlike the library or has no usable signal"
            return Doubt(reason, "check the sample, or use another method")
        return None


def without_holder(results: SpectrumResults, model: Model) -> SpectrumResults:
    """A point on the holder that the model has learned says nothing about the sample."""
    if model.background is None:
        return results
    bare = (results.codes == model.classes.index(model.background)) & (results.distances <= 1) & ~results.looks_banned
    return replace(results, faults=np.where(bare, EMPTY, results.faults).astype(np.uint8))


def examine_image(
    spectra: Spectra, conversion: Conversion, model: Model, permitted: tuple[str, ...]
) -> ExaminedImage | None:
    """None for what is judged point by point."""
    if not may_hold_particles(spectra, knows_holder=model.background is not None):
        return None
    examined = _Examiner(conversion, model, permitted)
    particles = segment(spectra, _prior(spectra, examined))
    # Only a screening counts, so for the others a layer may as well be taken pixel by pixel.
    if particles is None or (particles.holder is None and not model.banned):
        return None
    results, covers = _examine_members(particles, particles.members, particles.on_rim, examined)
    particles = replace(particles, covers=covers)
    if model.banned:
        particles, results = _with_banned_strays(particles, results, examined)
    if not (kept := (results.faults != EMPTY) & (particles.areas > 0)).all():
        particles, results = particles.take(kept), results.take(kept)
    return ExaminedImage(particles, results)


def _prior(spectra: Spectra, examined: _Examiner) -> Prior:
    conversion, model = examined.conversion, examined.model
    used = np.r_[conversion.below, conversion.above]
    bands = slice(int(used.min()), int(used.max()) + 1)
    x = convert_x(spectra.x[bands].astype(float), spectra.x_unit, model.x_unit)
    typical = convert_y(model.typical_spectra, model.y_unit, additive_unit(spectra.y_unit))
    typical = np.nan_to_num([np.interp(x, model.x, row) for row in typical], posinf=0, neginf=0)
    is_holder = np.array([name == model.background for name in model.classes] or [False])

    def is_material(y: Floats) -> bool:
        results = examined(y[None])
        return bool(results.judged[0] or _is_hit(results)[0])

    return Prior(
        bands,
        materials=typical[~is_holder],
        sought=typical[model.sides(examined.permitted).suspect] if model.banned else None,
        holder=typical[is_holder][0] if is_holder.any() else None,
        is_material=is_material,
    )


def _is_hit(results: SpectrumResults) -> Mask:
    """Each on its own, whatever the rest of these spectra are like."""
    return results.looks_banned & results.valid & (results.distances <= FOREIGN_DISTANCE)


def _examine_members(
    particles: Particles, members: Integers, part_holder: Mask, examined: _Examiner
) -> tuple[SpectrumResults, Floats]:
    """The results on the mean of each row of pixels, and the cover at which it is most like the library."""

    def block(start: int) -> tuple[SpectrumResults, Floats]:
        rows = slice(start, start + _BLOCK)
        with np.errstate(all="ignore"):
            ratios = particles.mean_ratios(members[rows])
            covers = np.ones(len(ratios), np.float32)
            if (trying := np.flatnonzero(part_holder[rows])).size:
                tried = np.repeat(_COVERS, trying.size)
                misfits = examined.misfits(particles.unmixed(np.tile(ratios[trying], (len(_COVERS), 1)), tried))
                misfits = np.where(tried < 1, misfits, _BETTER_FIT * misfits).reshape(len(_COVERS), -1)
                covers[trying] = _COVERS[np.nan_to_num(misfits, nan=np.inf).argmin(axis=0)]
            return examined(particles.unmixed(ratios, covers)), covers

    results, covers = zip(*in_threads(block, range(0, max(len(members), 1), _BLOCK)), strict=True)
    return SpectrumResults.join(results), np.concatenate(covers)


def _with_banned_strays(
    particles: Particles, results: SpectrumResults, examined: _Examiner
) -> tuple[Particles, SpectrumResults]:
    """Banned pixels within a permitted particle, or too faint for one, become particles of their own."""
    is_banned, strays = np.append(_is_hit(results), [False, False]), particles.strays
    strays = strays[~is_banned[particles.labels.ravel()[strays]]]
    found = []
    # In parts, as an uneven image has many, and only the banned ones are kept.
    for part in np.array_split(strays, strays.size // (64 * _BLOCK) + 1):
        alone, covers = _examine_members(particles, part[:, None], particles.is_beside_holder(part), examined)
        # A speck too faint to be judged is no hit, but must keep the sample from being cleared.
        leans = particles.is_alone(part) & alone.looks_banned & (alone.distances <= 2 * FOREIGN_DISTANCE)
        hits = _is_hit(alone) | leans
        found.append((part[hits], covers[hits], alone.take(hits)))
    pixels, covers = np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])
    if not pixels.size:
        return particles, results
    alone = SpectrumResults.join([each[2] for each in found])
    best_first = np.argsort(alone.distances, kind="stable")
    particles, chosen = particles.with_parted(pixels[best_first], covers[best_first], is_banned[:-2])
    return particles, SpectrumResults.join([results, alone.take(best_first[chosen])])
