"""What a file's name says: whether it can be a sample, and whether it is one of several repeats.

A skipped file raises no alert, so each rule matches only names that a program gives, never a word that an
analyst might put into a sample's name.
"""

import re

_SYSTEM_FILES = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", ".ds_store", ".directory", ".localized", ".gitkeep", "icon\r"}
)
_RULES = (
    (r"^\._|^~\$|^\.~lock\.|^\.(nfs|smb|fuse_hidden|goutputstream-)\w*\d|^\.stfolder$", "a system file"),
    (r"^\.specwatch|\.verdict\.(json|html)$", "one of specwatch's own files"),
    (r"\.(tmp|temp|partial|filepart|crdownload|swp|swx)$|\.[a-z]\w*\.part$|\.\w+~$", "a temporary file"),
    # rsync copies NAME.ext to .NAME.ext.XXXXXX first.
    (r"^\..+\.\w{1,4}\.[a-z0-9]{6}$", "a temporary file"),
    (r"\.(correction|korrektur)\.(raw|rohdaten|cycle\d+|zyklus\d+)\.(sp|csv|asc)$", "a baseline correction"),
    (r"^(100% or 0 absorbance|0% or blocked beam) baseline\.", "a baseline correction"),
    (r"^((results|sample) table|ergebnistabelle|probentabelle)( ?\(\d+\))?\.csv$", "a table of results"),
)
_NO_SAMPLE = tuple((re.compile(pattern), reason) for pattern, reason in _RULES)
_REPEAT = re.compile(r"(.+)\.(?:sample|probe)\.(?:cycle|zyklus) ?\d+(?:\.raw)?\.\w+", re.IGNORECASE)


def why_no_sample(name: str) -> str | None:
    """What a file of this name is, for the log, or None if it may be a sample."""
    lower = name.lower()
    if lower in _SYSTEM_FILES:
        return "a system file"
    return next((reason for pattern, reason in _NO_SAMPLE if pattern.search(lower)), None)


def is_sample_name(name: str) -> bool:
    return why_no_sample(name) is None


def repeat_set_name(name: str) -> str | None:
    """NAME for UV WinLab's repeats `NAME.Sample.Cycle1.sp`, `NAME.Sample.Cycle2.sp`...; None for other files."""
    match = _REPEAT.fullmatch(name)
    return match[1] if match else None


def storable(text: str) -> str:
    """A file name may hold bytes that are no UTF-8, which neither SQLite nor JSON takes."""
    return text.encode(errors="replace").decode()
