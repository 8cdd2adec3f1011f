"""What a manager asks of the daemon through the page: settings, candidates and approvals."""

import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from specwatch.alerts.channel import Channel
from specwatch.config.alerting import Recipient
from specwatch.config.configuration import Configuration
from specwatch.config.editing import Draft
from specwatch.config.folder import FolderConfig
from specwatch.config.secrets import write_secret
from specwatch.judging.export import hash_of
from specwatch.ledger.actions import add_action, plan_folder, planned_folders
from specwatch.ledger.alerts import signed
from specwatch.ledger.candidates import add_candidate, add_validation, models_of, named_copy
from specwatch.ledger.models import Approval, approve_model, current_models
from specwatch.ledger.store import Ledger
from specwatch.service.model_reloader import read_model
from specwatch.service.plan import make_plan
from specwatch.training.orders import MODEL_FILE, REPORT_FILE, work_folders
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.errors import SpecwatchError

# None of these names a file.
FOLDER_KEYS = ("require_approval", "screening_level", "permitted", "expected_identity", "lower_limit", "upper_limit")
_PAGES_SECRET = re.compile(r"mail-[\da-f]{12}")


class Management:
    """`running` gives the configuration in force, and `reload` returns when the saved one is."""

    def __init__(
        self, ledger: Ledger, source: Path | None, running: Callable[[], Configuration], reload: Callable[[str], None]
    ) -> None:
        self._ledger, self.source, self._running, self._reload = ledger, source, running, reload

    def requests(self) -> dict[str, Callable[..., object]]:
        reading = self.judging, self.memory_mb, self.settings, self.recipient_url
        folders = self.add_folder, self.change_folder, self.remove_folder
        others = self.set_recipient, self.remove_recipient, self.keep_candidate, self.keep_validation, self.approve
        return {method.__name__: method for method in (*reading, *folders, *others)}

    def judging(self) -> dict[str, str]:
        return {folder.name: folder.judging().model_dump_json() for folder in self._running().folders}

    def memory_mb(self) -> int:
        return self._running().limits.memory_mb

    def settings(self) -> dict[str, Any]:
        """As the file has them, without secrets."""
        config, version, problem = self._running(), "", None
        try:
            draft = self._draft()
            config, version = draft.before, draft.version
        except SpecwatchError as error:
            problem = str(error)
        return {
            "version": version,
            "problem": problem,
            "folders": {
                one.name: one.model_dump(mode="json", include={"path", *FOLDER_KEYS}) for one in config.folders
            },
            "recipients": {one.name: _mail_addresses(one) for one in config.recipients},
        }

    def recipient_url(self, name: str) -> str:
        """For a test message, which the page's process sends so that no slow server holds up this line."""
        for recipient in self._running().recipients:
            if recipient.name == name:
                return recipient.address()
        raise SpecwatchError(f"No recipient called {name} is in force.")

    def add_folder(self, name: str, path: str, who: str) -> None:
        planned, draft = planned_folders(self._ledger), self._draft()
        if name in planned:
            raise SpecwatchError(f"There is a folder called {name} already. Give this one another name.")
        for known, place in {**planned, name: Path(path)}.items():
            draft.add("folder", {"name": known, "path": str(place), "model": "to come"})
        draft.configuration()
        probe = Path(path, f".specwatch-{secrets.token_hex(6)}.tmp")
        try:
            write_atomically(probe, b"", durable=False)
            probe.unlink()
        except OSError as error:
            raise SpecwatchError(f"specwatch could not write its verdicts into {path}: {error.strerror}.") from None
        with self._ledger.writing():
            plan_folder(self._ledger, name, Path(path))
            add_action(self._ledger, who, "chose a folder", f"{name}: {path}")

    def change_folder(self, name: str, keys: Mapping[str, Any], version: str, who: str) -> None:
        draft = self._draft(version)
        before = self.settings()["folders"].get(name, {})
        changed = {key: keys[key] for key in FOLDER_KEYS if key in keys and keys[key] != before.get(key)}
        draft.change("folder", name, changed)
        if changed:
            said = ", ".join(f"{key} = {'not set' if value is None else value}" for key, value in changed.items())
            with self._saving(draft, who):
                add_action(self._ledger, who, "changed a folder’s settings", f"{name}: {said}")

    def remove_folder(self, name: str, version: str, who: str) -> None:
        if name in planned_folders(self._ledger):
            with self._ledger.writing():
                plan_folder(self._ledger, name, None)
                add_action(self._ledger, who, "removed a folder", name)
            return
        draft = self._draft(version)
        draft.remove("folder", name)
        with self._saving(draft, who):
            add_action(self._ledger, who, "removed a folder", name)

    def set_recipient(self, name: str, url: str, version: str, who: str) -> None:
        """Each URL gets a new file, so the saved configuration is right whether or not this one is saved."""
        draft = self._draft(version)
        earlier = next((one for one in draft.before.recipients if one.name == name), None)
        secret = draft.path.with_name("secrets") / f"mail-{secrets.token_hex(6)}"
        if earlier:
            draft.change("recipient", name, {"url": None, "secret": secret.name})
        else:
            draft.add("recipient", {"name": name, "secret": secret.name})
        write_secret(secret, url)
        try:
            detail = f"{name}: {', '.join(_mail_addresses(Recipient.model_validate({'name': name, 'url': url})))}"
            with self._saving(draft, who):
                add_action(self._ledger, who, f"{'changed' if earlier else 'added'} a recipient", detail)
        finally:
            self._erase_if_unused(secret, earlier.secret if earlier else None)

    def remove_recipient(self, name: str, version: str, who: str) -> None:
        draft = self._draft(version)
        draft.remove("recipient", name)
        with self._saving(draft, who):
            add_action(self._ledger, who, "removed a recipient", name)
        self._erase_if_unused(*(one.secret for one in draft.before.recipients if one.name == name))

    def keep_candidate(self, job: str, folder: str, origin: str, who: str) -> None:
        name = f"{folder[:40]}-{len(models_of(self._ledger, folder)) + 1}.model"
        data = (work_folders(self._ledger.state) / job / MODEL_FILE).read_bytes()
        add_candidate(self._ledger, folder, name, data, who, origin)

    def keep_validation(self, job: str, sha256: str, detail: str, who: str) -> None:
        report = (work_folders(self._ledger.state) / job / REPORT_FILE).read_bytes()
        add_validation(self._ledger, sha256, report, who, detail)

    def approve(self, folder: str, sha256: str, replaces: str, comment: str, who: str) -> None:
        """Record the approval, and make the model the folder's. `replaces` is the one that it was set beside."""
        ledger = self._ledger
        name, in_use = models_of(ledger, folder)[sha256], current_models(ledger).get(folder)
        approval, planned = Approval(sha256, *signed(who, comment)), planned_folders(ledger).get(folder)
        if not planned and (in_use is None or in_use.sha256 != replaces):
            raise SpecwatchError("The folder has taken another model into use meanwhile. Compare again.")
        if present := next((one for one in self._running().folders if one.name == folder and _has(one, sha256)), None):
            read_model(present)
            approve_model(ledger, folder, name, approval)
            self._reload(who)
            return
        draft, model = self._draft(), named_copy(ledger, sha256, name)
        # So that the configuration and its state can be moved together.
        written = model.relative_to(draft.path.parent) if model.is_relative_to(draft.path.parent) else model
        if planned:
            keys = {"name": folder, "path": str(planned), "model": written.as_posix(), "require_approval": True}
            draft.add("folder", keys)
        else:
            draft.change("folder", folder, {"model": written.as_posix()})
        with self._saving(draft, who):
            approve_model(ledger, folder, name, approval)
            plan_folder(ledger, folder, None)

    def _draft(self, version: str | None = None) -> Draft:
        if self.source is None:
            raise SpecwatchError("specwatch was started without --config, so the page cannot change its settings.")
        web = self._running().web
        try:
            # Now, and not after a training or a test message.
            self.source.open("r+b").close()
        except OSError as error:
            raise SpecwatchError(
                f"specwatch may not change {self.source}: {error.strerror}. An administrator can allow it."
            ) from None
        draft = Draft(self.source, web.listen if web else None)
        if version is not None:
            draft.require_version(version)
        return draft

    @contextmanager
    def _saving(self, draft: Draft, who: str) -> Iterator[None]:
        """Check as a reload would. What is recorded inside stands only if the file is saved."""
        config = draft.configuration()
        if config.state != self._running().state:
            raise SpecwatchError("state has been changed in the configuration file. Restart specwatch first.")
        make_plan(config, self._ledger, starting=False)
        with self._ledger.writing():
            yield
            draft.save()
        self._reload(who)

    def _erase_if_unused(self, *files: Path | None) -> None:
        """Only what the page has made itself."""
        with suppress(SpecwatchError, OSError):
            used = {one.secret for config in (self._draft().before, self._running()) for one in config.recipients}
            for file in files:
                if file and file not in used and _PAGES_SECRET.fullmatch(file.name):
                    file.unlink()


def _has(folder: FolderConfig, sha256: str) -> bool:
    return folder.model.is_file() and hash_of(folder.model) == sha256


def _mail_addresses(recipient: Recipient) -> list[str]:
    with suppress(SpecwatchError):
        return [one.address for one in Channel(recipient).destinations if one.address]
    return []
