"""The thread that measures with one instrument."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from specwatch.config.instrument import InstrumentConfig
from specwatch.loops import Loop
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.instruments.blanks import load_blank
from specwatch_drivers.instruments.line.line import Deadlines, open_line
from specwatch_drivers.instruments.line.trace import Trace
from specwatch_drivers.instruments.measuring import measure_sample
from specwatch_drivers.instruments.registry import find_driver
from specwatch_drivers.instruments.saving import file_stem, save_measurement
from specwatch_drivers.spectra import Spectra

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30


class Sampler(Loop):
    def __init__(
        self,
        settings: InstrumentConfig,
        folder: Path,
        traces: Path,
        report: Callable[[str | None], None],
        on_finish: Callable[[], None] = lambda: None,
    ) -> None:
        """`report` is told of lasting trouble as a sentence, and with None of each success."""
        super().__init__(f"instrument {settings.name}")
        self._settings, self._folder, self._report, self._on_finish = settings, folder, report, on_finish
        self._driver = find_driver(settings.driver)
        self._trace_path = traces / f"{file_stem(settings.name)}.txt"
        self._interrupt = threading.Event()
        self._failing_from: float | None = None
        # A measurement that waits for its folder to come back.
        self._unsaved: Spectra | None = None

    def turn(self) -> float:
        began, interval = time.monotonic(), self._settings.every_minutes * 60
        try:
            if self._unsaved is None:
                self._unsaved = self._measure()
            path = save_measurement(self._unsaved, self._folder)
        # Another package's driver may raise anything, and that too must end in an alert.
        except Exception as error:
            if not self.stopping:
                self._fail(error, began)
            return min(_RETRY_SECONDS, interval, self._settings.alert_minutes * 60)
        self._unsaved = self._failing_from = None
        log.info("The %s measured %s", self.name, path.name)
        self._report(None)
        return max(began + interval - time.monotonic(), 0)

    def stop(self) -> None:
        super().stop()
        self._interrupt.set()

    def finish(self) -> None:
        self._on_finish()

    def _measure(self) -> Spectra:
        settings, sweep, trace = self._settings, self._settings.sweep(), Trace()
        blank = load_blank(settings.blank_file) if settings.blank_file else None
        if blank:
            blank.require_fit(self._driver, sweep, settings.blank_hours)
        trace.note(self._driver.title)
        deadlines = Deadlines(reply=settings.reply_seconds)
        try:
            # Opening anew each time finds an adapter that was unplugged, and frees the port for a blank in between.
            with open_line(settings.port, self._driver.line_settings, deadlines, trace, self._interrupt) as line:
                return measure_sample(self._driver(line), sweep, settings.sample, settings.scans, blank)
        except Exception:
            # The first failure shows how the trouble began.
            if self._failing_from is None and not self.stopping:
                with suppress(OSError):
                    self._trace_path.parent.mkdir(exist_ok=True)
                    write_atomically(self._trace_path, trace.text().encode(errors="replace"), durable=False)
            raise

    def _fail(self, error: Exception, began: float) -> None:
        if isinstance(error, OSError):
            problem = f"{self._folder if self._unsaved else error.filename}: {error.strerror}."
        else:
            problem = str(error) if isinstance(error, SpecwatchError) else f"The driver failed: {error!r}"
        if self._failing_from is None:
            self._failing_from = began
            unexpected = not isinstance(error, SpecwatchError | OSError)
            log.warning("The %s failed, and will try again. %s", self.name, problem, exc_info=unexpected)
        if time.monotonic() - self._failing_from >= self._settings.alert_minutes * 60:
            self._report(f"No measurements arrive. {problem}")
