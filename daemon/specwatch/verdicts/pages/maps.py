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
    outline: str


def draw_map(picture: MapPicture, styles: Mapping[int, str], banned: Collection[int], longest: int) -> MapDrawing:
    """`styles` gives each code its style; cells of other codes stay blank. Stage y runs upwards."""
    picture = _bottom_up(picture) if picture.top_down else picture
    columns, rows = picture.columns, picture.rows
    width, height = _size(picture, longest)
    signs: dict[str, str] = defaultdict(str)
    if min(width / columns, height / rows) >= _SMALLEST_SIGNED:
        for cell, code in enumerate(picture.cells):
            if code in _SIGNS:
                signs[styles[code]] += _SIGNS[code].format(cell % columns, rows - 1 - cell // columns)
    hits = [cell for cell, code in enumerate(picture.cells) if code in banned]
    ranks: dict[int, int | None] = dict.fromkeys(hits if len(hits) <= _MAX_RINGS and not picture.particles else ())
    # The strongest comes last, and so lies on top.
    for rank, cell in sorted(picture.numbered.items(), reverse=True):
        ranks.pop(cell, None)
        ranks[cell] = rank
    marks = [
        Mark(round(100 * (cell % columns + 0.5) / columns, 1), round(100 - 100 * (cell // columns + 0.5) / rows, 1), n)
        for cell, n in ranks.items()
    ]
    return MapDrawing(picture, width, height, _paths(picture, styles), signs, marks, _outline(picture))


def _bottom_up(picture: MapPicture) -> MapPicture:
    columns, last = picture.columns, picture.rows - 1

    def turned(cell: int) -> int:
        return (last - cell // columns) * columns + cell % columns

    cells = [code for row in range(last, -1, -1) for code in picture.cells[row * columns : (row + 1) * columns]]
    numbered = {rank: turned(cell) for rank, cell in picture.numbered.items()}
    outlined = list(map(turned, picture.outlined))
    return picture.model_copy(update={"cells": cells, "numbered": numbered, "outlined": outlined})


def _outline(picture: MapPicture) -> str:
    """The sides of the outlined cells that none of them shares with another."""
    cells = {(cell % picture.columns, picture.rows - 1 - cell // picture.columns) for cell in picture.outlined}
    sides = [f"M{x} {y + at}h1" for x, y in cells for at in (0, 1) if (x, y + 2 * at - 1) not in cells]
    sides += [f"M{x + at} {y}v1" for x, y in cells for at in (0, 1) if (x + 2 * at - 1, y) not in cells]
    return "".join(sorted(sides))


def _size(picture: MapPicture, longest: int) -> tuple[int, int]:
    """In pixels, true to the shape of the area."""
    width, height = (
        abs(high - low) * cells / max(cells - 1, 1)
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
