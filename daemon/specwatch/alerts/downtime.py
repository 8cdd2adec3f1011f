"""Telling the recipients, without the ledger, that the daemon cannot run.

A service manager starts it again every few seconds, so an empty file marks each address that has been told.
"""

import hashlib
import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from specwatch.alerts.channel import Channel, Destination
from specwatch.alerts.messages import own_alert, wording
from specwatch.alerts.router import takes
from specwatch.config.configuration import Configuration
from specwatch.ledger.alerts import Alert, Reason, Topic
from specwatch_drivers.errors import SpecwatchError

log = logging.getLogger(__name__)

_MARK = "told-of-downtime-"


class AlreadyRunning(SpecwatchError):
    """Another daemon does the job, so nobody needs to be told."""


@contextmanager
def announcing_downtime(config: Configuration, steady_seconds: float = 60) -> Iterator[None]:
    """Announce an error that ends the block. The trouble is over when a later block lasts, or ends well."""
    recovery = threading.Timer(steady_seconds, _announce_recovery, [config])
    recovery.daemon = True
    recovery.start()
    try:
        try:
            yield
        finally:
            recovery.cancel()
            recovery.join()
    except AlreadyRunning:
        raise
    except Exception as error:
        # The words of an unforeseen error could hold anything.
        cause = str(error) if isinstance(error, SpecwatchError | OSError) else f"{type(error).__name__}; see its log."
        folders = ", ".join(folder.name for folder in config.folders)
        text = f"No file is judged and no alert is sent until this is mended.\nCause: {cause}\nFolders: {folders}"
        _announce(config, own_alert(Topic.TROUBLE, "Trouble with the daemon: it cannot run", text))
        raise
    _announce_recovery(config)


def _announce_recovery(config: Configuration) -> None:
    if any(mark for place in _places(config) for mark in place.glob(f"{_MARK}*")):
        text = "It has started again. Files that arrived in the meantime are judged now."
        _announce(config, own_alert(Topic.RECOVERY, "In order again: the daemon", text))
        # A mark that stayed would silence the next trouble.
        for mark in [mark for place in _places(config) for mark in place.glob(f"{_MARK}*")]:
            with suppress(OSError):
                mark.unlink()


def _announce(config: Configuration, alert: Alert) -> None:
    destinations = []
    for recipient in config.recipients:
        # One mistaken URL, which may be the very cause, must not silence the rest.
        with suppress(SpecwatchError):
            destinations += Channel(recipient).destinations if takes(recipient, alert.topic) else []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda destination: _tell(config, destination, alert), destinations))


def _tell(config: Configuration, destination: Destination, alert: Alert) -> None:
    name = _MARK + hashlib.sha256(destination.full_name.encode()).hexdigest()[:12]
    marks, trouble = [place / name for place in _places(config)], alert.topic == Topic.TROUBLE
    if any(map(os.path.exists, marks)) == trouble:
        return
    if cause := destination.send(*wording(alert, Reason.ALERT), grave=trouble):
        log.warning("Delivery to %s failed: %s", destination.name, cause)
        return
    log.info("Told %s: %s", destination.name, alert.title)
    for mark in marks if trouble else ():
        with suppress(OSError):
            mark.touch()


def _places(config: Configuration) -> list[Path]:
    """Most full disks still take an empty file. For the rest, systemd gives a folder in memory."""
    in_memory = os.environ.get("RUNTIME_DIRECTORY")
    return [config.state, *([Path(in_memory)] if in_memory else [])]
