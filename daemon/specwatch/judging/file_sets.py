"""Which files are one sample, by their names or a pattern such as `{sample}_rep{n}`, and what it is called."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from os.path import commonprefix
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from specwatch_drivers.names import repeat_set_name

_PLACEHOLDERS = {"{sample}": "(?P<sample>.+?)", "{n}": r"\d+", "*": ".*", "?": "."}
_PIECES = re.compile(r"(\{[^{}]*\}|[*?])")
# Matching backtracks over each open-ended piece.
_MAX_STARS = 2
_COUNTER = re.compile(r"(?:[\s_.(#-]+(?:map|scan|repeat|rep|cycle|r)?[\s_#-]*\d*)$", re.IGNORECASE)


class Together(StrEnum):
    REPLICATES = "repeats"  # are averaged
    MAPS = "maps"  # add up


class SampleKey(NamedTuple):
    together: Together
    name: str

    def __str__(self) -> str:
        return f"{self.together}:{self.name}"


def sample_key(path: str, replicate_pattern: str | None = None, map_pattern: str | None = None) -> SampleKey | None:
    """A sample's files share a subfolder and an extension: one measurement in two formats must not count twice."""
    file, together = PurePosixPath(path), Together.REPLICATES
    sample = (replicate_pattern and sample_in(file.name, replicate_pattern)) or repeat_set_name(file.name)
    if not sample and map_pattern:
        together, sample = Together.MAPS, sample_in(file.name, map_pattern) or file.stem
    return SampleKey(together, f"{file.parent}/{sample.casefold()}/{file.suffix.lower()}") if sample else None


def file_sets(paths: Iterable[Path]) -> list[list[Path]]:
    sets: dict[SampleKey | Path, list[Path]] = {}
    for path in paths:
        sets.setdefault(sample_key(path.as_posix()) or path, []).append(path)
    return list(sets.values())


def sample_name(files: Sequence[str]) -> str:
    """From the file's name, which the analyst chose. The name inside is often a default, like "Sample 1"."""
    stems = [PurePath(file).stem for file in files]
    if len(files) == 1:
        return stems[0]
    # What the names share, less the part that counts them: "Lot 7 map 1" and "Lot 7 map 12" give "Lot 7".
    shared = _COUNTER.sub("", commonprefix(stems))  # noqa: RUF071 (names, not paths)
    return repeat_set_name(PurePath(files[0]).name) or shared or stems[0]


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
