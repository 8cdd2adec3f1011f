"""A folder's official results, each with what it can teach."""

from collections.abc import Sequence
from dataclasses import dataclass

from specwatch.ledger.findings import Finding
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import VerdictRow, find_verdict, stored_json
from specwatch.verdicts.verdict import SampleVerdict, Verdict
from specwatch.web.batch.lessons import Lesson, lesson_of
from specwatch.web.model_facts import ModelFacts

# A later finding corrects an earlier one: on the same verdict, or on another verdict about the same bytes.
_STANDING = """
    SELECT * FROM findings WHERE seq IN (
        SELECT max(findings.seq) FROM findings CROSS JOIN verdicts ON verdicts.id = verdict_id WHERE folder = ?
        GROUP BY coalesce(sha256, id), CASE WHEN samples > 1 THEN findings.sample_id END
    ) ORDER BY seq DESC
"""


@dataclass(frozen=True)
class Candidate:
    finding: Finding
    row: VerdictRow
    verdict: Verdict
    sample: SampleVerdict
    lesson: Lesson


def standing_findings(ledger: Ledger, folder: str) -> list[Finding]:
    """Newest first."""
    return [Finding(*row) for row in ledger.rows(_STANDING, (folder,))]


def candidates_of(ledger: Ledger, findings: Sequence[Finding], model: ModelFacts) -> list[Candidate]:
    candidates = []
    verdicts: dict[int, Verdict] = {}
    for finding in findings:
        row = find_verdict(ledger, finding.verdict_id)
        assert row is not None
        if row.seq not in verdicts:
            verdicts[row.seq] = Verdict.model_validate_json(stored_json(ledger, row.seq))
        sample = next(one for one in verdicts[row.seq].samples if one.sample_id == finding.sample_id)
        candidates.append(Candidate(finding, row, verdicts[row.seq], sample, lesson_of(finding, sample, model)))
    return candidates
