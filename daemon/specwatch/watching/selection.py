"""Which names in a watched folder are looked at."""

import fnmatch
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

from specwatch.config.folder import FolderConfig
from specwatch_drivers.names import is_certainly_no_sample, why_no_sample

log = logging.getLogger(__name__)

OWN_PREFIX = ".specwatch"
# File servers keep deleted files and old versions in these.
_SYSTEM_FOLDERS = re.compile(
    r"\$recycle\.bin|system volume information|lost\+found|[.#@]recycle|[.~#]snapshots?|\.zfs|@eadir"
    r"|\.st(versions|folder)|\.trash(es|-\d+)?|dfsrprivate|__macosx",
    re.IGNORECASE,
)
_MAX_LOGGED = 2000


def any_of(globs: Iterable[str]) -> re.Pattern[str]:
    """One expression for names such as `QC-*`, in any letter case."""
    cleaned = (glob.replace("\\", "/").strip("/") for glob in globs)
    return re.compile("|".join(map(fnmatch.translate, cleaned)) or "(?!)", re.IGNORECASE)


class Selection:
    def __init__(self, folder: FolderConfig, own_paths: Iterable[Path]) -> None:
        """`own_paths` are the daemon's files, such as models and its state, which may lie in the folder."""
        self._folder = folder
        self._ignored = any_of(folder.ignore)
        self._own_paths = tuple(own_paths)
        self._logged: set[int] = set()
        self._own: set[str] = set()

    def locate_own_files(self) -> None:
        """For the watcher's thread, since this can hang on a share."""
        root = self._folder.path.resolve()
        resolved = (path.resolve() for path in self._own_paths)
        self._own = {path.relative_to(root).as_posix() for path in resolved if path.is_relative_to(root)}

    def takes_folder(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return self._folder.subfolders and not (_SYSTEM_FOLDERS.fullmatch(name) or self._is_left_out(path, name))

    def takes_folders_above(self, path: str) -> bool:
        return all(self.takes_folder(path[: slash.start()]) for slash in re.finditer("/", path))

    def takes_file(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        if name.startswith(OWN_PREFIX) or self._is_left_out(path, name):
            return False
        if is_certainly_no_sample(name):
            self.skip(path, str(why_no_sample(name)))
            return False
        return True

    def leads_outside(self, path: str) -> bool:
        """Whether a link leads to what may be exports, and nothing here watches them."""
        link = self._folder.path / path
        # Unlike pathlib, these take a place that is forbidden or a loop without an error.
        wanted = self.takes_folder(path) if os.path.isdir(link) else self.takes_file(path)  # noqa: PTH112
        return wanted and not Path(os.path.realpath(link)).is_relative_to(self._folder.path.resolve())

    def skip(self, path: str, reason: str) -> None:
        if hash(path) not in self._logged and len(self._logged) < _MAX_LOGGED:
            self._logged.add(hash(path))
            log.info("Skipped %s in %s: %s.", path, self._folder.name, reason)

    def _is_left_out(self, path: str, name: str) -> bool:
        return path in self._own or bool(self._ignored.match(name) or self._ignored.match(path))
