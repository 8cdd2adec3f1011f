"""An image's particles, and the spectrum of each."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from specwatch_drivers.pixels import LazyArray, as_pixels
from specwatch_drivers.spectra import Floats, Image, Integers, Mask, Spectra
from specwatch_models.segmentation.ratios import Ratios
from specwatch_models.segmentation.survey import Prior, survey_image

# Labels of pixels that belong to no particle.
HOLDER, MISSING = -1, -2
# A map of up to so many points is a grid of chosen points, unless its neighbours are plainly of one particle.
MAX_GRID_POINTS = 600
# A particle's spectrum is the mean of at most so many pixels. Each of the others is held against them.
_MEMBERS = 6
_MIN_SIDE, _MIN_BANDS, _STRIP_PIXELS, _THREADS = 4, 4, 150_000, 2
# A region of a dense layer that has the area of so many patches is cut into them.
_MAX_PATCHES = 4

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")


@dataclass(frozen=True, eq=False)
class Particles:
    source: Spectra
    ratios: Ratios
    labels: Integers  # (rows, columns) each pixel's particle, or a label above
    members: Integers  # (particles, _MEMBERS) the purest pixels of each, the best first, and then -1
    on_rim: Mask  # all its pixels may be part holder
    covers: Floats  # the share of its members that is taken to be the particle's own
    strays: Integers  # pixels that must be judged alone, since their particle's spectrum does not speak for them
    holder: Floats | None  # ratios
    is_layer: bool  # they are patches of a dense layer

    def __len__(self) -> int:
        return len(self.members)

    @property
    def image(self) -> Image:
        assert self.source.image is not None
        return self.source.image

    @cached_property
    def _moments(self) -> tuple[Integers, Floats]:
        sums = np.zeros((3, len(self)))
        step = max(4 * _STRIP_PIXELS // self.image.columns, 1)
        for start in range(0, self.image.rows, step):
            block = self.labels[start : start + step].ravel()
            places = np.flatnonzero(block >= 0)
            owners, (row, column) = block[places].astype(np.intp), np.divmod(places, self.image.columns)
            sums += [np.bincount(owners, weights, len(self)) for weights in (None, column, row + start)]
        return sums[0].astype(np.intp), (sums[1:] / np.maximum(sums[0], 1)).T

    @property
    def areas(self) -> Integers:
        """In pixels."""
        return self._moments[0]

    @property
    def centres(self) -> Floats:
        """(particles, 2) column and row."""
        return self._moments[1]

    def position_of(self, places: Floats) -> Floats:
        """Columns and rows as the source's positions."""
        assert self.source.positions is not None
        origin, right, below = self.source.positions[np.array([0, 1, self.image.columns])]
        positions: Floats = origin + places @ np.array([right - origin, below - origin])
        return positions

    def spectra(self) -> Spectra:
        """One for each particle, worked out as it is indexed."""
        y, positions = _Means(self).as_array(), self.position_of(self.centres)
        return replace(self.source, y=y, positions=positions, image=None, names=None, sample_ids=None, repeats=False)

    def take(self, kept: Mask) -> "Particles":
        """The others count as holder."""
        numbers = np.r_[np.where(kept, np.cumsum(kept) - 1, HOLDER), MISSING, HOLDER].astype(np.int32)
        parts = {"members": self.members[kept], "on_rim": self.on_rim[kept], "covers": self.covers[kept]}
        return replace(self, labels=numbers[self.labels], **parts)  # type: ignore[arg-type]

    def _around(self, pixels: Integers) -> Integers:
        """(9, pixels) each pixel and its neighbours."""
        row, column = np.divmod(pixels, self.image.columns)
        steps = np.arange(-1, 2)[:, None]
        rows, columns = (row + steps).clip(0, self.image.rows - 1), (column + steps).clip(0, self.image.columns - 1)
        return np.reshape(rows[:, None] * self.image.columns + columns, (9, -1))

    def is_beside_holder(self, pixels: Integers) -> Mask:
        return np.asarray((self.labels.ravel()[self._around(pixels)] == HOLDER).any(axis=0))

    def is_alone(self, pixels: Integers) -> Mask:
        return np.asarray((self.labels.ravel()[self._around(pixels)] == HOLDER).all(axis=0))

    def with_parted(self, pixels: Integers, covers: Floats, of_a_kind: Mask) -> tuple["Particles", Integers]:
        """Each group of these pixels joins a particle `of_a_kind` that it touches, or else becomes a new one.

        A new one's spectrum is that of its first pixel, whose index is given too.
        """
        from scipy import ndimage

        labels = self.labels.copy()
        chosen = np.zeros(labels.shape, bool)
        chosen.ravel()[pixels] = True
        groups = ndimage.label(chosen, np.ones((3, 3)))[0].ravel()[pixels] - 1
        around = labels.ravel()[self._around(pixels)]
        hosts = np.full(groups.max() + 1, HOLDER)
        np.maximum.at(hosts, groups, np.where(np.r_[of_a_kind, False, False][around], around, HOLDER).max(axis=0))
        firsts = np.unique(groups, return_index=True)[1][hosts == HOLDER]
        hosts[hosts == HOLDER] = len(self) + np.arange(firsts.size)
        # The faint edge of a particle is no part of its area.
        moved = (hosts[groups] >= len(self)) | (labels.ravel()[pixels] >= 0)
        labels.ravel()[pixels[moved]] = hosts[groups[moved]]
        members = np.full((firsts.size, _MEMBERS), -1, self.members.dtype)
        members[:, 0] = pixels[firsts]
        return replace(
            self,
            labels=labels,
            members=np.vstack([self.members, members]),
            on_rim=np.r_[self.on_rim, covers[firsts] < 1],
            covers=np.r_[self.covers, covers[firsts]],
        ), firsts

    def mean_ratios(self, members: Integers) -> Floats:
        used = members >= 0
        order = np.argsort(members[used], kind="stable")
        values = self.ratios.of(self.ratios.pixels.take(members[used][order]))
        rows = np.zeros(members.shape, np.intp)
        rows[used] = np.argsort(order)
        sums = values[rows[:, 0]]
        for rank in range(1, members.shape[1]):
            sums[used[:, rank]] += values[rows[used[:, rank], rank]]
        sums /= used.sum(axis=1, dtype=np.float32)[:, None]
        return sums

    def unmixed(self, ratios: Floats, covers: Floats) -> Floats:
        """Spectra in the source's unit, without the holder's part."""
        if self.holder is not None and (partly := np.flatnonzero(covers < 1)).size:
            ratios = ratios.copy()
            ratios[partly] = self.holder + (ratios[partly] - self.holder) / covers[partly, None]
        return self.ratios.in_own_unit(ratios)


class _Means(LazyArray):
    def __init__(self, particles: Particles) -> None:
        self.shape, self._particles = (len(particles), particles.source.x.size), particles

    def _take(self, pixels: range | Integers) -> Floats:
        particles, rows = self._particles, np.asarray(pixels, np.intp)
        with np.errstate(all="ignore"):
            return particles.unmixed(particles.mean_ratios(particles.members[rows]), particles.covers[rows])


def in_threads(work: Callable[[_Job], _Done], jobs: Iterable[_Job]) -> list[_Done]:
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, jobs))


def may_hold_particles(spectra: Spectra, *, knows_holder: bool) -> bool:
    """A first look, so quick that a grid of single points does not notice it."""
    image = spectra.image
    if image is None or min(image.rows, image.columns) < _MIN_SIDE or spectra.x.size < _MIN_BANDS:
        return False
    if len(spectra) > MAX_GRID_POINTS or knows_holder:
        return True
    some = spectra.y[:, :: spectra.x.size // 12 + 1].reshape(image.rows, image.columns, -1)

    def apart(grid: Floats, lag: int) -> float:
        squares = np.square(grid[lag:] - grid[:-lag]).sum(axis=2).ravel()
        return float(np.partition(squares, squares.size // 3)[squares.size // 3])

    with np.errstate(all="ignore"):
        some = some - some.mean(axis=2, keepdims=True)
        return all(apart(grid, 1) < apart(grid, _MIN_SIDE - 1) / 2 for grid in (some, some.transpose(1, 0, 2)))


def segment(spectra: Spectra, prior: Prior | None = None) -> Particles | None:
    """None unless the spectra are an image that shows a holder, or whose neighbouring pixels are alike."""
    prior = prior or Prior()
    if not may_hold_particles(spectra, knows_holder=prior.holder is not None):
        return None
    ratios = Ratios(as_pixels(spectra), spectra.y_unit, prior.bands)
    with np.errstate(all="ignore"):
        survey = survey_image(ratios, prior)
    # On a grid, a few empty points are a fault of the measurement, unless the model has learned the holder.
    holder_counts = len(spectra) > MAX_GRID_POINTS or prior.holder is not None
    if survey is None or not (survey.alike or (survey.holder and holder_counts)):
        return None
    # SciPy takes longer to load than a grid takes to judge.
    from specwatch_models.segmentation.strips import INNER, MARGIN, examine_strip

    rows, columns = ratios.shape
    count = min(_THREADS * -(-len(spectra) // (_THREADS * _STRIP_PIXELS)), max(rows // (8 * MARGIN), 1))
    ends = np.linspace(0, rows, count + 1).astype(int).tolist()
    strips = in_threads(lambda at: examine_strip(ratios, survey, ends[at], ends[at + 1]), range(count))
    pixels, peaks, purities, strays, missing = (
        np.concatenate([getattr(strip, name) for strip in strips])
        for name in ("pixels", "peaks", "purities", "strays", "missing")
    )
    del strips
    labels: Integers = np.full(rows * columns, HOLDER, np.int32)
    labels[pixels] = peaks
    # A strip may see a particle's centre in its margin, where the next strip knows better.
    for _ in range(count.bit_length()):
        labels[pixels] = peaks = np.where((better := labels[peaks]) >= 0, better, peaks)
    owners = _numbered(peaks, labels.size)
    if survey.patch:
        owners = _in_patches(owners, pixels, columns, survey.patch)
    labels[pixels], labels[missing] = owners, MISSING
    del peaks, better
    members, best = _purest(owners, pixels, purities, INNER)
    holder = None if survey.holder is None else survey.holder.ratios.astype(np.float32)
    on_rim = (best < INNER) & (holder is not None) & (survey.patch is None)
    covers = np.ones(len(members), np.float32)
    labels = labels.reshape(rows, columns)
    return Particles(spectra, ratios, labels, members, on_rim, covers, np.sort(strays), holder, bool(survey.patch))


def _numbered(keys: Integers, limit: int) -> Integers:
    used = np.zeros(limit, bool)
    used[keys] = True
    return np.cumsum(used, dtype=np.int32)[keys] - 1


def _in_patches(owners: Integers, pixels: Integers, columns: int, side: int) -> Integers:
    large = np.flatnonzero((np.bincount(owners) > _MAX_PATCHES * side**2)[owners])
    if not large.size:
        return owners
    row, column = np.divmod(pixels[large].astype(np.int64), columns)
    patches = np.unique((row // side * columns + column // side) << 32 | owners[large], return_inverse=True)[1]
    owners[large] = owners.max() + 1 + patches
    return _numbered(owners, int(owners.max()) + 1)


def _purest(owners: Integers, pixels: Integers, purities: Floats, inner: float) -> tuple[Integers, Floats]:
    """Each particle's members, and the purity of its best."""
    count = int(owners.max(initial=-1)) + 1
    best = np.zeros(count, np.float32)
    np.maximum.at(best, owners, purities)
    pure = np.flatnonzero(purities >= np.minimum(0.9 * best, inner)[owners])
    pure = pure[np.argsort(owners[pure] - purities[pure].astype(float) / (best.max(initial=0) + 1), kind="stable")]
    sizes = np.bincount(owners[pure], minlength=count)
    ranks = np.arange(_MEMBERS)
    chosen = np.minimum((np.cumsum(sizes) - sizes)[:, None] + ranks, pure.size - 1)
    return np.where(ranks < sizes[:, None], pixels[pure[chosen]], -1), best
