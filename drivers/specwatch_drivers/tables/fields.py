"""What a table says about each spectrum, beside its numbers: sample, label, position, units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from specwatch_drivers.cells import from_text
from specwatch_drivers.errors import ReadError
from specwatch_drivers.spectra import Floats, Spectra
from specwatch_drivers.tables.dialect import find_decimal, parse_number
from specwatch_drivers.vocabulary import reflection_of, settle_scale, x_unit_of, y_unit_of, y_unit_of_mode

ID_KEYS = ("sampleid", "samplenumber", "sampleno", "sampleno.", "samplenr", "samplenr.", "probennummer", "probennr.")
NAME_KEYS = ("name", "samplename", "sample", "id", "title")
MODE_KEYS = ("mode", "measurement mode", "data mode", "photometric mode", "ordinate", "y axis", "unit", "units")
_POSITIONS_IN_UM = ("xum", "yum")
_POSITION_KEYS = (_POSITIONS_IN_UM, ("stagex", "stagey"), ("x", "y"), ("col", "row"), ("column", "row"))
_YES = ("yes", "true", "1")


def key_of(heading: str) -> str:
    """One spelling for `sample_id`, `Sample ID` and `SampleID`."""
    return re.sub(r"[\s_\-:#]", "", heading.casefold().replace("μ", "u").replace("(um)", "um"))


@dataclass(frozen=True)
class Fields:
    """Named columns of text, each with a cell for every spectrum or file."""

    columns: list[tuple[str, list[str]]]
    places: Sequence[str]  # like "row 12", for messages

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _ in self.columns if heading]

    def get(self, *names: str) -> list[str] | None:
        """The first of these columns that there is."""
        for name in names:
            found = [cells for heading, cells in self.columns if key_of(heading) == key_of(name)]
            if any(cells != found[0] for cells in found[1:]):
                raise ReadError(f'the table has {len(found)} columns called "{name}"')
            if found:
                return [from_text(cell) for cell in found[0]]
        return None

    def sample_ids(self) -> list[str] | None:
        """`sample_id`, or else sample numbers, unless some are blank or they only count the named spectra."""
        if (ids := self.get("sample_id")) is not None:
            return ids
        numbers = self.get(*ID_KEYS) or [""]
        counting = numbers == [str(number + 1) for number in range(len(numbers))] and self.get(*NAME_KEYS)
        return numbers if all(numbers) and not counting else None


@dataclass(frozen=True)
class Described:
    """Spectra with what their file says about each of them."""

    runs: list[Spectra]
    fields: Fields  # for the spectra of all runs, in order

    @classmethod
    def bare(cls, runs: list[Spectra]) -> "Described":
        return cls(runs, Fields([], [f"spectrum {number + 1}" for number in range(sum(map(len, runs)))]))


def apply_fields(spectra: Spectra, fields: Fields) -> list[Spectra]:
    """Give the spectra their sample ids, names, positions and units. Where the units change, a new run begins."""
    ids, names = fields.sample_ids(), fields.get(*NAME_KEYS)
    if ids and not any(ids):
        ids = None
    if ids and not all(ids):
        raise ReadError(f"{fields.places[ids.index('')]} has no sample_id")
    positions, notes = _positions(fields)
    x_units = [x_unit_of(cell) for cell in fields.get("x_unit") or []] or [spectra.x_unit] * len(spectra)
    modes = fields.get(*MODE_KEYS) if spectra.y_unit == "unknown" else None
    y_units = [y_unit_of(cell) for cell in fields.get("y_unit") or []] or [y_unit_of_mode(cell) for cell in modes or []]
    y_units = y_units or [spectra.y_unit] * len(spectra)
    geometry = {cell.lower() for cell in fields.get("geometry", "mode") or ()}
    origin = replace(
        spectra.origin,
        simulated=spectra.origin.simulated or any(cell.lower() in _YES for cell in fields.get("simulated") or ()),
        reflection=True if geometry == {"reflection"} else False if geometry == {"transmission"} else None,
    )

    runs, start = [], 0
    for (x_unit, y_unit), members in groupby(zip(x_units, y_units, strict=True)):
        part = slice(start, start := start + len(list(members)))
        y_unit, scale_notes = settle_scale(y_unit, spectra.y[part])
        run = Spectra(
            spectra.x,
            spectra.y[part],
            x_unit,
            y_unit,
            positions=None if positions is None else positions[part],
            sample_ids=tuple(ids[part]) if ids else None,
            names=tuple(names[part]) if names else spectra.names and spectra.names[part],
            origin=replace(
                origin,
                reflection=reflection_of(y_unit) or origin.reflection,
                assumptions=(*origin.assumptions, *notes, *scale_notes),
            ),
        )
        runs.append(run)
    return runs


def _positions(fields: Fields) -> tuple[Floats | None, tuple[str, ...]]:
    keys = {key_of(heading) for heading in fields.headings}
    for pair in _POSITION_KEYS:
        if not keys.issuperset(pair):
            continue
        cells = [cell for key in pair for cell in fields.get(key) or ()]
        decimal = find_decimal(cells[:200], ";")
        positions = np.array([parse_number(cell, decimal) for cell in cells], dtype=float).reshape(2, -1).T
        if np.isfinite(positions).all():
            note = f'The columns "{pair[0]}" and "{pair[1]}" are taken as positions in a map.'
            return positions, () if pair == _POSITIONS_IN_UM else (note,)
    return None, ()
