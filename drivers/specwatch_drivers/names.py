"""What a file's name says: whether it can be a sample, and whether it is one of several repeats.

A skipped file raises no alert, so a name decides alone only where no analyst would give it to a sample.
"""

import re

_SYSTEM_FILES = r"^(thumbs\.db|ehthumbs\.db|desktop\.ini|\.ds_store|\.directory|\.localized|\.gitkeep|icon\r)$"
_CERTAIN = (
    (_SYSTEM_FILES, "a system file"),
    (r"^\._|^~\$|^\.~lock\.|^\.(nfs|smb|fuse_hidden|goutputstream-)\w*\d|^\.stfolder$", "a system file"),
    (r"^\.specwatch|\.verdict\.(json|html)$", "one of specwatch's own files"),
    (r"\.(correction|korrektur)\.(raw|rohdaten|cycle\d+|zyklus\d+)\.(sp|csv|asc)$", "a baseline correction"),
    (r"^(100% or 0 absorbance|0% or blocked beam) baseline\.", "a baseline correction"),
)
_LIKELY = (
    (r"\.(tmp|temp|partial|filepart|crdownload|swp|swx)$|\.[a-z]\w*\.part$|\.\w+~$", "a temporary file"),
    # rsync copies NAME.ext to .NAME.ext.XXXXXX first.
    (r"^\..+\.\w{1,4}\.[a-z0-9]{6}$", "a temporary file"),
    (r"^((results|sample) table|ergebnistabelle|probentabelle)( ?\(\d+\))?\.csv$", "a table of results"),
)
_RULES = tuple((re.compile(pattern), reason) for pattern, reason in _CERTAIN + _LIKELY)
_REPEAT = re.compile(r"(.+)\.(?:sample|probe)\.(?:cycle|zyklus) ?\d+(?:\.raw)?\.\w+", re.IGNORECASE)


def why_no_sample(name: str) -> str | None:
    """What a file of this name is likely to be, for the log, or None for a sample's name.

    Unless `is_certainly_no_sample`, the file is a sample all the same if `reading.shows_spectra`.
    """
    lower = name.lower()
    return next((reason for pattern, reason in _RULES if pattern.search(lower)), None)


def is_certainly_no_sample(name: str) -> bool:
    lower = name.lower()
    return any(pattern.search(lower) for pattern, _ in _RULES[: len(_CERTAIN)])


def is_sample_name(name: str) -> bool:
    return why_no_sample(name) is None


def repeat_set_name(name: str) -> str | None:
    """NAME for UV WinLab's repeats `NAME.Sample.Cycle1.sp`, `NAME.Sample.Cycle2.sp`...; None for other files."""
    match = _REPEAT.fullmatch(name)
    return match[1] if match else None


def storable(text: str) -> str:
    """A file name may hold bytes that are no UTF-8, which neither SQLite nor JSON takes."""
    return text.encode(errors="replace").decode()
