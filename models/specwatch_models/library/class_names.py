"""When two spellings name the same class."""

import unicodedata
from collections.abc import Iterable


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def class_key(name: str) -> str:
    """Equal for names that differ only in letter case or spaces."""
    return tidy_name(name).casefold()


def find_class(name: str, classes: Iterable[str]) -> str | None:
    """The name as the classes spell it."""
    key = class_key(name)
    return next((known for known in classes if class_key(known) == key), None)
