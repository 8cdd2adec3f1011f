"""A worker process. Jobs come pickled on standard input, and answers go back on standard output."""

import os
import pickle
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from specwatch.judging.judge import unreadable
from specwatch.ledger.entries import make_entry
from specwatch.system import confine_worker, resident_mb
from specwatch.workers.examination import examine
from specwatch.workers.jobs import OUT_OF_MEMORY, Job, Ready, StoredModel
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.model import Model
from specwatch_models.store import parse_model

_GROWN_MB = 50


@lru_cache(maxsize=16)
def _load(model: StoredModel) -> Model:
    return parse_model(model.path.read_bytes(), model.name)


def _warm_up(stored: StoredModel) -> None:
    """Load the model and the page's template before a file has to wait for them."""
    with suppress(OSError, SpecwatchError):
        judgement = unreadable("", None, _load(stored), "")
        make_entry(judgement.verdicts[0], judgement.evidence, "", "")


def main() -> None:
    jobs, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # What a reader prints must not mix with the answers.
    os.dup2(2, 1)

    def send(answer: object) -> None:
        try:
            pickle.dump(answer, answers)
            answers.flush()
        except OSError:
            # The daemon has gone.
            os._exit(0)

    spool: Path
    spool, memory_mb, models = pickle.load(jobs)
    confine_worker(memory_mb)
    for model in models:
        _warm_up(model)
    usual_mb = resident_mb()
    send(Ready(None, grown=False))
    while True:
        job: Job = pickle.load(jobs)
        result = examine(job, _load(job.model), spool, send)
        send(Ready(result, grown=resident_mb() > usual_mb + _GROWN_MB))


if __name__ == "__main__":
    try:
        with suppress(EOFError, KeyboardInterrupt):
            main()
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
