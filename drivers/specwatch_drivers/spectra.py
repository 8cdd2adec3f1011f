"""The type that every reader and instrument delivers."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from specwatch_drivers.units import XUnit, YUnit

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Origin:
    """What a file says of itself, besides the numbers."""

    format: str = "unknown"
    # True only where a count or an end mark shows that nothing is missing.
    proven_complete: bool = False
    sample_name: str | None = None
    instrument: str | None = None
    operator: str | None = None
    # Without a zone where the file names none.
    measured_at: datetime | None = None
    scans: int | None = None
    # True for reflection, False for transmission, whatever the y unit is called.
    reflection: bool | None = None
    simulated: bool = False
    # Why the file, though readable, may not hold all that was measured. Such a sample is never cleared.
    doubt: str | None = None
    # What the reader had to infer, as plain sentences for the verdict.
    assumptions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    """The grid of an image's pixels, which fill a row before the next begins."""

    rows: int
    columns: int
    pixel_um: tuple[float, float] | None = None  # width and height, where the file gives them


@dataclass(frozen=True, eq=False)
class Spectra:
    """A run of spectra that share an axis and units."""

    x: Floats  # (points,), in the file's order
    y: Floats  # (spectra, points); may be a read-only view of the file's bytes, or be decoded as it is indexed
    x_unit: XUnit = "unknown"
    y_unit: YUnit = "unknown"
    positions: Floats | None = None  # (spectra, 2) stage x and y, in µm; in pixels for an image without `pixel_um`
    sample_ids: tuple[str, ...] | None = None  # one a spectrum, from a sample_id column
    names: tuple[str, ...] | None = None  # one a spectrum: titles or column headings
    # True only where the file itself says that these are repeats of one measurement.
    repeats: bool = False
    origin: Origin = field(default_factory=Origin)
    image: Image | None = None

    def __post_init__(self) -> None:
        if self.x.ndim != 1 or self.y.ndim != 2 or self.y.shape[1] != self.x.size:
            raise ValueError(f"y must be spectra by {self.x.size} points, but its shape is {self.y.shape}")
        if self.image and self.image.rows * self.image.columns != len(self):
            raise ValueError(f"{len(self)} spectra do not fill {self.image.rows} rows and {self.image.columns} columns")
        for name in ("positions", "sample_ids", "names"):
            column = getattr(self, name)
            if column is not None and len(column) != len(self):
                raise ValueError(f"there are {len(self)} spectra but {len(column)} {name}")

    def __len__(self) -> int:
        return len(self.y)
