"""Whether a library can give a model of classes, and what the analyst should know of it."""

from collections.abc import Collection, Iterable

import numpy as np

from specwatch_models.library.class_names import find_class
from specwatch_models.library.copies import first_copies
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, LibraryError, Texts

MAX_CLASSES = 200


def check_classes(library: Library) -> Texts:
    """Give the labels."""
    if library.labels is None:
        raise LibraryError(f"{library.name} has no labels")
    classes, counts = np.unique(library.labels, return_counts=True)
    if len(classes) < 2:
        raise LibraryError(
            f'every spectrum of {library.name} is "{classes[0]}" ({some_of(library.sources, 3)}): '
            "a model needs at least two classes"
        )
    if len(classes) > MAX_CLASSES:
        raise LibraryError(
            f"{library.name} has {len(classes):,} classes ({some_of(classes, 3)}), and a model takes {MAX_CLASSES}: "
            "name the column of classes with --label, or a column of values with --target"
        )
    if np.count_nonzero(counts > 1) < max(2, len(classes) / 3):
        single = library.sources[np.isin(library.labels, classes[counts == 1])]
        raise LibraryError(
            f"{single.size} of {len(classes)} classes have just one spectrum ({some_of(single, 3)}), which is too few "
            "to validate a model: add samples, or see that --label names the column of classes"
        )
    if (library.y == library.y[0]).all():
        raise LibraryError(f"all spectra of {library.name} are the same ({some_of(library.sources, 3)})")
    return library.labels


def match_banned(labels: Texts, wanted: Iterable[str]) -> tuple[str, ...]:
    """The classes that the user named, in any letter case. One text may hold several, between commas."""
    classes: list[str] = np.unique(labels).tolist()
    names = [part for text in wanted for part in ([text] if find_class(text, classes) else text.split(","))]
    if unknown := [f'"{name.strip()}"' for name in names if name.strip() and not find_class(name, classes)]:
        raise LibraryError(
            f"no spectrum is labelled {' or '.join(unknown)}, so it cannot be banned. "
            f"The classes are: {some_of(classes, 40)}"
        )
    banned = sorted({known for name in names if (known := find_class(name, classes))})
    # An empty list would quietly give a model that never alerts.
    if names and not banned:
        raise LibraryError(f"--banned names no class. The classes are: {some_of(classes, 40)}")
    if len(banned) == len(classes):
        raise LibraryError(f"every class is banned ({some_of(classes)}): add permitted samples to the library")
    return tuple(banned)


def match_background(labels: Texts, wanted: str | None, banned: Collection[str]) -> str | None:
    if wanted is None:
        return None
    classes: list[str] = np.unique(labels).tolist()
    if (background := find_class(wanted, classes)) is None:
        raise LibraryError(f'--background: no spectrum is labelled "{wanted}". The classes are: {some_of(classes, 40)}')
    if background in banned:
        raise LibraryError(f"{background} is the bare holder, so it cannot be banned")
    if len(classes) == len(banned) + 1:
        raise LibraryError("the bare holder is the only permitted class: add permitted samples to the library")
    return background


def known_spelling(labels: Texts, classes: Collection[str]) -> Texts:
    """Labels that differ from a model's classes only in letter case or spaces become those classes."""
    names, codes = np.unique(labels, return_inverse=True)
    return np.array([find_class(name, classes) or name for name in names])[codes]


def copy_notes(library: Library) -> list[str]:
    assert library.labels is not None
    first = first_copies(library.y)
    relabelled = library.labels != library.labels[first]
    renamed = ~relabelled & (library.sample_ids != library.sample_ids[first])
    return [
        f"The same spectrum stands {what}: "
        + some_of([f"{library.sources[first[row]]} and {library.sources[row]}" for row in np.flatnonzero(rows)], 3)
        + "."
        for rows, what in (
            (relabelled, "under two labels"),
            (renamed, "under two sample ids, which flatters the validation"),
        )
        if rows.any()
    ]
