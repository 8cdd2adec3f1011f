"""Putting each change of the configuration on record, and telling the recipients of it."""

import hmac
import secrets
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from specwatch.config.configuration import Configuration
from specwatch.ledger.alerts import Topic
from specwatch.ledger.settings import add_settings, settings_history
from specwatch.ledger.store import Ledger
from specwatch.service.notices import Notices

_MAX_LINES = 50


def record_settings(
    ledger: Ledger, notices: Notices, config: Configuration, former_names: Mapping[str, str], who: str | None
) -> None:
    settings, history = settings_of(config) | _address_marks(ledger, config), settings_history(ledger, 1)
    if not history:
        add_settings(ledger, settings)
    elif settings != history[0].settings:
        before = history[0].settings
        lines = [f"The folder {old} is now called {new}." for new, old in former_names.items()]
        for new, old in former_names.items():
            before = {key.replace(f"folder {old}: ", f"folder {new}: ", 1): value for key, value in before.items()}
        lines += differences(before, settings)
        lines[_MAX_LINES:] = [f"and {len(lines) - _MAX_LINES} more"] if lines[_MAX_LINES:] else []
        text = "\n".join((*lines, *([f"Changed by {who}."] if who else []), "Earlier verdicts stay as they are."))
        notices.send("The settings have changed", text, partial(add_settings, ledger, settings, who), Topic.CHANGE)


def settings_of(config: Configuration) -> dict[str, Any]:
    """All that is set, by section and key. Pydantic writes stars for a URL, password or token."""
    given = config.model_dump(mode="json", by_alias=True, exclude={"state"})
    return dict(pair for section, keys in given.items() for pair in _flattened(section, keys))


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} was {before.get(key, 'not set')}, and is now {after.get(key, 'not set')}."
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]


def _address_marks(ledger: Ledger, config: Configuration) -> dict[str, str]:
    """They show that a URL has changed. They are keyed, so that no password can be guessed from a message."""
    if (key := ledger.note("key of address marks")) is None:
        ledger.set_note("key of address marks", key := secrets.token_hex())
    marks = {}
    for recipient in config.recipients:
        digest = hmac.digest(key.encode(), recipient.address().encode(), "sha256")
        marks[f"recipient {recipient.name}: its address"] = f"the one marked {digest.hex()[:6]}"
    return marks


def _flattened(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{place}: {key}", inner)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, section in enumerate(value, 1):
            yield from _flattened(f"{place} {section.pop('name', None) or number}", section)
    elif value is not None and value != []:
        yield place, ", ".join(map(str, value)) if isinstance(value, list) else value
