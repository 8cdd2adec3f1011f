"""The daemon: starting, reloading and stopping its parts."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from specwatch.alerts.downtime import AlreadyRunning, announcing_downtime
from specwatch.alerts.health import Health
from specwatch.alerts.heartbeat import Heartbeat
from specwatch.alerts.router import AlertRouter, takes
from specwatch.config.configuration import Configuration
from specwatch.ledger.backup import resume_from_copy
from specwatch.ledger.folders import register_folders
from specwatch.ledger.models import current_models, model_copy
from specwatch.ledger.status import LIVENESS_SECONDS, OF_A_FOLDER, PartKind, clear_liveness, write_liveness
from specwatch.ledger.store import FILE_NAME, LOCK_NAME, Ledger, LedgerError
from specwatch.loops import Loop
from specwatch.service.components import Components
from specwatch.service.dispatcher import Dispatcher
from specwatch.service.folder_service import FolderService
from specwatch.service.maintenance import Maintenance
from specwatch.service.management import Management
from specwatch.service.notices import Notices
from specwatch.service.plan import Plan, check_configuration, make_plan
from specwatch.service.settings_changes import record_settings
from specwatch.system import notify_manager, notify_reloading, watchdog_seconds
from specwatch.workers.jobs import StoredModel
from specwatch_drivers.errors import SpecwatchError

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 3
# A share that hangs must not keep the daemon from serving its other folders.
_LISTENING_SECONDS = 10
_MAX_FAILED_STARTS = 4
_STUCK_SECONDS = 60
_NOBODY = "NO RECIPIENT: nobody will be told of an alarm. Give --notify URL, or a [[recipient]] section."


@contextmanager
def open_daemon(load: Callable[[], Configuration], source: Path | None = None) -> Iterator["Daemon"]:
    """Lock the state for a daemon. `load` gives the configuration, now and at each reload."""
    config = load()
    if not (config.state / FILE_NAME).exists():
        check_configuration(config)
    with announcing_downtime(config):
        config.state.mkdir(mode=0o750, parents=True, exist_ok=True)
        try:
            lock = FileLock(config.state / LOCK_NAME).acquire(timeout=0.5)
        except Timeout:
            raise AlreadyRunning(f"Another specwatch daemon is using {config.state}. Stop it first.") from None
        with lock:
            yield Daemon(config, load, source)


class Daemon:
    def __init__(self, config: Configuration, load: Callable[[], Configuration], source: Path | None) -> None:
        self._config, self._load, self._source = config, load, source
        self._ledger = Ledger(config.state, create=True)
        resume_from_copy(self._ledger)
        self._router = AlertRouter(self._ledger)
        self._health = Health(self._ledger, self._router)
        self._dispatcher = Dispatcher(self._ledger, self._router, self._health, config.limits)
        self._notices = Notices(self._ledger, self._router)
        self._services: list[FolderService] = []
        self._maintenance = Maintenance(self._ledger, self._router, self._health, lambda: self._services)
        management = Management(self._ledger, source, lambda: self._config, self._reload_for)
        self._components = Components(self._ledger, self._health, management)
        self._heartbeat: Heartbeat | None = None
        self._reloading = threading.Lock()
        self._stopping = self._ready = False
        self._began = self._last_turn = time.monotonic()
        self._reported_alive = self._liveness_written = 0.0
        self._backlog: dict[str, int] = {}

    def stop(self) -> None:
        """Make `run` return. Like `reload`, it does not wait, and is safe from any thread or signal handler."""
        self._dispatcher.later(self._stop)

    def reload(self) -> None:
        self._dispatcher.later(self._begin_reload)

    def run(self) -> None:
        """Serve in the calling thread, which need not be the main one, until `stop`."""
        try:
            self._start_workers_early()
            plan = make_plan(self._config, self._ledger, starting=True)
            self._apply(plan)
            self._components.configure(plan.config)
            self._maintenance.start()
            while not self._stopping:
                self._dispatcher.turn()
                self._report_alive()
        finally:
            self._shut_down()

    def _start_workers_early(self) -> None:
        """On a restart they warm up with the last models, while this thread checks the rest."""
        pool, last = self._dispatcher.pool, current_models(self._ledger)
        rows = [last[folder.name] for folder in self._config.folders if folder.name in last]
        pool.models = [StoredModel(model_copy(self._ledger, row.sha256), row.name) for row in rows]
        if rows:
            pool.resize(files_wait=False)

    def _apply(self, plan: Plan, who: str | None = None) -> None:
        config, health = plan.config, self._health
        self._dispatcher.commit()
        self._router.configure(
            plan.channels, config.alerts, lambda name, why: health.report(PartKind.RECIPIENT, name, why)
        )
        with self._ledger.writing():
            register_folders(self._ledger, {folder.name: folder.path for folder in config.folders}, plan.former_names)
            record_settings(self._ledger, self._notices, config, plan.former_names, who)
            for reloader in plan.reloaders.values():
                reloader.take_into_use(self._notices)
        self._dispatcher.pool.models = [reloader.current for reloader in plan.reloaders.values()]
        self._dispatcher.pool.set_limits(config.limits)
        self._dispatcher.pool.resize(files_wait=False)
        self._router.hand_over_orphans()
        self._maintenance.settings = config.alerts
        self._list_parts(plan)
        self._set_services(plan)
        if self._heartbeat:
            self._heartbeat.stop()
        self._heartbeat = None
        if plan.heartbeat:
            self._heartbeat = Heartbeat(plan.heartbeat, config.alerts.heartbeat_minutes, health, self._is_working)
            self._heartbeat.start()
        self._config = config

    def _list_parts(self, plan: Plan) -> None:
        config = plan.config
        names = [folder.name for folder in config.folders]
        within = tuple(f"{name}/" for name in names)
        subfolders = [part.name for part in self._health.troubles() if part.kind == PartKind.SUBFOLDERS]
        subfolders = [name for name in subfolders if name.startswith(within)]
        for kind in OF_A_FOLDER:
            self._health.keep_only(kind, subfolders if kind == PartKind.SUBFOLDERS else names)
        self._health.keep_only(PartKind.CONTROL, [folder.name for folder in config.folders if folder.controls])
        self._health.keep_only(PartKind.WORKLIST, [folder.name for folder in config.folders if folder.worklist])
        self._health.keep_only(PartKind.DISK, [f"of {name}" for name in ("the ledger", *names)])
        self._health.keep_only(PartKind.RECIPIENT, self._router.names())
        idle = None if config.folders else "No folder is watched yet, so nothing is judged."
        self._health.report(PartKind.CONFIGURATION, "file", idle, alert=bool(config.folders or config.recipients))
        told = all(
            any(takes(one, reloader.gravest_outcome) for one in config.recipients)
            for reloader in plan.reloaders.values()
        )
        self._health.report(PartKind.ALERT, "list", None if told else _NOBODY, alert=False)
        if not told:
            log.warning("%s", _NOBODY)

    def _set_services(self, plan: Plan) -> None:
        config, earlier, services = plan.config, {service.folder.name: service for service in self._services}, []
        own = [config.state, *([self._source, self._source.with_name("secrets")] if self._source else [])]
        own += [path for one in config.folders for path in (one.model, one.dark, one.reference, one.worklist) if path]
        own += [Path(f"{one.model}.report.html") for one in config.folders]
        own += [one.blank_file for one in config.instruments if one.blank_file]
        for folder in config.folders:
            reloader, dispatcher = plan.reloaders[folder.name], self._dispatcher
            if folder.name in earlier and earlier[folder.name].folder == folder:
                service = earlier.pop(folder.name)
                service.reloader, service.alerts = reloader, config.alerts
                service.watcher.grace_seconds = config.alerts.grace_seconds
            else:
                parts = self._ledger, self._health, self._notices, dispatcher.later, dispatcher.decide
                service = FolderService(folder, reloader, own, config.alerts, *parts)
            services.append(service)
        for service in earlier.values():
            service.retire()
        for loop in (loop for service in services for loop in service.loops() if loop.ident is None):
            loop.start()
        self._services = services
        self._dispatcher.services.clear()
        self._dispatcher.services.extend(services)

    def _begin_reload(self) -> None:
        notify_reloading()
        threading.Thread(target=self._reload, name="reload", daemon=True).start()

    def _reload_for(self, who: str) -> None:
        """For the page, which is to show the new state at once."""
        applied = threading.Event()
        self._reload(who)
        self._dispatcher.later(applied.set)
        applied.wait(_STUCK_SECONDS)

    def _reload(self, who: str | None = None) -> None:
        """In a thread of its own, since models take time to load."""
        with self._reloading:
            try:
                config = self._load()
                if config.state != self._config.state:
                    raise SpecwatchError("state: it cannot change while the daemon runs.")
                plan = make_plan(config, self._ledger, starting=False)
                try:
                    self._components.configure(config)
                except (SpecwatchError, OSError):
                    self._components.configure(self._config)
                    raise
            except (SpecwatchError, OSError) as error:
                self._refuse(error)
            else:
                self._dispatcher.later(lambda: self._finish_reload(plan, who))
            finally:
                self._ledger.close()

    def _finish_reload(self, plan: Plan, who: str | None) -> None:
        try:
            self._apply(plan, who)
        except (SpecwatchError, OSError) as error:
            self._refuse(error)
        else:
            log.info("The configuration has been reloaded.")
            notify_manager("READY=1")

    def _refuse(self, error: Exception) -> None:
        self._health.report(
            PartKind.CONFIGURATION, "file", f"The configuration is refused, and the old one stays. {error}"
        )
        notify_manager("READY=1")

    def _report_alive(self) -> None:
        """Say that we are ready, and from then on that we are alive."""
        now = self._last_turn = time.monotonic()
        pool = self._dispatcher.pool
        if not self._ready:
            if pool.failed_starts >= _MAX_FAILED_STARTS:
                raise SpecwatchError("The workers do not start. Is limits.memory_mb too low for the models?")
            listening = all(service.watcher.listening.is_set() for service in self._services)
            if not (pool.is_warm and (listening or now - self._began > _LISTENING_SECONDS)):
                return
        elif now - self._reported_alive < min(1, (watchdog_seconds() or 4) / 4):
            return
        self._reported_alive = now
        backlog = {service.folder.name: service.intake.backlog for service in self._services}
        if backlog != self._backlog or now - self._liveness_written > LIVENESS_SECONDS:
            self._backlog, self._liveness_written = backlog, now
            write_liveness(self._ledger.state, backlog)
            notify_manager(f"STATUS=Watching; {sum(backlog.values())} files wait for a verdict")
        if not self._ready:
            self._ready = True
            log.info("Ready: watching %s. State: %s", self._watched(), self._ledger.state)
            notify_manager("READY=1")
        failing = pool.failed_starts >= _MAX_FAILED_STARTS
        self._health.report(
            PartKind.WORKER, "processes", "They do not start, so nothing is judged." if failing else None
        )
        for service in self._services:
            with suppress(LedgerError):
                service.intake.look_for_requests()
        if watchdog_seconds() and self._is_working():
            notify_manager("WATCHDOG=1")

    def _watched(self) -> str:
        return ", ".join(f"{folder.path} with {folder.model.name}" for folder in self._config.folders) or "no folder"

    def _is_working(self) -> bool:
        """The main loop turns, waiting files reach workers, and every thread lives."""
        now = time.monotonic()
        return (
            self._ready
            and now - self._last_turn < _STUCK_SECONDS
            and now - self._dispatcher.last_progress < self._config.limits.seconds + _STUCK_SECONDS
            and all(loop.is_alive() for loop in self._loops())
        )

    def _loops(self) -> list[Loop]:
        return [self._maintenance, *self._router.workers(), *(loop for one in self._services for loop in one.loops())]

    def _stop(self) -> None:
        self._stopping = True

    def _shut_down(self) -> None:
        """Nothing here is needed for safety: after SIGKILL, the next start picks up the same work."""
        notify_manager("STOPPING=1")
        self._dispatcher.pool.close()
        self._dispatcher.commit()
        self._components.stop()
        loops = [loop for loop in (*self._loops(), self._heartbeat) if loop and loop.is_alive()]
        for loop in loops:
            loop.stop()
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for loop in loops:
            loop.join(max(deadline - time.monotonic(), 0))
        clear_liveness(self._ledger.state)
        self._ledger.close()
        if self._ready:
            log.info("Stopped.")
