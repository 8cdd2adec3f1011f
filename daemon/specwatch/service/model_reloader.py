"""A folder's model. A replaced file takes effect if it is sound, fits, and is approved or need not be."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from specwatch.config.folder import Control, FolderConfig
from specwatch.judging.model_kinds import KIND_RULES
from specwatch.judging.settings_check import check_settings
from specwatch.ledger.alerts import Topic
from specwatch.ledger.candidates import add_candidate
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.models import Approval, ModelRow, approval_for, current_models, keep_model, model_copy
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.service.notices import Notices
from specwatch.watching.changes import signature_of
from specwatch.workers.jobs import StoredModel
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.filesystem import lstat, read_blocks
from specwatch_drivers.names import storable
from specwatch_models.library.class_names import find_class
from specwatch_models.model import Model
from specwatch_models.store import MAX_MODEL_BYTES, parse_model

log = logging.getLogger(__name__)

_RETRY_SECONDS = 60


def read_model(folder: FolderConfig) -> tuple[Model, bytes]:
    """The folder's model with its file's content, if it is sound and fits the folder's settings."""
    try:
        if not folder.model.is_file() or folder.model.stat().st_size > MAX_MODEL_BYTES:
            raise SpecwatchError(f"there is no model at {folder.model}; `specwatch train` makes one")
        data = b"".join(read_blocks(folder.model))
    except OSError as error:
        raise SpecwatchError(f"the model {folder.model} cannot be opened: {error.strerror}") from error
    model = parse_model(data, storable(folder.model.name))
    check_settings(model, folder.judging(), read_files=False)
    for control in folder.controls:
        _check_control(model, control)
    return model, data


def _check_control(model: Model, control: Control) -> None:
    rules = KIND_RULES[model.kind]
    if control.outcome not in (None, *rules.outcomes):
        raise SpecwatchError(f"control.outcome: the {model.kind} model {model.name} never gives {control.outcome}")
    if control.label and not find_class(control.label, model.classes):
        raise SpecwatchError(f"control.label: {control.label!r} is no class of {model.name}")
    if (control.lower_limit, control.upper_limit) != (None, None) and "lower_limit" not in rules.settings:
        raise SpecwatchError(f"control: limits need a quantitative model, and {model.name} is none")


def weakening(ledger: Ledger, last: ModelRow | None, model: Model) -> str | None:
    """How a model screens for less than the one in use, if it does."""
    if last is None or last.sha256 == model.sha256:
        return None
    try:
        before = model_facts(ledger, last.sha256)
    except LedgerError:
        return f"{model.name} may ban less than the model before it, whose copy in the state folder is lost"
    if dropped := [name for name in before.banned if not find_class(name, model.banned)]:
        return f"{model.name} does not ban {', '.join(dropped)}, as the model before it did"
    if before.banned and model.simulated and not before.simulated:
        return f"{model.name} was trained on simulated spectra, and the model before it on real ones"
    return None


class UnapprovedModelError(SpecwatchError):
    """The model screens for less than the one in use, or its folder requires approval."""


@dataclass(frozen=True)
class _ModelFile:
    model: Model
    data: bytes
    name: str
    source: Path
    loss: str | None = None  # how it screens for less
    approval: Approval | None = None


class ModelReloader:
    def __init__(self, folder: FolderConfig, ledger: Ledger, *, starting: bool, former_name: str | None = None) -> None:
        self._folder, self._ledger = folder, ledger
        self._recorded_name = former_name or folder.name
        self._signature = self._look()
        self._tried = self._changed = time.monotonic()
        self._refusal: str | None = None
        self._approval: Approval | None = None
        self._unapproved: _ModelFile | None = None  # until it is on record
        try:
            self._first: _ModelFile | None = self._read()
        except SpecwatchError as error:
            self._first, self._refusal = self._fall_back(error, starting=starting), str(error)
        self._use(self._first)

    def take_into_use(self, notices: Notices) -> None:
        """After the folders have been registered."""
        self._recorded_name = self._folder.name
        if self._first:
            self._keep(self._first, notices)
            self._first = None

    def check(self, notices: Notices) -> str | None:
        """Take up a replaced file. Gives what is wrong with it, once it is no longer being copied."""
        now, signature = time.monotonic(), self._look()
        if signature != self._signature:
            self._signature, self._changed = signature, now
            self._try(notices)
        elif not self.current.path.is_file() or (
            self._refusal and (now - self._tried > _RETRY_SECONDS or self._approval != self._last_and_approval()[1])
        ):
            self._try(notices)
        if waiting := self._unapproved:
            with suppress(LedgerError, OSError):
                add_candidate(
                    self._ledger, self._folder.name, waiting.name, waiting.data, "", f"found at {waiting.source}"
                )
                self._unapproved = None
        return self._refusal and f"The model is refused, and the one before it stays in use: {self._refusal}"

    @property
    def is_changing(self) -> bool:
        return self._refusal is not None and time.monotonic() - self._changed < self._folder.settle_seconds

    def _last_and_approval(self) -> tuple[ModelRow | None, Approval | None]:
        name = self._recorded_name
        models, source = current_models(self._ledger), storable(str(self._folder.model))
        # A folder whose name and path have both changed is still known by its model's file.
        sharing = (row for row in models.values() if row.source == source)
        last = models.get(name) or max(sharing, key=lambda row: row.seq, default=None)
        return last, approval_for(self._ledger, name)

    def _read(self) -> _ModelFile:
        folder = self._folder
        last, self._approval = self._last_and_approval()
        model, data = read_model(folder)
        approval = self._approval if self._approval and self._approval.sha256 == model.sha256 else None
        candidate = _ModelFile(model, data, model.name, folder.model, weakening(self._ledger, last, model), approval)
        is_change = last is not None and last.sha256 != model.sha256
        if approval is None and (candidate.loss or (is_change and folder.require_approval)):
            self._unapproved = candidate
            cause = candidate.loss or f"the folder requires approval, and {model.name} has none"
            command = f'specwatch approve "{folder.model}" --folder "{folder.name}"'
            raise UnapprovedModelError(f"{cause}. If the change is meant, approve it under Models, or with: {command}")
        return candidate

    def _fall_back(self, error: SpecwatchError, *, starting: bool) -> _ModelFile:
        """A file that was refused before a restart must not stop the screening after it."""
        last = self._last_and_approval()[0]
        if last is None:
            raise error
        same_file = last.source == storable(str(self._folder.model))
        if not (isinstance(error, UnapprovedModelError) or (starting and same_file)):
            raise error
        try:
            model, data = read_model(self._folder.model_copy(update={"model": model_copy(self._ledger, last.sha256)}))
        except SpecwatchError:
            raise error from None
        return _ModelFile(model, data, last.name, Path(last.source))

    def _try(self, notices: Notices) -> None:
        self._tried, before = time.monotonic(), self.current
        try:
            candidate = self._read()
            self._keep(candidate, notices)
        except (SpecwatchError, OSError) as error:
            self._refusal = str(error)
            return
        self._use(candidate)
        self._refusal = None
        if self.current != before:
            sha256 = candidate.model.sha256
            log.info("The folder %s now uses the new %s (%s).", self._folder.name, candidate.name, sha256[:12])

    def _keep(self, candidate: _ModelFile, notices: Notices) -> None:
        name = self._folder.name
        keep = partial(keep_model, self._ledger, name, candidate.name, candidate.source, candidate.data)
        last = current_models(self._ledger).get(name)
        approved = (
            f"\nApproved by {approval.who}. {approval.comment}".rstrip() if (approval := candidate.approval) else ""
        )
        if candidate.loss:
            notices.send(f"The folder {name} now screens for less", f"{candidate.loss}.{approved}", record_with=keep)
        elif last and last.sha256 != candidate.model.sha256:
            text = (
                f"It was {last.name} ({last.sha256[:12]}), and is now {candidate.name} ({candidate.model.sha256[:12]})."
            )
            notices.send(f"The folder {name} has a new model", text + approved, record_with=keep, topic=Topic.CHANGE)
        else:
            keep()

    def _use(self, candidate: _ModelFile) -> None:
        self.current = StoredModel(model_copy(self._ledger, candidate.model.sha256), candidate.name)
        self.gravest_outcome = KIND_RULES[candidate.model.kind].alarm

    def _look(self) -> str:
        try:
            return signature_of(lstat(self._folder.model.resolve()))
        except OSError:
            return ""
