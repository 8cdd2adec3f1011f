"""What each kind of library is read into, before its spectra share a grid."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from specwatch_drivers.spectra import Spectra
from specwatch_drivers.tables.fields import Fields, key_of
from specwatch_models.library.library import LibraryError

_NAMED_AT_MOST = 8
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]$")


@dataclass(frozen=True)
class Wanted:
    """The headings of the columns that the caller needs."""

    label: str | None
    target: str | None

    def cells(self, fields: Fields) -> tuple[list[str] | None, list[str] | None]:
        return _column(fields, self.label, "--label"), _column(fields, self.target, "--target")

    def target_heading(self, fields: Fields) -> str | None:
        return None if self.target is None else _heading(fields, self.target)


@dataclass(frozen=True)
class Entries:
    """A library as it was read. Each list has an item for every spectrum of the runs, in order."""

    runs: list[tuple[str, Spectra]]  # with the name of the file that each came from
    sample_ids: list[str]
    sources: list[str]
    labels: list[str] | None
    targets: list[str] | None
    notes: tuple[str, ...] = ()
    target_heading: str | None = None


def _heading(fields: Fields, asked: str) -> str:
    """`protein` also finds the one column like `Protein (%)`, since brackets are awkward in a shell."""
    with_unit = [each for each in fields.headings if key_of(_UNIT.sub("", each)) == key_of(asked)]
    return with_unit[0] if len(with_unit) == 1 and fields.get(asked) is None else asked


def _column(fields: Fields, heading: str | None, option: str) -> list[str] | None:
    if heading is None:
        return None
    cells = fields.get(_heading(fields, heading))
    if cells is None:
        present = f"its columns are {some_of(fields.headings, 20)}" if fields.headings else "it has only spectra"
        raise LibraryError(f'the library has no column "{heading}": {present}. Name the right one with {option}')
    return cells


def some_of(names: Iterable[str], at_most: int = _NAMED_AT_MOST, separator: str = ", ") -> str:
    """`a, b, c and 12 more`"""
    distinct: Sequence[str] = list(dict.fromkeys(map(str, names)))
    more = f" and {len(distinct) - at_most:,} more" if len(distinct) > at_most else ""
    return separator.join(distinct[:at_most]) + more
