"""The folders in which a visitor of the page may name a path."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from specwatch_drivers.errors import SpecwatchError


class OutsideError(SpecwatchError):
    """It says the same whether or not the path exists."""

    def __init__(self, name: object) -> None:
        super().__init__(f"{name} is not in a folder that the page may use.")


def is_written_below(path: PurePath, root: PurePath) -> bool:
    """By its spelling alone: on Windows, a mere look at a server's path would log in to that server."""
    if not (path.is_relative_to(root) and str(path).isprintable()):
        return False
    # A colon names a drive, a stream of a file, or a variable of a MATLAB file.
    return not any(part.rstrip(" .") == "" or ":" in part for part in path.relative_to(root).parts)


@dataclass(frozen=True)
class DataFolders:
    roots: Sequence[str] = ()
    closed: Sequence[str] = ()  # the state, the configuration and its secrets, even where they lie in a root

    def admit(self, given: str | Path) -> Path:
        """A path that someone has named, with its links followed."""
        path = Path(given)
        if not any(is_written_below(path, Path(root)) for root in self.roots):
            raise OutsideError(given)
        return self.followed(path)

    def followed(self, path: Path) -> Path:
        """A path that was found in an admitted folder, and may be a link."""
        real = _real(path)
        if not any(real.is_relative_to(_real(closed)) for closed in self.closed):
            for root in self.roots:
                if real.is_relative_to(_real(root)):
                    return Path(root, real.relative_to(_real(root)))
        raise OutsideError(path)

    def admit_for_watching(self, given: str) -> Path:
        path = self.admit(given)
        if any(_real(closed).is_relative_to(_real(path)) for closed in self.closed):
            raise SpecwatchError(f"{path} holds specwatch’s own files. Choose a folder within it.")
        return path


def _real(path: str | Path) -> Path:
    # Path.resolve raises for a loop of links in some releases of Python.
    return Path(os.path.realpath(path))
