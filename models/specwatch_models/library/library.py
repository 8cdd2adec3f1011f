"""A lab's reference spectra, on one grid."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from specwatch_drivers.conversion import Grid
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_drivers.units import XUnit, YUnit

Texts = NDArray[np.str_]


class LibraryError(SpecwatchError):
    """The library cannot be used. The message names the rows or files."""


@dataclass(frozen=True, eq=False)
class Library:
    name: str
    grid: Grid
    y: Floats  # (spectra, points), all finite
    sample_ids: Texts  # (spectra,)
    sources: Texts  # (spectra,) file name or table row, for messages
    labels: Texts | None = None  # (spectra,)
    targets: Floats | None = None  # (spectra,), all finite
    target_heading: str | None = None  # as the file spells it, which may give the unit
    # (spectra,) True for a point of a map, which is never averaged with another.
    mapped: Mask | None = None
    # The units that the library came in, assumed for exports that state none.
    source_x_unit: XUnit = "unknown"
    source_y_unit: YUnit = "unknown"
    simulated: bool = False
    # What loading left out or assumed, as plain sentences.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.y)

    @property
    def of_maps(self) -> bool:
        return self.mapped is not None and bool(self.mapped.mean() > 0.5)

    def take(self, rows: Integers | Mask) -> "Library":
        return replace(
            self,
            y=self.y[rows],
            sample_ids=self.sample_ids[rows],
            sources=self.sources[rows],
            labels=None if self.labels is None else self.labels[rows],
            targets=None if self.targets is None else self.targets[rows],
            mapped=None if self.mapped is None else self.mapped[rows],
        )


def class_codes(labels: Texts, classes: tuple[str, ...]) -> Integers:
    """Each label's index in `classes`."""
    names, named = np.unique(labels, return_inverse=True)
    codes: Integers = np.array([classes.index(name) for name in names], np.intp)[named]
    return codes
