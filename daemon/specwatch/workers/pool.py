"""Warm worker processes. A file that crashes or hangs its reader takes only one of them along."""

import pickle
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from specwatch.config.configuration import Limits
from specwatch.system import start_child
from specwatch.workers.jobs import OUT_OF_MEMORY, Crash, Job, Ready, Result, StoredModel, Taken

# When every worker has been busy this long and files wait, another is started, up to this many.
_SLOW_SECONDS, _SPARES = 2, 2
_IDLE_SECONDS = 5
_RESTART_SECONDS = 2


@dataclass(frozen=True)
class Task:
    job: Job
    large: bool
    finished: Callable[[Result, float], None]  # with the seconds that it took
    # With whether a second attempt would only repeat it.
    crashed: Callable[[Crash, bool], None]


class Worker:
    def __init__(self, setup: object, on_answer: Callable[["Worker", object], None]) -> None:
        self.process = start_child("specwatch.workers")
        self.task: Task | None = None
        self.taken: Taken | None = None
        self.started = self.grown = False
        self.since = time.monotonic()
        self.send(setup)
        threading.Thread(target=self._listen, args=(on_answer,), name="worker", daemon=True).start()

    def send(self, message: object) -> None:
        assert self.process.stdin is not None
        # If it has died, the listener says so.
        with suppress(OSError, ValueError):
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def _listen(self, on_answer: Callable[["Worker", object], None]) -> None:
        assert self.process.stdout is not None
        with suppress(OSError), self.process:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    answer = pickle.load(self.process.stdout)
                    if isinstance(answer, Taken):
                        self.taken = answer
                    else:
                        on_answer(self, answer)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            self.process.kill()
        on_answer(self, self.process.wait())


class Pool:
    """Used by the daemon's thread alone. `later` runs a function in that thread."""

    def __init__(self, spool: Path, limits: Limits, later: Callable[[Callable[[], None]], None]) -> None:
        self.models: Sequence[StoredModel] = ()
        self.failed_starts = 0
        self._spool, self._limits, self._later = spool, limits, later
        self._workers: list[Worker] = []
        self._next_start = 0.0

    @property
    def is_warm(self) -> bool:
        return sum(worker.started for worker in self._workers) >= self._limits.workers

    def has_room(self, *, large: bool) -> bool:
        """Large files leave a worker free for the small ones behind them."""
        busy_with_large = sum(bool(worker.task and worker.task.large) for worker in self._workers)
        return self._idle() is not None and not (large and busy_with_large >= max(self._limits.workers - 1, 1))

    def give(self, task: Task) -> None:
        worker = self._idle()
        assert worker is not None
        worker.task, worker.taken, worker.since = task, None, time.monotonic()
        worker.send(task.job)

    def set_limits(self, limits: Limits) -> None:
        for worker in self._workers:
            worker.grown |= limits.memory_mb != self._limits.memory_mb
        self._limits = limits

    def resize(self, *, files_wait: bool) -> None:
        """End the workers that overrun or are not needed, and start those that are."""
        now = time.monotonic()
        for worker in list(self._workers):
            idle = worker.started and not worker.task and now - worker.since > _IDLE_SECONDS
            if worker.task and now - worker.since > self._limits.seconds:
                self._end(worker, f"reading it took longer than {self._limits.seconds:g} seconds", certain=True)
            # Grown ones go one at a time, so that a file always finds a worker.
            elif idle and (len(self._workers) > self._limits.workers or (worker.grown and self.is_warm)):
                self._end(worker)
        stuck = files_wait and all(worker.task and now - worker.since > _SLOW_SECONDS for worker in self._workers)
        wanted = max(self._limits.workers, min(len(self._workers) + stuck, self._limits.workers + _SPARES))
        while len(self._workers) < wanted and now >= self._next_start:
            try:
                self._workers.append(Worker((self._spool, self._limits.memory_mb, self.models), self._on_answer))
            except OSError:
                self._failed_to_start()

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(1)
        self._workers.clear()

    def _idle(self) -> Worker | None:
        # Always the first, so that a spare one stays idle and is ended.
        return next((worker for worker in self._workers if worker.started and not worker.task), None)

    def _on_answer(self, worker: Worker, answer: object) -> None:
        self._later(lambda: self._take_answer(worker, answer))

    def _take_answer(self, worker: Worker, answer: object) -> None:
        if worker not in self._workers:
            return
        if isinstance(answer, Ready):
            task, seconds = worker.task, time.monotonic() - worker.since
            worker.task, worker.started, worker.since = None, True, time.monotonic()
            worker.grown |= answer.grown
            self.failed_starts = 0
            if task and answer.result:
                task.finished(answer.result, seconds)
        elif answer == OUT_OF_MEMORY:
            self._end(worker, f"reading it needs more than {self._limits.memory_mb} MB of memory", certain=True)
        else:
            self._end(worker, "it crashed its reader")

    def _end(self, worker: Worker, cause: str = "", *, certain: bool = False) -> None:
        self._workers.remove(worker)
        worker.process.kill()
        if not worker.started:
            self._failed_to_start()
        if worker.task:
            worker.task.crashed(Crash(worker.taken.sha256 if worker.taken else None, cause), certain)

    def _failed_to_start(self) -> None:
        self.failed_starts += 1
        self._next_start = time.monotonic() + _RESTART_SECONDS
