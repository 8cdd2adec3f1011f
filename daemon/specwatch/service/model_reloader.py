"""A folder's model. A replaced file takes effect if it is sound and fits the folder; otherwise the old one stays."""

import logging
import time

from specwatch.config.folder import FolderConfig
from specwatch.judging.model_kinds import KIND_RULES
from specwatch.judging.settings_check import check_settings
from specwatch.ledger.models import current_models, keep_model, model_copy
from specwatch.ledger.store import Ledger
from specwatch.watching.changes import signature_of
from specwatch.workers.jobs import StoredModel
from specwatch_drivers.errors import SpecwatchError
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
        data = folder.model.read_bytes()
    except OSError as error:
        raise SpecwatchError(f"the model {folder.model} cannot be opened: {error.strerror}") from error
    model = parse_model(data, storable(folder.model.name))
    check_settings(model, folder.judging())
    _check_control(model, folder)
    return model, data


def _check_control(model: Model, folder: FolderConfig) -> None:
    control = folder.control
    if control is None:
        return
    rules = KIND_RULES[model.kind]
    if control.outcome not in (None, *rules.outcomes):
        raise SpecwatchError(f"control.outcome: the {model.kind} model {model.name} never gives {control.outcome}")
    if control.label and not find_class(control.label, model.classes):
        raise SpecwatchError(f"control.label: {control.label!r} is no class of {model.name}")
    if (control.lower_limit, control.upper_limit) != (None, None) and "lower_limit" not in rules.settings:
        raise SpecwatchError(f"control: limits need a quantitative model, and {model.name} is none")


class ModelReloader:
    def __init__(self, folder: FolderConfig, ledger: Ledger, *, starting: bool) -> None:
        self._folder, self._ledger = folder, ledger
        self._signature = self._look()
        self._tried = self._changed = time.monotonic()
        self._refusal: str | None = None
        self._data: bytes | None = None
        try:
            model, self._data = read_model(folder)
        except SpecwatchError as error:
            # A bad file that was refused before a restart must not stop the daemon after it.
            last = current_models(ledger).get(folder.name)
            if not starting or last is None or last.source != storable(str(folder.model)):
                raise
            try:
                model, _ = read_model(folder.model_copy(update={"model": model_copy(ledger, last.sha256)}))
            except SpecwatchError:
                raise error from None
            self._refusal = str(error)
        self.current = StoredModel(model_copy(ledger, model.sha256), storable(folder.model.name))
        self.gravest_outcome = KIND_RULES[model.kind].alarm

    def take_into_use(self) -> None:
        if self._data is not None:
            keep_model(self._ledger, self._folder.name, self.current.name, self._folder.model, self._data)
            self._data = None

    def check(self) -> str | None:
        """Take up a replaced file. Gives what is wrong with it, once it is no longer being copied."""
        now, signature = time.monotonic(), self._look()
        if signature != self._signature:
            self._signature, self._changed = signature, now
            self._try()
        elif (self._refusal and now - self._tried > _RETRY_SECONDS) or not self.current.path.is_file():
            self._try()
        return self._refusal and f"The model is refused, and the one before it stays in use: {self._refusal}"

    @property
    def is_changing(self) -> bool:
        return self._refusal is not None and time.monotonic() - self._changed < self._folder.settle_seconds

    def _try(self) -> None:
        self._tried = time.monotonic()
        try:
            model, data = read_model(self._folder)
            keep_model(self._ledger, self._folder.name, model.name, self._folder.model, data)
        except (SpecwatchError, OSError) as error:
            self._refusal = str(error)
            return
        stored = StoredModel(model_copy(self._ledger, model.sha256), model.name)
        if stored != self.current:
            log.info("The folder %s now uses the new %s (%s).", self._folder.name, model.name, model.sha256[:12])
        self.current, self._refusal = stored, None

    def _look(self) -> str:
        try:
            return signature_of(self._folder.model.stat())
        except OSError:
            return ""
