"""The places that a configuration names, and whether a service could reach them."""

from pathlib import Path

from specwatch.config.configuration import Configuration
from specwatch.system import why_no_service_sees


def files_read(config: Configuration) -> list[Path]:
    of_folders = (path for one in config.folders for path in (one.model, one.dark, one.reference, one.worklist))
    return [path for path in (*of_folders, *(one.blank_file for one in config.instruments)) if path]


def folders_used(config: Configuration) -> list[Path]:
    """Those that are watched, and those in which the page may choose."""
    return [*(folder.path for folder in config.folders), *(config.web.data_folders if config.web else ())]


def unseen_by_services(config: Configuration) -> list[str]:
    """A sentence or two on each path that a service would not find."""
    paths = dict.fromkeys((*folders_used(config), *files_read(config), config.state))
    return [why for path in paths if (why := why_no_service_sees(path))]
