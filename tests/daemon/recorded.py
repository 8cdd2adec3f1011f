"""Verdicts put on record without a daemon."""

import hashlib
import secrets
from datetime import datetime

from specwatch.alerts.messages import verdict_alert
from specwatch.ledger import files
from specwatch.ledger.entries import make_entry
from specwatch.ledger.folders import register_folders
from specwatch.ledger.verdicts import add_verdicts
from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.files import verdict_paths
from specwatch.verdicts.verdict import Verdict


def record(ledger, name, outcome="detected", *, router=None, root=None, replaces=None):
    """Gives the verdict's alert. With `root`, the export and its verdict files are written there too."""
    content = secrets.token_bytes(20)
    verdict = Verdict(
        id=secrets.token_hex(8),
        outcome=outcome,
        summary="A summary.",
        file={"name": name, "sha256": hashlib.sha256(content).hexdigest()},
        model={"name": "feed.model", "sha256": "0" * 64, "simulated": True},
        samples=[{"sample_id": name.split(".")[0], "outcome": outcome, "summary": "A summary.", "spectra": 9}],
        replaces=replaces,
        judged_at=datetime.now().astimezone(),
        software="specwatch",
    )
    entry, alert = make_entry(verdict, Evidence(), "exports", name), verdict_alert(verdict, "exports", name)
    with ledger.writing(durable=False):
        [seq] = add_verdicts(ledger, [entry], [entry.samples[0]._replace(alert_id=alert.id)])
        if router and router.is_wanted(alert):
            router.record(alert)
        if root:
            register_folders(ledger, {"exports": root})
            files.remember_file(ledger, "exports", name, "", verdict.file.sha256, seq)
            files.mark_written(ledger, "exports", name, seq)
            for path, data in zip(
                (root / name, *verdict_paths(root / name)), (content, entry.json, entry.page), strict=True
            ):
                path.write_bytes(data)
    if router:
        router.wake()
    return alert
