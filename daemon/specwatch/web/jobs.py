"""Long work, one job at a time, each in a process of its own that ends with the page's."""

import json
import secrets
import shutil
import subprocess
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from specwatch.system import start_child
from specwatch.training.orders import Order, Task, work_folders
from specwatch.web.ledger_client import LedgerClient
from specwatch_drivers.errors import SpecwatchError

_REMEMBERED = 30
_ONE_CORE = {"LOKY_MAX_CPU_COUNT": "1"}
_CRASHED = "Its process ended without a result. The computer may be short of memory; the daemon’s log may say more"
_TITLES = {Task.TRAIN: "Training", Task.UPDATE: "Updating", Task.VALIDATE: "Validating", Task.COMPARE: "Comparing"}


class JobState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass
class Job:
    order: Order
    who: str
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: JobState = JobState.RUNNING
    progress: tuple[str, int, int] = ("Starting", 0, 0)
    result: dict[str, Any] = field(default_factory=dict)
    problem: str = ""
    cancelled_by: str | None = None
    process: "subprocess.Popen[bytes] | None" = None
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def title(self) -> str:
        order = self.order
        if order.preview:
            return f"Reading {order.source}"
        model = order.model.name if order.model else f"a model for {order.folder}"
        return f"{_TITLES[order.task]} {model}" + ("" if order.task == Task.COMPARE else f" on {order.source}")

    @property
    def is_recorded(self) -> bool:
        """A look at a library or at a candidate changes nothing."""
        return not self.order.preview and self.order.task != Task.COMPARE


class Jobs:
    def __init__(self, state: Path, ledger_client: LedgerClient) -> None:
        self._state, self._ledger_client = state, ledger_client
        self._jobs: list[Job] = []  # newest first
        self._lock = threading.Lock()
        # Left by a job that a restart cut short.
        shutil.rmtree(work_folders(state), ignore_errors=True)

    def start(self, order: Order, who: str) -> Job:
        with self._lock:
            if busy := self.running():
                raise SpecwatchError(f"Another job is running: {busy.title}. Wait for it, or cancel it under Models.")
            job = Job(order, who)
            self._note(job, who, "started a job")
            self._jobs = [job, *self._jobs][:_REMEMBERED]
        # On Linux a child ends with the thread that started it, so that thread stays with it.
        threading.Thread(target=self._attend, args=(job,), daemon=True).start()
        return job

    def cancel(self, job: Job, who: str) -> None:
        with self._lock:
            job.cancelled_by = job.cancelled_by or who
            if job.process:
                job.process.kill()
        job.ended.wait(5)

    def find(self, job_id: str) -> Job | None:
        return next((job for job in self._jobs if job.id == job_id), None)

    def running(self) -> Job | None:
        return next((job for job in self._jobs if job.state == JobState.RUNNING), None)

    def comparison(self, folder: str, sha256: str, in_use: str | None, settings: str) -> dict[str, Any] | None:
        """The latest, if it was made against that model and under these settings."""
        for job in self._jobs:
            order = job.order
            made_for = order.folder, job.result.get("sha256"), order.in_use and order.in_use.sha256, order.settings
            if job.state == JobState.DONE and made_for == (folder, sha256, in_use, settings):
                return dict(job.result["comparison"])
        return None

    def notes_on(self, sha256: str) -> list[str]:
        """Those of the job that made a model. Its report has them for good."""
        return [
            note for job in self._jobs if job.result.get("sha256") == sha256 for note in job.result.get("notes", ())
        ]

    def _attend(self, job: Job) -> None:
        work, state = work_folders(self._state) / job.id, JobState.FAILED
        try:
            work.mkdir(parents=True)
            self._run(job, work)
            if job.cancelled_by:
                state = JobState.CANCELLED
                self._note(job, job.cancelled_by, "cancelled a job")
            elif job.result:
                self._keep(job)
                state = JobState.DONE
            else:
                job.problem = job.problem or _CRASHED
                self._note(job, job.who, "had a job fail")
        except (SpecwatchError, OSError) as error:
            job.problem = job.problem or str(error)
        finally:
            shutil.rmtree(work, ignore_errors=True)
            job.state, job.process = state, None
            job.ended.set()

    def _run(self, job: Job, work: Path) -> None:
        with self._lock:
            if job.cancelled_by:
                return
            # In the page's session: Linux shares the processors between sessions, whatever their priorities.
            arguments = "specwatch.training", str(self._state), str(work)
            process = job.process = start_child(*arguments, env=_ONE_CORE, start_new_session=False)
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process:
            with process.stdin:
                process.stdin.write(json.dumps(asdict(job.order)).encode())
            for line in process.stdout:
                # Its last line may be cut short, and a library may print something.
                with suppress(ValueError, AttributeError):
                    message = json.loads(line)
                    job.progress = message.get("progress", job.progress)
                    job.result, job.problem = message.get("result", {}), message.get("problem", "")

    def _keep(self, job: Job) -> None:
        order, ask = job.order, self._ledger_client.ask_as
        if job.is_recorded and order.task == Task.VALIDATE:
            assert order.model is not None
            detail = f"{order.model.name} on {order.source}"
            ask(job.who, "keep_validation", job=job.id, sha256=order.model.sha256, detail=detail)
        elif job.is_recorded:
            origin = f"{order.model.name}, updated with" if order.model else "trained on"
            ask(job.who, "keep_candidate", job=job.id, folder=order.folder, origin=f"{origin} {order.source}")

    def _note(self, job: Job, who: str, action: str) -> None:
        if job.is_recorded:
            self._ledger_client.ask_as(who, "action", action=action, detail=job.title)
