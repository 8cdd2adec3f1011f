"""Which of a new verdict's samples are samples on record, and when each was measured."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from specwatch.ledger.samples import SampleEntry
from specwatch.ledger.store import timestamp
from specwatch.verdicts.outcomes import OUTCOMES, UNSETTLED
from specwatch.verdicts.verdict import Verdict

_CLOCK_SLACK = timedelta(days=1)


@dataclass(frozen=True)
class Earlier:
    """A sample of an earlier verdict on one of the files."""

    entry: SampleEntry
    is_kept: bool  # the file still holds all that it held then
    is_alone: bool  # it was the verdict's only sample
    has_result: bool  # from the official method

    def holds_spectra_of(self, new: SampleEntry) -> bool:
        same = self.entry.fingerprint == new.fingerprint and self.entry.name.casefold() == new.name.casefold()
        return self.is_kept or (same and new.fingerprint is not None)

    @property
    def awaits_measuring(self) -> bool:
        return self.entry.outcome in UNSETTLED and not self.has_result


def sample_entries(verdict: Verdict, fingerprints: Sequence[str | None] = ()) -> list[SampleEntry]:
    """As new samples."""
    control = verdict.settings.control if verdict.settings else None
    control_name = control.name if control else "" if verdict.control else None
    measured_at = time_of_measuring(verdict, None, is_first=True)
    entries = [
        SampleEntry(
            *(position, sample.sample_id, sample.outcome, measured_at, sample.label, sample.value, sample.distance),
            *(sample.spectra, sample.banned_spectra, "\n".join(sample.exempt_spectra), control_name),
            caution=verdict.caution is not None,
            fingerprint=fingerprints[position] if position < len(fingerprints) else None,
        )
        for position, sample in enumerate(verdict.samples)
    ]
    if not verdict.judged_with:
        return entries
    # An unreadable file of a set is no sample of its own.
    return [entry for entry in entries if entry.outcome != "unreadable"] or entries[:1]


def time_of_measuring(verdict: Verdict, modified: datetime | None, *, is_first: bool) -> str:
    """The file's own time, unless that is of a table's earlier rows; else when it was saved; never the future."""
    stated = verdict.measured_at if is_first or len(verdict.samples) == 1 else None
    for moment in (stated, modified):
        if moment and moment.year > 1970 and moment < verdict.judged_at + _CLOCK_SLACK:
            return timestamp(min(moment, verdict.judged_at))
    return timestamp(verdict.judged_at)


def predecessors(entries: Sequence[SampleEntry], earlier: Sequence[Earlier]) -> list[Earlier | None]:
    """For each entry, the sample that it goes on with. Other spectra under a settled sample's name are a new one."""
    by_name = defaultdict(list)
    for one in earlier:
        by_name[one.entry.name.casefold()].append(one)
    found: list[Earlier | None] = []
    taken: set[int | None] = set()
    for entry in entries:
        # A lone sample is named after its files, so its name may change with them.
        renamed = [one for one in earlier if one.is_alone] if len(entries) == 1 else []
        fitting = [
            one
            for one in (*by_name[entry.name.casefold()], *renamed)
            if one.entry.number not in taken and (one.holds_spectra_of(entry) or one.awaits_measuring)
        ]
        fitting.sort(
            key=lambda one: (not one.holds_spectra_of(entry), not one.has_result, OUTCOMES.index(one.entry.outcome))
        )
        found.append(fitting[0] if fitting else None)
        taken.update(one.entry.number for one in fitting[:1])
    return found


def continuing(entry: SampleEntry, before: Earlier | None, measured_at: str) -> SampleEntry:
    """Judging the same spectra again does not make them newer."""
    if before and before.holds_spectra_of(entry):
        measured_at = before.entry.measured_at
    return entry._replace(number=before.entry.number if before else None, measured_at=measured_at)
