"""Labels that are one class typed in two ways. With one banned and one not, banned material would be cleared."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

import numpy as np

from specwatch_models.detection.space import Derivative, class_means
from specwatch_models.library.class_names import class_key
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, LibraryError

_MIN_LETTERS, _LETTERS_FOR_TWO_SLIPS = 4, 9


def check_label_slips(library: Library, banned: Collection[str]) -> None:
    assert library.labels is not None
    names, codes = np.unique(library.labels, return_inverse=True)
    pairs = [
        (one, other)
        for one, first in enumerate(names)
        for other, second in enumerate(names)
        if first in banned and second not in banned and _are_alike(str(first), str(second))
    ]
    if not pairs:
        return
    means = class_means(Derivative.on(library.grid.x).of(library.y).shapes, codes, np.ones(len(library)), names.size)
    squares = np.square(means[:, None] - means).sum(axis=2) + np.diag(np.full(names.size, np.inf))
    for one, other in pairs:
        # "Oat meal" is no slip for "goat meal", as its spectra show.
        nearest = names[squares[other].argmin()] in banned
        if nearest or _letters(names[one]) == _letters(names[other]):
            raise LibraryError(
                f'"{names[one]}" is banned and "{names[other]}" is not, but they look like one class typed in two ways '
                f"({some_of(library.sources[codes == other], 3)}). Spell them alike, or if they are two classes, "
                "give them names that differ more"
            )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"[&+]", "and", class_key(name)))


def _are_alike(first: str, second: str) -> bool:
    one, other = _letters(first), _letters(second)
    if one == other:
        return True
    shortest, longest = sorted((len(one), len(other)))
    # Numbers, grades and abbreviations differ by one sign on purpose: s3 and s4, PAP A and PAP B, HDPE and LDPE.
    codes = [re.findall(r"\d+|\b[A-Z]{1,4}\b", name) for name in (first, second)]
    if longest < _MIN_LETTERS or (all(codes) and codes[0] != codes[1] and shortest == longest) or _digits_differ(codes):
        return False
    changes = SequenceMatcher(None, one, other).get_opcodes()
    slips = sum(max(a2 - a1, b2 - b1) for kind, a1, a2, b1, b2 in changes if kind != "equal")
    swapped = slips == 2 and sorted(one) == sorted(other)
    return swapped or slips <= (2 if shortest >= _LETTERS_FOR_TWO_SLIPS else 1)


def _digits_differ(codes: list[list[str]]) -> bool:
    numbers = [[code for code in each if code.isdigit()] for each in codes]
    return all(numbers) and numbers[0] != numbers[1]
