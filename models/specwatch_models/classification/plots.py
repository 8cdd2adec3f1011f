"""The pictures of a classifier's validation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from specwatch_models.classification.capability import BLEND_SHARES, GRID_POINTS, PARTICLE_COUNTS, MatrixCapability
from specwatch_models.classification.mislabelled import Suspect
from specwatch_models.classification.retention import thin
from specwatch_models.classification.search import Search
from specwatch_models.classification.tables import describe_kernel
from specwatch_models.classification.validation_result import ValidationResult
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.pipeline import fit_steps
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.reporting.blocks import Picture
from specwatch_models.reporting.figures import BLUE, GREEN, GREY, ORANGE, RED, draw, label_spectra

# Warm colours are kept for banned classes, which also get thick lines and crosses.
_COOL = ("#0072b2", "#009e73", "#56b4e9", "#7b5cb8", "#666666", "#8a9a1b", "#1b2f6b", "#17a5b0")
_WARM = ("#d55e00", "#b2182b", "#e69f00", "#cc79a7", "#7f3b08")
_LINES = ("-", "--", ":", "-.")
_MARKERS = ("o", "s", "^", "D", "v")
_MAX_IN_LEGEND = 40
_SCORES_OF_CLASS = 150


def class_spectra(result: ValidationResult) -> Picture:
    library = result.library

    def paint(axes: Axes) -> None:
        lines = {}
        for name, (colour, round_) in _styles(result).items():
            rows = library.labels == name
            mean = np.average(library.y[rows], axis=0, weights=result.weights[rows])
            width = 1.9 if name in result.banned else 1.0
            (lines[name],) = axes.plot(library.grid.x, mean, _LINES[round_ % len(_LINES)], color=colour, lw=width)
        label_spectra(axes, library.grid)
        _legend(axes, lines, result)

    return draw("The mean spectrum of each class, before preprocessing.", paint, height=_height(result))


def score_plot(result: ValidationResult) -> Picture:
    library = result.library
    assert library.labels is not None
    codes = np.unique(library.labels, return_inverse=True)[1]
    samples = np.unique(library.sample_ids, return_inverse=True)[1]
    rows = thin(codes, samples, result.weights, np.full(codes.max() + 1, _SCORES_OF_CLASS), seed=0)[0]
    features = fit_steps(Recipe.model_validate(result.recipe).steps, library.grid.x, library.y[rows])[1]
    centred = features - features.mean(axis=0)
    loadings, squares = principal_axes(centred, 3)
    scores = np.pad(centred @ loadings, ((0, 0), (0, 3 - squares.size)))
    explained = np.pad(squares, (0, 3 - squares.size)) / (np.square(centred, dtype=np.float64).sum() or 1)
    labels, size = library.labels[rows], 18 if rows.size < 600 else 7

    def paint(*panels: Axes) -> None:
        marks = {}
        for upward, axes in enumerate(panels, 1):
            for name, (colour, round_) in _styles(result).items():
                marker = "X" if name in result.banned else _MARKERS[round_ % len(_MARKERS)]
                own = scores[labels == name]
                area = size * (1.8 if name in result.banned else 1)
                marks[name] = axes.scatter(own[:, 0], own[:, upward], area, colour, marker=marker, lw=0, alpha=0.75)
            axes.set(xlabel=f"PC 1 ({explained[0]:.0%})", ylabel=f"PC {upward + 1} ({explained[upward]:.0%})")
        _legend(panels[-1], marks, result)

    shown = f", for up to {_SCORES_OF_CLASS} spectra of each class" if rows.size < len(library) else ""
    return draw(f"Principal component scores after preprocessing{shown}.", paint, panels=2, height=_height(result))


def pod_curves(found: MatrixCapability) -> Picture:
    def paint(left: Axes, right: Axes) -> None:
        for number, pod in enumerate(found.pods):
            style = {
                "color": _WARM[number % len(_WARM)],
                "marker": _MARKERS[number % len(_MARKERS)],
                "ms": 4,
                "lw": 1.2,
            }
            left.plot(PARTICLE_COUNTS, pod.particles, **style)  # type: ignore[arg-type]
            right.plot(BLEND_SHARES, pod.blends, label=_short(pod.material), **style)  # type: ignore[arg-type]
        left.set(xscale="log", xlabel=f"Banned particles in a map of {GRID_POINTS} points", ylabel="Detected")
        left.set_xticks(ticks := [1, 2, 3, 5, 10, 20, 50, 100], list(map(str, ticks)))
        left.xaxis.set_minor_locator(NullLocator())
        right.set(xlabel="Banned share of one spectrum", xlim=(0, 1.03))
        right.xaxis.set_major_formatter(PercentFormatter(1))
        for axes in (left, right):
            axes.axhline(0.95, color=GREY, lw=0.8, ls="--")
            axes.set_ylim(-0.03, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        right.figure.legend(loc="outside right upper")

    return draw(f"{found.matrix}: the probability of detection. The dashed line is 95%.", paint, panels=2, height=2.6)


def tuning_curves(result: ValidationResult, search: Search) -> Picture:
    chosen = search.chosen
    families = list(dict.fromkeys(each.family for each in search.tried if each.family.steps == chosen.family.steps))

    def curve(family: object, figure: str) -> tuple[list[float], list[float]]:
        points = {each.C: getattr(found, figure).value for each, found in search.tried.items() if each.family == family}
        return list(points), [np.nan if value is None else value for value in points.values()]

    def paint(*panels: Axes) -> None:
        for number, family in enumerate(families):
            width = 2.2 if family == chosen.family else 1
            colour = _COOL[number % len(_COOL)]
            panels[-1].plot(*curve(family, "error"), ".-", color=colour, lw=width, label=describe_kernel(family))
        panels[-1].set_ylabel("Wrong class")
        if result.banned:
            for figure, style, colour in (("precision", "s--", BLUE), ("recall", "^:", ORANGE), ("f1", "o-", GREEN)):
                panels[0].plot(
                    *curve(chosen.family, figure),
                    style,
                    color=colour,
                    ms=4,
                    label=figure.replace("recall", "sensitivity").capitalize(),
                )
            panels[0].set_ylabel("Banned against permitted")
        path = curve(chosen.family, "error")[0]
        for axes in panels:
            axes.axvline(chosen.C, color=GREY, lw=0.8, ls="--")
            axes.set(xscale="log", xlabel="C")
            if 1 < len(path) <= 10:
                axes.set_xticks(path, [f"{C:g}" for C in path])
                axes.xaxis.set_minor_locator(NullLocator())
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3 if result.banned else 6)

    caption = f"Held-out single spectra against C, with the chosen preprocessing. The dashed line is C = {chosen.C:g}."
    return draw(caption, paint, panels=2 if result.banned else 1, height=3.2)


def suspect_plot(result: ValidationResult, suspect: Suspect) -> Picture:
    library = result.library
    own = (library.sample_ids == suspect.sample_id) & (library.labels == suspect.label)
    shown = own if suspect.whole_sample else library.sources == suspect.source

    def paint(axes: Axes) -> None:
        lines = {}
        for name, rows, colour, width in (
            (f"other {suspect.label}", (library.labels == suspect.label) & ~own, BLUE, 1.0),
            (suspect.looks_like, library.labels == suspect.looks_like, RED, 1.0),
            (suspect.source, shown, "black", 1.3),
        ):
            mean = library.y[rows].mean(axis=0)
            (lines[name],) = axes.plot(library.grid.x, (mean - mean.mean()) / (mean.std() or 1), color=colour, lw=width)
        label_spectra(axes, library.grid)
        axes.set_ylabel("Scaled to one size")
        axes.legend(lines.values(), map(_short, lines))

    return draw(f"{suspect.source} beside the means of the two classes.", paint, height=2.8)


def _styles(result: ValidationResult) -> dict[str, tuple[str, int]]:
    """Each class's colour, and how often that colour was used before. Banned classes come last, to lie on top."""
    assert result.library.labels is not None
    names: list[str] = np.unique(result.library.labels).tolist()
    permitted = [name for name in names if name not in result.banned]
    sides = (
        (permitted, _COOL if result.banned else _COOL[:2] + _WARM + _COOL[2:]),
        ([name for name in names if name in result.banned], _WARM),
    )
    return {
        name: (colours[number % len(colours)], number // len(colours))
        for side, colours in sides
        for number, name in enumerate(side)
    }


def _height(result: ValidationResult) -> float:
    return max(3.8, 0.175 * min(len(_styles(result)), _MAX_IN_LEGEND) + 0.3)


def _legend(axes: Axes, handles: dict[str, Any], result: ValidationResult) -> None:
    shown = list(handles)[-_MAX_IN_LEGEND:]
    names = [_short(name) + (" (banned)" if name in result.banned else "") for name in shown]
    axes.figure.legend([handles[name] for name in shown], names, loc="outside right upper")


def _short(name: str) -> str:
    return name if len(name) <= 32 else f"{name[:15]}…{name[-16:]}"
