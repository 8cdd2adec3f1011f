"""Makes one batch and ends. Reading exports takes memory that the page's own process should not keep."""

import json
import sys
from pathlib import Path

from specwatch.feedback.selection import candidates_of
from specwatch.feedback.table import make_batch
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.samples import samples_with_results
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
        rows = [one for one in samples_with_results(ledger, order["folder"]) if one.official_seq in order["findings"]]
        candidates = candidates_of(ledger, rows, order["model"])
        settings = JudgingSettings.model_validate_json(order["settings"])
        table, refused = make_batch(ledger, candidates, order["model"], settings)
    except SpecwatchError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(f"{json.dumps(refused)}\n\ufeff{table}".encode())


if __name__ == "__main__":
    main()
