"""A copy of the state that is whole even while the daemon runs."""

import shutil
from pathlib import Path

from specwatch.ledger.store import FILE_NAME, Ledger
from specwatch_drivers.errors import SpecwatchError


def back_up(ledger: Ledger, target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise SpecwatchError(f"{target} is not empty. Give a new folder for each backup.")
    target.mkdir(mode=0o750, parents=True, exist_ok=True)
    # The ledger goes first, so that every model that it names is copied. It gets its name only when all is there.
    unfinished = target / f"{FILE_NAME}.unfinished"
    ledger.copy_to(unfinished)
    if (ledger.state / "models").is_dir():
        shutil.copytree(ledger.state / "models", target / "models", ignore=shutil.ignore_patterns("*.tmp"))
    unfinished.rename(target / FILE_NAME)
