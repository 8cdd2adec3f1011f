"""A picture of what was read: a panel for each pair of units, and an image of each map."""

import io
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specwatch_drivers.pixels import image_rows
from specwatch_drivers.spectra import Integers, Spectra
from specwatch_drivers.units import Y_SYMBOLS, XUnit, YUnit

_SPECTRA_DRAWN = 60
_IN_LEGEND = 10
_MAPS_DRAWN = 4
_ROWS_DRAWN = 600
_X_TITLES: dict[XUnit, str] = {
    "nm": "Wavelength (nm)",
    "um": "Wavelength (µm)",
    "cm-1": "Wavenumber (cm⁻¹)",
    "unknown": "x (unit not stated)",
}


def plot_bytes(
    runs: list[tuple[str, Spectra]], image_format: str, segmented: Sequence[tuple[str, Spectra, Integers]] = ()
) -> bytes:
    """`segmented` gives images with the number of each pixel's particle, or a negative one."""
    panels: dict[tuple[XUnit, YUnit], list[tuple[str, Spectra]]] = defaultdict(list)
    for name, run in runs:
        panels[run.x_unit, run.y_unit].append((_title(name, run), run))
    maps = [each for panel in panels.values() for each in panel if each[1].positions is not None and len(each[1]) > 1]
    count = len(panels) + len(maps[:_MAPS_DRAWN]) + len(segmented[:_MAPS_DRAWN])
    image = io.BytesIO()
    # A name with dollar signs is no formula, and one with letters that the font lacks is no fault.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(10, 3.8 * count), layout="constrained")
        # Each in a part of its own, so that one panel's legend does not narrow the others.
        all_axes = (part.add_subplot() for part in figure.subfigures(count, squeeze=False).flat)
        for units, members in panels.items():
            _draw_spectra(next(all_axes), *units, members)
        for name, run in maps[:_MAPS_DRAWN]:
            _draw_map(next(all_axes), name, run)
        for name, run, labels in segmented[:_MAPS_DRAWN]:
            _draw_particles(next(all_axes), _title(name, run), run, labels)
        figure.savefig(image, format=image_format, dpi=110)
    return image.getvalue()


def _title(name: str, run: Spectra) -> str:
    return "".join(c if c.isprintable() else "?" for c in name) + (" (simulated)" if run.origin.simulated else "")


def _draw_particles(axes: Axes, name: str, run: Spectra, labels: Integers) -> None:
    (rows, columns), step = labels.shape, -(-max(labels.shape) // _ROWS_DRAWN)
    shown = labels[::step, ::step]
    # Neighbours have near numbers, which get far colours.
    colours = np.ma.masked_where(shown < 0, shown * 7 % 20)
    top_down = run.origin.format == "ENVI"
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5) if top_down else (-0.5, columns - 0.5, -0.5, rows - 0.5)
    origin: Literal["upper", "lower"] = "upper" if top_down else "lower"
    axes.imshow(colours, cmap="tab20", vmin=0, vmax=19, interpolation="nearest", origin=origin, extent=extent)
    count = max(int(labels.max()) + 1, 0)
    axes.set_title(f"{name}: {count:,} {'particle' if count == 1 else 'particles'}, holder in white", loc="left")
    axes.set(xlabel="Column", ylabel="Row")


def _draw_spectra(axes: Axes, x_unit: XUnit, y_unit: YUnit, members: list[tuple[str, Spectra]]) -> None:
    total = sum(len(run) for _, run in members)
    one_file = len({name for name, _ in members}) == 1
    legend: dict[str, Line2D] = {}
    drawn = 0
    for name, run in members:
        rows = np.unique(np.linspace(0, len(run) - 1, max(1, _SPECTRA_DRAWN // len(members))).astype(int))
        drawn += rows.size
        for row in rows:
            titles = run.sample_ids or run.names
            label = titles[row] if titles and one_file and total <= _IN_LEGEND else name
            number = list(legend).index(label) if label in legend else len(legend)
            alpha = 1 if total <= _IN_LEGEND else 0.4
            (legend[label],) = axes.plot(run.x, run.y[row], color=f"C{number % 10}", linewidth=0.8, alpha=alpha)
    title = members[0][0] if one_file else f"{len({name for name, _ in members})} files"
    axes.set_title(title + (f": {drawn} of {total:,} spectra" if drawn < total else ""), loc="left")
    axes.set(xlabel=_X_TITLES[x_unit], ylabel=Y_SYMBOLS[y_unit], xmargin=0)
    axes.grid(alpha=0.25)
    if x_unit == "cm-1":
        axes.invert_xaxis()
    if 1 < len(legend) <= _IN_LEGEND:
        axes.legend(
            legend.values(), [label[:40] for label in legend], fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)
        )


def _draw_map(axes: Axes, name: str, run: Spectra) -> None:
    bands = slice(None, None, max(1, run.x.size // 32))
    unit = "µm"
    if image := run.image:
        step = -(-image.rows // _ROWS_DRAWN)
        rows = range(0, image.rows, step)
        means = np.concatenate([np.nanmean(image_rows(run, row, row + 1, bands)[0, ::step], axis=1) for row in rows])
        drawn = np.add.outer(np.array(rows) * image.columns, np.arange(0, image.columns, step)).ravel()
        positions = np.asarray(run.positions if run.positions is None else run.positions[drawn])
        unit = unit if image.pixel_um else "pixels"
    else:
        positions, means = np.asarray(run.positions), np.nanmean(run.y[:, bands], axis=1)
    low, high = np.nanpercentile(means, (1, 99))
    (x, column), (y, row) = (np.unique(axis, return_inverse=True) for axis in positions.T)
    if min(x.size, y.size) > 1 and x.size * y.size <= 4 * means.size:
        cells = np.full((y.size, x.size), np.nan)
        cells[row, column] = means
        colours: Collection = axes.pcolormesh(x, y, cells, vmin=low, vmax=high, rasterized=True)
        axes.set_aspect("equal")
    else:
        colours = axes.scatter(positions[:, 0], positions[:, 1], c=means, vmin=low, vmax=high)
    if run.origin.format == "ENVI":
        axes.invert_yaxis()  # its first row is the top one
    axes.set_title(f"{name}: map", loc="left")
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    axes.figure.colorbar(colours, ax=axes, label=f"Mean, {Y_SYMBOLS[run.y_unit]}")
