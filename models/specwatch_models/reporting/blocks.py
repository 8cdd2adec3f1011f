"""What a report is made of. All text is plain, and is escaped when the page is written."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    header: Sequence[str]  # empty for a table of names and values
    rows: Sequence[Sequence[str]]
    caption: str = ""
    to_fill_in: bool = False  # by hand


@dataclass(frozen=True)
class Matrix:
    """Counts, with the true classes down and the predicted across."""

    classes: Sequence[str]
    counts: Sequence[Sequence[int]]
    banned: Sequence[bool]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    address: str  # a data: address, so that the page stands alone
    caption: str


@dataclass(frozen=True)
class Code:
    text: str


# A text is a paragraph.
Block = str | Table | Matrix | Picture | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
