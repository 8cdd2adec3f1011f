"""One job of the page. It reads its order, and writes lines of JSON: its progress, and then a result or a problem."""

import json
import sys
from pathlib import Path

from pydantic import TypeAdapter

from specwatch.ledger.store import Ledger
from specwatch.system import confine_worker, lowest_priority
from specwatch.training.orders import Order
from specwatch_drivers.errors import SpecwatchError


def main() -> None:
    ledger, work = Ledger(Path(sys.argv[1])), Path(sys.argv[2])
    order = TypeAdapter(Order).validate_json(sys.stdin.buffer.read())
    confine_worker(order.memory_mb)
    lowest_priority()
    # If the page has ended already, this fails and ends the job.
    _progress("Starting", 0, 0)
    try:
        # Only now, as importing is work too.
        from specwatch.training.job_run import JobRun

        _say(result=JobRun(order, ledger, work, _progress).run())
    except SpecwatchError as error:
        _say(problem=str(error))
    except OSError as error:
        _say(problem=f"{error.filename or 'A file'} cannot be used: {error.strerror}")
    except MemoryError:
        _say(problem=f"It needs more than {order.memory_mb} MB, which is memory_mb under [limits]")


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _progress(stage: str, done: int, total: int) -> None:
    _say(progress=[stage, done, total])


if __name__ == "__main__":
    main()
