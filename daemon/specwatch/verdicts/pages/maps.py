"""A map's cells as a few SVG paths, with its suspects marked."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from specwatch.verdicts.evidence import INVALID, UNLIKE, MapPicture

_THINNEST = 18
# Smaller cells have no room for a sign, and more rings would hide the map.
_SMALLEST_SIGNED, _MAX_RINGS = 7, 150
_SIGNS = {UNLIKE: "M{}.25 {}.25l.5 .5m0-.5l-.5 .5", INVALID: "M{}.25 {}.5h.5"}


@dataclass(frozen=True)
class Mark:
    x: float  # in percent of the map
    y: float
    rank: int | None


@dataclass(frozen=True)
class MapDrawing:
    picture: MapPicture
    width: int
    height: int
    paths: Mapping[str, str]  # by style; each is stroked one cell wide
    signs: Mapping[str, str]
    marks: list[Mark]


def draw_map(picture: MapPicture, styles: Mapping[int, str], banned: Collection[int], longest: int) -> MapDrawing:
    """`styles` gives each code its style; cells of other codes stay blank. Stage y runs upwards."""
    columns, rows = picture.columns, picture.rows
    width, height = _size(picture, longest)
    signs: dict[str, str] = defaultdict(str)
    if min(width / columns, height / rows) >= _SMALLEST_SIGNED:
        for cell, code in enumerate(picture.cells):
            if code in _SIGNS:
                signs[styles[code]] += _SIGNS[code].format(cell % columns, rows - 1 - cell // columns)
    hits = [cell for cell, code in enumerate(picture.cells) if code in banned]
    ranks: dict[int, int | None] = dict.fromkeys(hits if len(hits) <= _MAX_RINGS else ())
    # The strongest comes last, and so lies on top.
    for rank, cell in sorted(picture.numbered.items(), reverse=True):
        ranks.pop(cell, None)
        ranks[cell] = rank
    marks = [
        Mark(round(100 * (cell % columns + 0.5) / columns, 1), round(100 - 100 * (cell // columns + 0.5) / rows, 1), n)
        for cell, n in ranks.items()
    ]
    return MapDrawing(picture, width, height, _paths(picture, styles), signs, marks)


def _size(picture: MapPicture, longest: int) -> tuple[int, int]:
    """In pixels, true to the shape of the area."""
    width, height = (
        (high - low) * cells / max(cells - 1, 1)
        for (low, high), cells in ((picture.x_range, picture.columns), (picture.y_range, picture.rows))
    )
    scale = longest / (max(width, height) or 1)
    return max(round(width * scale), _THINNEST), max(round(height * scale), _THINNEST)


def _paths(picture: MapPicture, styles: Mapping[int, str]) -> dict[str, str]:
    columns = picture.columns
    steps: dict[str, list[str]] = defaultdict(list)
    for row in range(picture.rows):
        pens: dict[str, int] = {}
        start, style = 0, None
        for column, following in enumerate([*map(styles.get, picture.cells[row * columns : (row + 1) * columns]), ""]):
            if following == style:
                continue
            if style:
                move = f"m{start - pens[style]} 0" if style in pens else f"M{start} {picture.rows - 1 - row}.5"
                steps[style].append(f"{move}h{column - start}")
                pens[style] = column
            start, style = column, following
    return {style: "".join(parts) for style, parts in steps.items()}
