"""Makes one batch and ends. Reading exports takes memory that the page's own process should not keep."""

import json
import sys
from pathlib import Path

from specwatch.feedback.table import batch_of
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.store import Ledger
from specwatch.system import confine_worker
from specwatch_drivers.errors import SpecwatchError

_MEMORY_MB = 4096


def main() -> None:
    """Prints a line of JSON with the findings that are left out, and then the table."""
    confine_worker(_MEMORY_MB)
    order = json.load(sys.stdin)
    try:
        ledger = Ledger(Path(order["state"]))
        settings = JudgingSettings.model_validate_json(order["settings"])
        table, refused = batch_of(ledger, order["folder"], order["model"], order["findings"], settings)
    except SpecwatchError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(f"{json.dumps(refused)}\n\ufeff{table}".encode())


if __name__ == "__main__":
    main()
