"""File name patterns such as `{sample}_rep{n}`, which say what files belong to one sample."""

import re
from functools import cache
from pathlib import PurePosixPath

_PLACEHOLDERS = {"{sample}": "(?P<sample>.+?)", "{n}": r"\d+", "*": ".*", "?": "."}
_PIECES = re.compile(r"(\{[^{}]*\}|[*?])")
# Matching backtracks over each open-ended piece.
_MAX_STARS = 2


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
