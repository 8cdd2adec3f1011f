"""Drawing for reports, without pyplot, so that no window or global state is involved."""

import base64
import io
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specwatch_drivers.conversion import Grid
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS
from specwatch_models.reporting.blocks import Picture

# Told apart with any kind of colour vision.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#666666"


def draw(caption: str, paint: Callable[..., object], *, panels: int = 1, height: float = 3.8) -> Picture:
    """Call `paint` with one `Axes` for each panel, and give the result as a picture."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        # A dollar sign in a class name is no formula.
        matplotlib.rc("text", parse_math=False)
        matplotlib.rc("font", size=9)
        matplotlib.rc("axes.spines", top=False, right=False)
        matplotlib.rc("legend", frameon=False, fontsize=8)
        # The tables still spell a name whose letters the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(9, height), dpi=130, layout="constrained")
        paint(*figure.subplots(1, panels, squeeze=False)[0])
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png")
    return Picture("data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode(), caption)


def label_spectra(axes: Axes, grid: Grid) -> None:
    axes.set(xlabel=X_SYMBOLS[grid.x_unit], ylabel=Y_SYMBOLS[grid.y_unit])
    # Wavenumbers run downwards by custom.
    axes.set_xlim(*grid.x[[-1, 0] if grid.x_unit == "cm-1" else [0, -1]])
