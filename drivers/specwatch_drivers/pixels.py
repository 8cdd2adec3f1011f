"""An image's pixels, decoded only as they are asked for, so that memory does not grow with the image."""

import mmap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from specwatch_drivers.mapping import Buffer, release_pages
from specwatch_drivers.spectra import Floats, Image, Integers, Mask, Spectra

Bands = slice | Integers

_ALL = slice(None)
_CHUNK_VALUES = 4_000_000
# Handing back a mapping's pages takes longer the larger it is, so it is done only after this many bytes.
_HELD_BYTES = 32_000_000
# The system may map 2 MB for each place that is touched, and a pixel has a place in each band's plane.
_PLANES_AT_ONCE = 24


class LazyArray(NDArrayOperatorsMixin, ABC):
    """Stands in for an array with a row for each spectrum. Indexing gives a real one, and so does `np.asarray`."""

    ndim = 2
    shape: tuple[int, int]

    @abstractmethod
    def _take(self, pixels: range | Integers) -> Floats: ...

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Floats:
        pixels, *rest = key if isinstance(key, tuple) else (key,)
        if isinstance(pixels, slice):
            return self._take(range(len(self))[pixels])[:, *rest]
        wanted = np.asarray(pixels)
        wanted = np.flatnonzero(wanted) if wanted.dtype == bool else wanted.astype(np.intp)
        if wanted.size and not -len(self) <= wanted.min() <= wanted.max() < len(self):
            raise IndexError(f"there are only {len(self):,} pixels")
        return self._take(wanted.ravel() % len(self))[np.arange(wanted.size).reshape(wanted.shape), *rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        whole = np.empty(self.shape, dtype or self[:1].dtype)
        chunk = max(1, _CHUNK_VALUES // self.shape[1])
        for start in range(0, len(self), chunk):
            whole[start : start + chunk] = self[start : start + chunk]
        return cast(Floats, whole)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (np.asarray(each) if isinstance(each, LazyArray) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def as_array(self) -> Floats:
        """Itself, for a field of `Spectra`."""
        return cast(Floats, self)


@dataclass(frozen=True, eq=False)
class Pixels(LazyArray):
    """The spectra `(stored - offset) * gain` in single precision, in the bands that are not bad."""

    data: Buffer
    stored: NDArray[Any]  # (rows, columns, all bands), a view of `data`
    good_bands: Integers
    offset: Floats | None = None  # (columns, all bands)
    gain: Floats | None = None
    no_data: float | None = None
    _touched_rows: list[int] = field(default_factory=lambda: [0])

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.stored.shape[0] * self.stored.shape[1], self.good_bands.size

    def rows(self, start: int, stop: int, bands: Bands = _ALL) -> Floats:
        wanted = _as_slice(self.good_bands[bands])
        self._touch(stop - start)
        return self._decode(self._stored_at(slice(start, stop), _ALL)[:, :, wanted], (_ALL, wanted))

    def blank(self, start: int, stop: int) -> Mask:
        """(rows, columns) the pixels that are stored as zeros, like the part of a copy that has not arrived."""
        blank: Mask = self.stored[start:stop, :, self.good_bands[self.good_bands.size // 2]] == 0
        if blank.any():
            blank[blank] = ~self._stored_at(slice(start, stop), _ALL)[blank].any(axis=1)
        return blank

    def take(self, pixels: Integers) -> Floats:
        """The spectra of some pixels, which is quickest if they ascend."""
        row, column = np.divmod(pixels, self.stored.shape[1])
        parts = np.flatnonzero(np.diff(row // max(_HELD_BYTES // 4 // self.stored[0].nbytes, 1))) + 1
        values = []
        for rows, columns in zip(np.split(row, parts), np.split(column, parts), strict=True):
            self._touch(int(np.count_nonzero(np.diff(rows))) + 1)
            values.append(self._decode(self._stored_at(rows, columns), (columns, _ALL)))
        return (np.concatenate(values) if parts.size else values[0])[:, _as_slice(self.good_bands)]

    @property
    def is_in_planes(self) -> bool:
        """Each band of a large file lies by itself, so many rows at once take little longer than one."""
        return isinstance(self.data, mmap.mmap) and self.stored.strides[2] > self.stored.strides[0]

    def _stored_at(self, rows: Bands, columns: Bands) -> NDArray[Any]:
        if not self.is_in_planes:
            return self.stored[rows, columns]
        planes = self.stored.transpose(2, 0, 1)
        copy = np.empty((len(planes), *planes[0][rows, columns].shape), planes.dtype)
        for first in range(0, len(planes), _PLANES_AT_ONCE):
            copy[first : first + _PLANES_AT_ONCE] = planes[first : first + _PLANES_AT_ONCE, rows, columns]
            release_pages(self.data)
        return np.moveaxis(copy, 0, -1)

    def _touch(self, rows: int) -> None:
        self._touched_rows[0] += rows
        if self._touched_rows[0] * self.stored[0].nbytes > _HELD_BYTES:
            self._touched_rows[0] = rows
            release_pages(self.data)

    def _take(self, pixels: range | Integers) -> Floats:
        columns = self.stored.shape[1]
        if isinstance(pixels, range) and pixels.step == 1 and len(pixels) >= columns:
            first, skipped = divmod(pixels.start, columns)
            block = self.rows(first, -(-pixels.stop // columns))
            return block.reshape(-1, self.shape[1])[skipped : skipped + len(pixels)]
        return self.take(np.asarray(pixels, dtype=np.intp))

    def _decode(self, stored: NDArray[Any], place: tuple[Bands, Bands]) -> Floats:
        with np.errstate(all="ignore"):
            as_stored = self.no_data is None and self.offset is None and self.gain is None and stored.flags.aligned
            values = stored.astype(np.float32, copy=not as_stored)
            if self.no_data is not None:
                values[stored == self.no_data] = np.nan
            if self.offset is not None:
                values -= self.offset[place]
            if self.gain is not None:
                values *= self.gain[place]
        return values


def _as_slice(bands: Integers) -> Bands:
    """Even steps as a slice, which needs no copy."""
    steps = np.diff(bands)
    is_even = steps.size and steps[0] > 0 and (steps == steps[0]).all()
    return slice(int(bands[0]), int(bands[-1]) + 1, int(steps[0])) if is_even else bands


class GridPositions(LazyArray):
    """Each pixel's x and y from the first: in µm, or in pixels where their size is not known."""

    def __init__(self, image: Image) -> None:
        self.shape = image.rows * image.columns, 2
        self._image = image

    def _take(self, pixels: range | Integers) -> Floats:
        numbers = np.arange(pixels.start, pixels.stop, pixels.step) if isinstance(pixels, range) else pixels
        row, column = np.divmod(numbers, self._image.columns)
        positions: Floats = np.column_stack([column, row]) * np.array(self._image.pixel_um or (1.0, 1.0))
        return positions


def image_rows(spectra: Spectra, start: int, stop: int, bands: Bands = _ALL) -> Floats:
    """Rows of any image as (rows, columns, bands), scaled and calibrated. `bands` are indices into `spectra.x`.

    This is the quickest way to the values: they keep the file's order in memory, and may be a read-only view.
    """
    return as_pixels(spectra).rows(start, stop, bands)


def as_pixels(spectra: Spectra) -> Pixels:
    """The pixels of any image, whether they are decoded already or not."""
    if spectra.image is None:
        raise ValueError("the spectra are no image")
    owner: object = spectra.y
    if isinstance(owner, Pixels):
        return owner
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    stored = spectra.y.reshape(spectra.image.rows, spectra.image.columns, spectra.x.size)
    return Pixels(owner if isinstance(owner, mmap.mmap) else b"", stored, np.arange(spectra.x.size))
