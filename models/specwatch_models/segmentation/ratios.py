"""An image as ratios of light, in which a pixel that is part holder is the sum of its parts."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.conversion import convert_y
from specwatch_drivers.pixels import Pixels
from specwatch_drivers.spectra import Floats, Integers
from specwatch_drivers.units import YUnit

_NOT_ADDITIVE = ("absorbance", "log_inverse_reflectance", "kubelka_munk")
# A camera has some dead elements. A pixel that lacks more of its bands is missing.
_MAX_DEAD = 0.1
# Values a block, so that it stays in the processor's cache.
_BLOCK_VALUES, _BLOCK_VALUES_IN_PLANES = 400_000, 4_000_000


def additive_unit(unit: YUnit) -> YUnit:
    return "reflectance" if unit in _NOT_ADDITIVE else unit


@dataclass(frozen=True, eq=False)
class Ratios:
    pixels: Pixels
    unit: YUnit  # of the pixels
    bands: slice  # those that matter

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.stored.shape[0], self.pixels.stored.shape[1]

    def of(self, y: Floats) -> Floats:
        return convert_y(y, self.unit, additive_unit(self.unit))

    def in_own_unit(self, ratios: Floats) -> Floats:
        return convert_y(ratios, additive_unit(self.unit), self.unit)

    def lines(self, rows: Integers) -> Floats:
        """(rows, columns, bands), with NaN for a missing pixel."""
        lines = np.empty((rows.size, self.shape[1], self.pixels.good_bands[self.bands].size), np.float32)
        for values, row in zip(lines, rows.tolist(), strict=True):
            values[:] = _mended(self.of(self.pixels.rows(row, row + 1, self.bands))[0])
            values[self.pixels.blank(row, row + 1)[0]] = np.nan
        return lines

    def project(self, start: int, stop: int, basis: Floats) -> Floats:
        """(rows, features, columns) from a (features, bands) basis, with NaN for a missing pixel."""
        columns = self.shape[1]
        features = np.empty((stop - start, len(basis), columns), np.float32)
        size = _BLOCK_VALUES_IN_PLANES if self.pixels.is_in_planes else _BLOCK_VALUES
        step = max(size // (columns * basis.shape[1]), 1)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            values, block = self.of(self.pixels.rows(first, last, self.bands)), features[first - start : last - start]
            np.matmul(basis, values.transpose(0, 2, 1), out=block)
            by_pixel = block.transpose(0, 2, 1)
            if (faulty := ~np.isfinite(block[:, 0])).any():
                by_pixel[faulty] = _mended(values[faulty]) @ basis.T
            by_pixel[self.pixels.blank(first, last)] = np.nan
        return features


def _mended(values: Floats) -> Floats:
    """A band without a value takes that of the one before it."""
    good = np.abs(values) < 1e12
    if good.all():
        return values
    source = np.maximum.accumulate(np.where(good, np.arange(values.shape[1]), good.argmax(axis=1)[:, None]), axis=1)
    mended = np.take_along_axis(values, source, axis=1)
    mended[good.mean(axis=1) < 1 - _MAX_DEAD] = np.nan
    return mended
