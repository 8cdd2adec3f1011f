"""A folder's official results, each with the spectra that it vouches for."""

from collections.abc import Sequence
from dataclasses import dataclass

from specwatch.feedback.selection import SpectrumSelection, select_spectra
from specwatch.ledger.model_facts import ModelFacts
from specwatch.ledger.official_results import OfficialResult
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import VerdictRow, find_verdict, stored_json
from specwatch.verdicts.verdict import SampleVerdict, Verdict


@dataclass(frozen=True)
class Candidate:
    official: OfficialResult
    row: VerdictRow
    verdict: Verdict
    sample: SampleVerdict
    selection: SpectrumSelection


def candidates_of(ledger: Ledger, officials: Sequence[OfficialResult], model: ModelFacts) -> list[Candidate]:
    candidates = []
    verdicts: dict[int, Verdict] = {}
    for official in officials:
        row = find_verdict(ledger, official.verdict_id)
        assert row is not None
        if row.seq not in verdicts:
            verdicts[row.seq] = Verdict.model_validate_json(stored_json(ledger, row.seq))
        sample = next(one for one in verdicts[row.seq].samples if one.sample_id == official.sample_id)
        candidates.append(Candidate(official, row, verdicts[row.seq], sample, select_spectra(official, sample, model)))
    return candidates
