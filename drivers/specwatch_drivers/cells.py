"""Keeping users' text from being run as a formula when a CSV file is opened in a spreadsheet."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(value: object) -> str:
    """A cell for `csv.writer`. Text that could be a formula gets a leading apostrophe; numbers stay numbers."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    return f"'{value}" if _is_risky(value) else value


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _is_risky(cell[1:]) else cell


def _is_risky(text: str) -> bool:
    return text.lstrip("' ").startswith(_FORMULA_STARTS)
