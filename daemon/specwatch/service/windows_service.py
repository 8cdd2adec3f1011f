"""Setting a configuration up as a Windows service."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

assert sys.platform == "win32"

from specwatch.config.configuration import Configuration
from specwatch.config.loading import load_configuration
from specwatch.ledger.store import FILE_NAME
from specwatch.service.needed_paths import files_read, folders_used, unseen_by_services
from specwatch.service.plan import check_configuration
from specwatch.system import why_no_service_sees
from specwatch.system.windows import places, rights
from specwatch.system.windows.host import ENDED
from specwatch.system.windows.registration import ServiceManager, service_manager
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.mapping import file_bytes

_READY_SECONDS = 180


def install(source: Path | None, data_folder: Path | None = None) -> Iterator[str]:
    """Install or update the service, and start it. Gives lines for the user as it goes."""
    with service_manager() as manager:
        _make_home()
        earlier = places.installed_configuration()
        if earlier and (manager.is_installed or earlier.exists()):
            source = source or earlier
        source = (source or places.FIRST_CONFIGURATION).absolute()
        if source == places.FIRST_CONFIGURATION and not source.exists():
            source.write_text(_first_configuration(data_folder), "utf-8")
        elif data_folder:
            raise SpecwatchError(f"--data-folder is for a new configuration. Enter data_folders in {source}.")
        config = load_configuration(source)
        _check(config, source)
        manager.stop()
        _set_rights(config, source)
        manager.register(source)
        places.remember_configuration(source)
        page = _write_page_shortcut(config)
        yield f"Configuration: {source}\nState: {config.state}\nLog: {places.LOG}"
        yield "These are closed to all but the administrators and the service."
        _start(manager)
    yield "The service is running, and starts with Windows."
    if page:
        yield f"Its page is at {page}"
    if not config.folders:
        yield "It watches no folder yet."


def stop() -> None:
    with service_manager() as manager:
        manager.stop()


def remove() -> bool:
    """Gives whether there was a service."""
    with service_manager() as manager:
        if manager.is_installed:
            manager.remove()
    places.PAGE_SHORTCUT.unlink(missing_ok=True)
    return manager.is_installed


def _make_home() -> None:
    with suppress(FileExistsError):
        places.HOME.mkdir()
        rights.close_to_others(places.HOME)
    if places.HOME.lstat().st_reparse_tag:
        raise SpecwatchError(f"{places.HOME} is a link to another place. Remove it, and try again.")
    places.LOG.parent.mkdir(exist_ok=True)


def _first_configuration(data_folder: Path | None) -> str:
    text = files("specwatch.config").joinpath("first.toml").read_text("utf-8")
    if data_folder is None:
        return text
    folder = Path(os.path.abspath(data_folder))  # noqa: PTH100 - a drive letter stays one
    system = Path(os.environ["SYSTEMROOT"])
    if system.is_relative_to(folder) or folder.is_relative_to(system):
        raise SpecwatchError(f"{folder} holds Windows's own files. Choose a folder that is only for the lab's data.")
    if why := why_no_service_sees(folder) or (not folder.is_dir() and f"There is no folder at {folder}."):
        raise SpecwatchError(why)
    return text.replace("data_folders = []", f"data_folders = [{json.dumps(str(folder), ensure_ascii=False)}]")


def _check(config: Configuration, source: Path) -> None:
    if unseen := "\n".join(unseen_by_services(config)) or why_no_service_sees(source):
        raise SpecwatchError(unseen)
    for closed in (places.HOME, config.state, source.with_name("secrets")):
        for folder in config.folders:
            if folder.path.resolve().is_relative_to(closed.resolve()):
                raise SpecwatchError(f"The instrument could not write to {folder.path}: {closed} is closed to users.")
    # As at the daemon's own start: once there is a ledger, a folder that is away must not stop an upgrade.
    if not (config.state / FILE_NAME).exists():
        check_configuration(config)
        if any(config.state.glob("*")) and not (config.state / "daemon.lock").exists():
            raise SpecwatchError(f"state: {config.state} holds other files, which would be closed to users.")


def _set_rights(config: Configuration, source: Path) -> None:
    for folder in (config.state, source.with_name("secrets")):
        folder.mkdir(parents=True, exist_ok=True)
    elsewhere = [
        path for path in (source, source.with_name("secrets"), config.state) if places.HOME not in path.parents
    ]
    for path in (places.HOME, *elsewhere):
        rights.close_to_others(path)
    needs = dict.fromkeys(files_read(config), rights.READ) | dict.fromkeys(folders_used(config), rights.MODIFY)
    for path, access in needs.items():
        # A share's rights are its server's to give.
        if not path.drive.startswith("\\\\") and path.exists() and places.HOME not in path.parents:
            rights.let_service(access, path)


def _write_page_shortcut(config: Configuration) -> str | None:
    places.PAGE_SHORTCUT.unlink(missing_ok=True)
    if config.web is None:
        return None
    url = config.web.access().url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    places.PAGE_SHORTCUT.parent.mkdir(parents=True, exist_ok=True)
    places.PAGE_SHORTCUT.write_text(f"[InternetShortcut]\nURL={url}\n", "ascii")
    return url


def _start(manager: ServiceManager) -> None:
    """Only the service's own account can show whether it reaches the folders, so wait for what it logs."""
    places.LOG.touch()
    before, deadline = bytes(file_bytes(places.LOG)), time.monotonic() + _READY_SECONDS
    manager.start()
    news = ""
    while " Ready: " not in news:
        if ENDED in news or not manager.is_running() or time.monotonic() > deadline:
            last = "\n".join(news.splitlines()[-6:])
            raise SpecwatchError(f"The service is installed, but does not get ready. Its log ends:\n{last}")
        time.sleep(0.2)
        news = bytes(file_bytes(places.LOG)).removeprefix(before).decode(errors="replace")
