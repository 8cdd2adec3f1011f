"""The words of the pages, and numbers as an analyst writes them."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from pydantic import BaseModel

from specwatch.verdicts.outcomes import ALARMING, UNSETTLED
from specwatch.verdicts.summary import summarise
from specwatch.verdicts.verdict import FileStamp, Settings

HEADINGS = {
    "detected": "Banned material suspected",
    "out_of_spec": "Out of specification",
    "unreadable": "The file cannot be read",
    "inconclusive": "Cannot be judged",
    "repeat": "Measure again",
    "not_detected": "No banned material seen",
    "identified": "Identified",
    "measured": "Measured",
}


def tone(outcome: str) -> str:
    """The style of an outcome, which has a sign of its own as well as a colour."""
    return "alarm" if outcome in ALARMING else "unsettled" if outcome in UNSETTLED else "clear"


def finding_and_step(finding: str, next_step: str, remarks: Sequence[str], caution: str | None) -> tuple[str, str]:
    return summarise(finding, "", remarks, caution), next_step and f"{next_step[0].upper()}{next_step[1:]}."


def settings_in_words(settings: Settings) -> list[str]:
    """Those that are set, under their keys."""

    def spelled(value: object) -> str:
        if isinstance(value, FileStamp):
            return f"{value.name} (SHA-256 {(value.sha256 or 'not known')[:16]})"
        if isinstance(value, BaseModel):
            return ", ".join(f"{key} {spelled(part)}" for key, part in value if part is not None)
        return ", ".join(value) if isinstance(value, list) else "true" if value is True else str(value)

    return [f"{key}: {spelled(value)}" for key, value in settings if value is not False and value not in (None, [])]


def number(value: float, digits: int = 4) -> str:
    """So many significant digits, with an exponent only for the very large or small."""
    text = f"{value + 0:.{digits}g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-7 < abs(value) < 1e12 else text


def percent(share: float) -> str:
    # Rounding must not turn "nearly all" into "all".
    return f"{number(100 * share, 2 if share < 0.99 else 5)}%"


def one_in(chance: float) -> str:
    """How many clean samples, for a chance."""
    if chance < 1e-6:
        return "fewer than 1 in a million"
    return f"about 1 in {float(number(1 / chance, 2)):,.0f}" if chance < 0.1 else "many"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def with_zone(moment: datetime) -> str:
    text = moment.isoformat(" ", "seconds")
    return f"{text[:19]} UTC{text[19:].removeprefix('+00:00')}"
