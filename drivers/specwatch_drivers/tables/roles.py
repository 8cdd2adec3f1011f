"""What each column beside the x values is: a sample's spectrum, or something that the instrument made it from.

A column that is left out raises no alert, and samples may be called Dark or Raw. So a heading alone is not enough:
the other columns, or the values, must show that the table is the record of one measurement.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from specwatch_drivers.conversion import convert_y
from specwatch_drivers.errors import NotASampleError, ReadError
from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.axes import MAX_Y, MIN_SPECTRUM_POINTS, is_counter
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import is_y_unit, settle_scale, without_y_unit


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    x: Floats
    y: Floats  # all NaN where the column has a heading and no values
    x_unit: XUnit
    y_unit: YUnit
    headings: tuple[str, ...]  # from the top down
    name: str  # empty where the heading names no sample

    @property
    def heading(self) -> str:
        return self.headings[0] if self.headings else f"column {self.index + 1}"

    @property
    def is_empty(self) -> bool:
        return bool(np.isnan(self.y).all())

    @property
    def level(self) -> float:
        values = np.abs(self.y[np.isfinite(self.y)])
        return float(np.median(values)) if values.size else 0.0


class Role(Enum):
    NAMED = auto()  # a sample, by a name of the analyst's
    RESULT = auto()  # headed by its unit alone
    PROCESSED = auto()
    SIGNAL = auto()  # the detector's reading of the sample
    DARK = auto()
    REFERENCE = auto()
    SPREAD = auto()
    BASELINE = auto()
    REMARK = auto()
    ROW_NUMBER = auto()
    OTHER_AXIS = auto()  # such as the photon energy


_OF_LIGHT = r"(?: (?:signal|spectrum|counts|values?|data|intensity))?(?: ?[(\[].*)?"
_HEADINGS = {
    Role.BASELINE: r"baseline (100|0) ?%t",
    Role.SPREAD: r"(.*\W)?(std?\.? ?dev\.?|standard ?(deviation|error|abweichung)|std\.? ?err(or)?\.?)( ?[(\[].*)?",
    Role.DARK: rf"dark(?: current| reference)?{_OF_LIGHT}",
    Role.REFERENCE: rf"(?:white|(?:white )?ref(?:erence|\.)?|background){_OF_LIGHT}|.* \(ref\.?\)",
    Role.SIGNAL: rf"(?:samples?|target|raw|intensity|(?:photon )?counts){_OF_LIGHT}|.* \(target\)",
    Role.PROCESSED: rf"(?:processed|scope(?: corrected for dark)?|absolute irradiance){_OF_LIGHT}|tgt\./ref\..*",
    Role.REMARK: r"notes?|comments?|remarks?",
    Role.ROW_NUMBER: r"pixel|index|chan(nel|\.) ?#?",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _HEADINGS.items()}
# Of the stages of one measurement, the first that the table has is its spectrum.
_STAGES = (Role.RESULT, Role.PROCESSED, Role.SIGNAL)
_SHORT_FOR_SPREAD = ("sd", "s.d.", "error")


def spectra_among(columns: list[Column], *, by_instrument: bool) -> tuple[list[Column], tuple[str, ...]]:
    """The columns that are samples' spectra, and a sentence for each of the others that has values.

    `by_instrument`: the headings are a program's, and not an analyst's.
    """
    roles = {column: _role(column, before) for before, column in zip([None, *columns], columns, strict=False)}
    unwanted = {Role.SPREAD, Role.BASELINE, Role.REMARK, Role.ROW_NUMBER, Role.OTHER_AXIS}
    light = {column: role for column, role in roles.items() if role not in unwanted}
    if by_instrument or _is_one_measurement(light):
        measured = {role for column, role in light.items() if not column.is_empty}
        stage = next((role for role in _STAGES if role in measured), None)
        if stage or Role.NAMED in measured:
            unwanted |= {Role.DARK, Role.REFERENCE, *_STAGES} - {stage}
        kept = [column for column, role in light.items() if role not in unwanted]
        kept = [_as_stage(column, roles[column]) for column in kept]
    else:
        kept = list(light)
    if all(column.is_empty for column in kept):
        if not kept and Role.BASELINE in roles.values():
            raise NotASampleError("the file holds only baselines")
        raise ReadError("the table has x values but no spectra")
    others = (column for column, role in roles.items() if role in unwanted and not column.is_empty)
    notes = [f'The column "{column.heading}" is no sample and is left out.' for column in others]
    kept, twins = _in_one_unit(kept)
    notes += [f'The column "{column.heading}" is the same spectrum in another unit.' for column in twins]
    return kept, tuple(dict.fromkeys(notes))


def _role(column: Column, before: Column | None) -> Role:
    if _is_reciprocal(column.x, column.y):
        return Role.OTHER_AXIS
    role = next(filter(None, map(_role_of_heading, column.headings)), None)
    if (role is Role.REMARK and not column.is_empty) or (role is Role.ROW_NUMBER and not is_counter(column.y)):
        return Role.NAMED
    if column.heading.lower() in _SHORT_FOR_SPREAD and before and column.level < 0.2 * before.level:
        return Role.SPREAD
    return role or (Role.RESULT if not column.name and any(map(is_y_unit, column.headings)) else Role.NAMED)


def _is_reciprocal(x: Floats, y: Floats) -> bool:
    product = x[0] * y[0]
    ends_fit = abs(x[-1] * y[-1] - product) < 0.002 * product and abs(x[-1] - x[0]) > 0.1 * x[0]
    return bool(ends_fit and x.size >= MIN_SPECTRUM_POINTS and np.allclose(x * y, product, rtol=0.002))


def may_be_spread(heading: str) -> bool:
    return heading.lower() in _SHORT_FOR_SPREAD or _role_of_heading(heading) is Role.SPREAD


def _role_of_heading(heading: str) -> Role | None:
    plain = " ".join(heading[:200].lower().replace("_", " ").split())
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(plain)), None)


def _as_stage(column: Column, role: Role) -> Column:
    """The heading of a stage is no sample's name, and the unit of the file's result is not that of a raw signal."""
    y_unit = "counts" if role is Role.SIGNAL and column.level > MAX_Y else column.y_unit
    return replace(column, y_unit=y_unit, name="" if _role_of_heading(column.name) else column.name)


def _is_one_measurement(roles: dict[Column, Role]) -> bool:
    """True where all columns have a role, or there are a dark and a reference that look the part."""
    present = set(roles.values())
    in_counts = any(role is not Role.NAMED and column.level > MAX_Y for column, role in roles.items())
    if Role.NAMED not in present:
        return len(present) > 1 and (in_counts or (Role.RESULT in present and Role.SIGNAL not in present))
    darkest = min(roles, key=lambda column: column.level or np.inf) if Role.DARK in present else None
    is_dark = darkest is not None and any(c.level <= darkest.level for c, role in roles.items() if role is Role.DARK)
    return is_dark and Role.REFERENCE in present and in_counts and not present & {*_STAGES}


def _in_one_unit(columns: list[Column]) -> tuple[list[Column], list[Column]]:
    """Part the columns from their twins, which have the same name and, once converted, the same values."""
    if len({column.y_unit for column in columns}) == 1:
        return columns, []
    kept, twins = [], []
    namesakes: dict[str, Column] = {}
    for column in columns:
        name = without_y_unit(column.name)
        if name in namesakes and _are_twins(namesakes[name], column):
            twins.append(column)
        else:
            kept.append(column)
            namesakes[name] = column
    return kept, twins


def _are_twins(one: Column, other: Column) -> bool:
    units = {one.y_unit, other.y_unit}
    if len(units) == 1 or units & {"unknown", "counts"} or not np.array_equal(one.x, other.x):
        return False
    first, second = (convert_y(c.y, settle_scale(c.y_unit, c.y)[0], "transmittance") for c in (one, other))
    # Each is rounded in its own unit, and may be clipped at the ends of its range.
    return bool(np.mean(np.isclose(first, second, rtol=0.012, atol=0.001)) > 0.95)
