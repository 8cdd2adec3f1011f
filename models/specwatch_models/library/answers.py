"""The labels and target values of a library, as people type them."""

from collections import Counter

import numpy as np

from specwatch_drivers.errors import ReadError
from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.dialect import find_decimal, parse_number
from specwatch_models.library.class_names import class_key, tidy_name
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import LibraryError, Texts


def one_spelling(cells: list[str]) -> Texts:
    """Give texts that differ only in letter case or spaces their commonest spelling."""
    spellings: dict[str, str] = {}
    chosen = {cell: spellings.setdefault(class_key(cell), tidy_name(cell)) for cell, _ in Counter(cells).most_common()}
    return np.array([chosen[cell] for cell in cells])


def parse_labels(cells: list[str], sources: Texts, heading: str) -> Texts:
    labels = one_spelling(cells)
    if (blank := labels == "").any():
        raise LibraryError(f'"{heading}" is blank in {some_of(sources[blank])}')
    return labels


def parse_targets(cells: list[str], sources: Texts, heading: str) -> Floats:
    """The values, NaN where there is none."""
    try:
        decimal = find_decimal(cells, ",")
    except ReadError as error:
        raise LibraryError(f'in "{heading}", {error}') from None
    values = [np.nan if cell in ("-", "–") else parse_number(cell, decimal) for cell in cells]
    wrong = [f'{sources[at]} has "{cells[at][:40]}"' for at, value in enumerate(values) if value is None]
    if wrong:
        raise LibraryError(f'"{heading}" must hold numbers, with one decimal mark: {some_of(wrong)}')
    return np.array(values, dtype=float)
