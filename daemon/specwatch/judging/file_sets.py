"""Which files are one sample, by their names or a pattern such as `{sample}_rep{n}`, and what it is called."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from os.path import commonprefix
from pathlib import Path, PurePath, PurePosixPath
from string import digits
from typing import NamedTuple

from specwatch_drivers.names import repeat_set_name

_PLACEHOLDERS = {"{sample}": "(?P<sample>.+?)", "{n}": r"\d+", "*": ".*", "?": "."}
_PIECES = re.compile(r"(\{[^{}]*\}|[*?])")
# Matching backtracks over each open-ended piece.
_MAX_STARS = 2
_COUNTER = re.compile(r"(?:[\s_.(#-]+|(?<=\d))(?:map|scan|repeat|rep|cycle|r)?[\s_#-]*$", re.IGNORECASE)
_COUNTER_WORD = re.compile(r".[\s_.(#-](?:map|scan|repeat|rep|cycle)[\s_#-]*$", re.IGNORECASE)
_MAX_COUNTER_DIGITS = 2
MAP_PATTERN = "{sample}_map{n}"
# A report or a photograph under a sample's name is none of its maps.
_DOCUMENT = re.compile(r"\.(pdf|docx?|rtf|odt|html?|xml|log|png|jpe?g|bmp|gif|tiff?|svg|emf|zip|lnk)", re.IGNORECASE)


class Together(StrEnum):
    REPLICATES = "repeats"  # are averaged
    MAPS = "maps"  # add up


class SampleKey(NamedTuple):
    together: Together
    name: str

    def __str__(self) -> str:
        return f"{self.together}:{self.name}"


def sample_key(path: str, replicate_pattern: str | None = None, map_pattern: str | None = None) -> SampleKey | None:
    """A sample's files share a subfolder. Replicates share an extension too, or one scan could be averaged twice."""
    file = PurePosixPath(path)
    if sample := _replicates_name(file.name, replicate_pattern):
        return SampleKey(Together.REPLICATES, f"{file.parent}/{sample.casefold()}/{file.suffix.lower()}")
    if map_pattern is None or _DOCUMENT.fullmatch(file.suffix):
        return None
    return SampleKey(Together.MAPS, f"{file.parent}/{(sample_in(file.name, map_pattern) or file.stem).casefold()}/")


def file_sets(paths: Iterable[Path]) -> list[tuple[list[Path], Together]]:
    sets: dict[SampleKey | Path, list[Path]] = {}
    for path in paths:
        sets.setdefault(sample_key(path.as_posix(), map_pattern=MAP_PATTERN) or path, []).append(path)
    return [
        (files, key.together if isinstance(key, SampleKey) and files[1:] else Together.REPLICATES)
        for key, files in sets.items()
    ]


def name_by_pattern(file: str, replicate_pattern: str | None = None, map_pattern: str | None = MAP_PATTERN) -> str:
    further_map = map_pattern and sample_in(file, map_pattern)
    return _replicates_name(file, replicate_pattern) or further_map or PurePath(file).stem


def sample_name(files: Sequence[str]) -> str:
    """From the files' names, which the analyst chose. The name inside is often a default, like "Sample 1"."""
    names = [name_by_pattern(file) for file in files]
    shortest, shared = min(names, key=len), commonprefix(names)  # noqa: RUF071 (names, not paths)
    if all(name.casefold() == shortest.casefold() for name in names):
        return shortest
    # What they share, less the part that counts them: "Lot 7 map 1" and "Lot 7 map 12" give "Lot 7".
    if any(name[len(shared) :][:1].isdigit() for name in names):
        shared = shared.rstrip(digits)
        rests = (name[len(shared) :] for name in names)
        # A longer number is a sample's own, and "27" is no name for 27-0011.
        if any(len(rest) - len(rest.lstrip(digits)) > _MAX_COUNTER_DIGITS for rest in rests):
            return _COUNTER.sub("", shared) if _COUNTER_WORD.search(shared) else names[0]
    return _COUNTER.sub("", shared) or names[0]


def _replicates_name(file: str, pattern: str | None) -> str | None:
    return (pattern and sample_in(file, pattern)) or repeat_set_name(file)


def check_pattern(pattern: str) -> str:
    for piece in _PIECES.findall(pattern):
        if piece.lower() not in _PLACEHOLDERS:
            raise ValueError(f"{piece} is not known; a pattern may hold {{sample}}, {{n}}, * and ?")
    if pattern.lower().count("{sample}") != 1:
        raise ValueError("a pattern needs {sample} once, as in {sample}_rep{n}")
    if pattern.count("*") > _MAX_STARS:
        raise ValueError(f"a pattern may hold at most {_MAX_STARS} stars")
    if "/" in pattern or "\\" in pattern:
        raise ValueError("a pattern describes a file's name, without its folder")
    return pattern


def sample_in(name: str, pattern: str) -> str | None:
    """The sample that a file name holds. The pattern may leave out the extension, and letter case is ignored."""
    expression = _compile(pattern)
    match = expression.fullmatch(PurePosixPath(name).stem) or expression.fullmatch(name)
    return match["sample"] if match else None


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    pieces = (_PLACEHOLDERS.get(piece.lower(), re.escape(piece)) for piece in _PIECES.split(pattern))
    return re.compile("".join(pieces), re.IGNORECASE | re.DOTALL)
