"""Samples: the unit of outcomes, alerts and official results. Files and their verdicts are a sample's history."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from specwatch.ledger.search import NO_CLEAR_RESULT, REPLACEMENT, Search, sample_conditions
from specwatch.ledger.store import Ledger
from specwatch.verdicts.outcomes import UNSETTLED, ControlResult, OfficialOutcome, Outcome
from specwatch_drivers.names import storable


class SampleEntry(NamedTuple):
    """What a verdict says of one sample. Records hold it as a list in this order, so the order is a format."""

    position: int  # in the verdict's `samples`
    name: str
    outcome: Outcome
    measured_at: str
    label: str | None
    value: float | None
    distance: float | None
    spectra: int
    banned_spectra: int
    exempt: str  # the banned classes that it may contain, one a line
    control_name: str | None
    caution: bool
    fingerprint: str | None  # of its spectra
    number: int | None = None  # the sample's; None for a new one
    alert_id: str | None = None


@dataclass(frozen=True)
class SampleRow:
    """A sample under one of its verdicts, with the official result that stands."""

    entry: SampleEntry
    number: int
    verdict_seq: int
    verdict_id: str
    recorded_at: str
    folder: str  # today's name
    path: str  # where the verdict's export was last seen
    sha256: str | None
    model_sha256: str
    simulated: bool
    control: ControlResult | None
    samples: int  # in that verdict
    replaced_by: str | None
    is_latest: bool
    official_seq: int | None
    result: OfficialOutcome | None
    label: str | None
    value: float | None

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def outcome(self) -> Outcome:
        return self.entry.outcome

    @property
    def place(self) -> str:
        """Its folder and subfolders, which tell it from a sample of the same name."""
        return f"{self.folder}/{self.path}".rpartition("/")[0]


_ENTRY = ", ".join(f"entry.{'sample' if name == 'number' else name}" for name in SampleEntry._fields)
_COLUMNS = (
    f"SELECT (SELECT path FROM files WHERE verdict_seq = verdicts.seq), {_ENTRY}, number, verdicts.seq, verdicts.id, "
    "verdicts.at, (SELECT name FROM folders WHERE id = samples.folder), verdicts.path, sha256, model_sha256, "
    f"simulated, verdicts.control, samples, ({REPLACEMENT}), samples.verdict_seq = verdicts.seq, official_seq, "
    "official, findings.label, findings.value"
)
_JOINS = "CROSS JOIN verdicts ON verdicts.seq = entry.verdict_seq LEFT JOIN findings ON findings.seq = official_seq"
_LATEST = f"{_COLUMNS} FROM samples CROSS JOIN sample_verdicts entry USING (verdict_seq, position) {_JOINS}"
_EVERY = f"{_COLUMNS} FROM sample_verdicts entry CROSS JOIN samples ON number = entry.sample {_JOINS}"
_STANDING = """
    SELECT sample, entry.folder folder_id, max(verdict_seq) verdict_seq, position, entry.outcome, measured_at, control,
        entry.distance, casefold(name || char(10) || path) words
    FROM sample_verdicts entry CROSS JOIN verdicts ON verdicts.seq = verdict_seq WHERE {} GROUP BY {}
"""
_RESULTS = (
    "SELECT sample, max(findings.seq) seq, result FROM findings CROSS JOIN verdicts ON verdicts.id = verdict_id "
    "CROSS JOIN sample_verdicts ON verdict_seq = verdicts.seq AND name = findings.sample_id WHERE {} GROUP BY sample"
)
_DISTANCES = (
    "FROM samples WHERE folder = (SELECT id FROM folders WHERE name = ?) AND measured_at >= ? AND measured_at < ? "
    "AND control IS NULL AND distance IS NOT NULL"
)


def numbered(ledger: Ledger, entries: Sequence[SampleEntry]) -> list[SampleEntry]:
    """A new sample's number is no lower than the next record's, so that a restored ledger uses none again."""
    last = max(ledger.value("SELECT max(number) FROM samples") or 0, ledger.head()[0])
    return [one if one.number else one._replace(number=(last := last + 1)) for one in entries]


def take_verdicts(ledger: Ledger, seq: int) -> None:
    """Bring the samples up to date with what a record says of them. Each keeps the names of all its files."""
    ledger.change(
        f"INSERT INTO samples SELECT *, NULL, NULL FROM ({_STANDING.format('entry.seq = ?', 'verdict_seq, position')}) "
        "WHERE 1 ORDER BY verdict_seq ON CONFLICT (number) DO UPDATE SET (verdict_seq, position, outcome, "
        "measured_at, control, distance, words) = (excluded.verdict_seq, excluded.position, excluded.outcome, "
        "excluded.measured_at, excluded.control, excluded.distance, "
        "iif(instr(words, excluded.words), words, words || char(10) || excluded.words))",
        (seq,),
    )


def take_official_results(ledger: Ledger, first_seq: int) -> None:
    results = _RESULTS.format("findings.seq >= ?")
    statement = f"UPDATE samples SET official_seq = seq, official = result FROM ({results}) WHERE number = sample"
    ledger.change(statement, (first_seq,))


def samples_unlike_their_records(ledger: Ledger) -> list[int]:
    columns = "verdict_seq, position, outcome, measured_at, control, distance"
    derived = (
        f"SELECT sample, folder_id, {columns}, seq, result, 1 FROM ({_STANDING.format('1', 'sample')}) "
        f"LEFT JOIN ({_RESULTS.format('1')}) USING (sample)"
    )
    name = (
        "SELECT casefold(name) FROM sample_verdicts e WHERE (e.verdict_seq, e.position) = (s.verdict_seq, s.position)"
    )
    stored = f"SELECT number, folder, {columns}, official_seq, official, instr(words, ({name})) > 0 FROM samples s"
    differing = (ledger.rows(f"{one} EXCEPT {other}") for one, other in ((derived, stored), (stored, derived)))
    return sorted({row[0] for rows in differing for row in rows})


def find_sample(ledger: Ledger, number: int) -> SampleRow | None:
    return next(iter(_rows(ledger, f"{_LATEST} WHERE number = ?", (number,))), None)


def samples_of_verdict(ledger: Ledger, verdict_seq: int) -> list[SampleRow]:
    return _rows(ledger, f"{_EVERY} WHERE entry.verdict_seq = ? ORDER BY entry.position", (verdict_seq,))


def history_of(ledger: Ledger, number: int) -> list[SampleRow]:
    """Oldest first."""
    return _rows(ledger, f"{_EVERY} WHERE entry.sample = ? ORDER BY entry.verdict_seq", (number,))


def samples_judged_as(ledger: Ledger, name: str, verdict_id_start: str) -> list[int]:
    query = (
        "SELECT sample FROM verdicts CROSS JOIN sample_verdicts ON verdict_seq = verdicts.seq "
        "WHERE id >= ?1 AND id < ?1 || '~' AND (name = ?2 OR samples = 1)"
    )
    return [number for (number,) in ledger.rows(query, (verdict_id_start, name))]


def search_samples(ledger: Ledger, search: Search, limit: int = 50, before: int | None = None) -> list[SampleRow]:
    """Newest first. For the next page, give the last row's `number` as `before`."""
    where, values = sample_conditions(search)
    chosen = f"SELECT number FROM samples NOT INDEXED WHERE {where} AND number < ? ORDER BY number DESC LIMIT ?"
    query = f"{_LATEST} WHERE number IN ({chosen}) ORDER BY number DESC"
    return _rows(ledger, query, (*values, before or 1 << 62, limit))


def all_samples(ledger: Ledger, search: Search, after: int = 0, at_once: int = 1000) -> Iterator[SampleRow]:
    """Oldest first, in short reads."""
    where, values = sample_conditions(search)
    chosen = f"SELECT number FROM samples NOT INDEXED WHERE {where} AND number > ? ORDER BY number LIMIT ?"
    while rows := _rows(ledger, f"{_LATEST} WHERE number IN ({chosen}) ORDER BY number", (*values, after, at_once)):
        yield from rows
        after = rows[-1].number


def latest_samples(ledger: Ledger, limit: int, folder: str | None = None) -> list[SampleRow]:
    """Those that were judged last."""
    where, values = sample_conditions(Search(folder=folder))
    return _rows(
        ledger, f"{_LATEST} WHERE {where} ORDER BY samples.verdict_seq DESC, number DESC LIMIT ?", (*values, limit)
    )


def last_judged_at(ledger: Ledger, folder: str | None = None) -> str | None:
    where, values = sample_conditions(Search(folder=folder))
    query = f"SELECT at FROM verdicts WHERE seq = (SELECT max(verdict_seq) FROM samples WHERE {where})"
    at: str | None = ledger.value(query, values)
    return at


def samples_with_results(ledger: Ledger, folder: str, limit: int = -1, before_seq: int = 1 << 62) -> list[SampleRow]:
    """The latest official result first."""
    query = f"{_LATEST} WHERE official_seq < ? AND +samples.folder = (SELECT id FROM folders WHERE name = ?)"
    return _rows(ledger, f"{query} ORDER BY official_seq DESC LIMIT ?", (before_seq, folder, limit))


def controls_of(ledger: Ledger, folder: str, limit: int, before: int = 1 << 62) -> list[SampleRow]:
    """Newest first."""
    chosen = (
        "SELECT number FROM samples INDEXED BY samples_of_controls WHERE control IS NOT NULL AND number < ? "
        "AND folder = (SELECT id FROM folders WHERE name = ?) ORDER BY number DESC LIMIT ?"
    )
    return _rows(ledger, f"{_LATEST} WHERE number IN ({chosen}) ORDER BY number DESC", (before, folder, limit))


def samples_since_good_control(
    ledger: Ledger, folder: str, control_name: str, before: int, limit: int
) -> tuple[int, list[SampleRow]]:
    """How many lie between a control and the last of its kind that passed, and the first of them."""
    of_folder = "samples.folder = (SELECT id FROM folders WHERE name = ?) AND number < ?"
    good = ledger.value(
        "SELECT number FROM samples INDEXED BY samples_of_controls JOIN sample_verdicts USING (verdict_seq, position) "
        f"WHERE {of_folder} AND control IS NOT NULL AND control = 'passed' AND control_name IN (?, '') "
        "ORDER BY number DESC LIMIT 1",
        (folder, before, control_name),
    )
    start, end = (
        ledger.value("SELECT min(verdict_seq) FROM sample_verdicts WHERE sample = ?", (n,)) for n in (good, before)
    )
    # An older sample that had a further map, or was measured again, rests on the same instrument.
    further = (
        "SELECT sample FROM sample_verdicts CROSS JOIN verdicts ON verdicts.seq = verdict_seq "
        "WHERE verdict_seq > ? AND verdict_seq < ? AND samples = 1 "
        "AND sha256 IS NOT (SELECT sha256 FROM verdicts old WHERE id = verdicts.replaces)"
    )
    where = f"FROM samples NOT INDEXED WHERE {of_folder} AND control IS NULL AND (number > ? OR number IN ({further}))"
    values = folder, before, good or 0, start, end or 1 << 62
    first = f"{_LATEST} WHERE number IN (SELECT number {where} ORDER BY number LIMIT ?) ORDER BY number"
    return ledger.value(f"SELECT count(*) {where}", values), _rows(ledger, first, (*values, limit))


def count_unsettled(ledger: Ledger, since: str) -> int:
    """Samples whose verdict asks for another measurement, and that no official result has settled."""
    query = (
        "SELECT count(*) FROM samples INDEXED BY samples_by_outcome CROSS JOIN verdicts ON seq = verdict_seq "
        f"WHERE samples.outcome IN {UNSETTLED} AND {NO_CLEAR_RESULT} AND NOT EXISTS ({REPLACEMENT}) "
        "AND verdict_seq >= (SELECT seq FROM verdicts WHERE at >= ? ORDER BY at, seq LIMIT 1)"
    )
    return int(ledger.value(query, (since,)))


def first_distance_at(ledger: Ledger, folder: str, since: str) -> str | None:
    at: str | None = ledger.value(f"SELECT min(measured_at) {_DISTANCES}", (folder, since, "9"))
    return at


def distances_between(ledger: Ledger, folder: str, start: str, end: str, enough: int) -> tuple[int, list[float]]:
    """How many there are, and enough of them. They are drawn by a hash, which no rhythm of the lab's can match."""
    count = ledger.value(f"SELECT count(*) {_DISTANCES}", (folder, start, end))
    query = f"SELECT distance {_DISTANCES} AND (number * 2654435761 >> 16) % ? = 0"
    return count, [distance for (distance,) in ledger.rows(query, (folder, start, end, max(count // enough, 1)))]


def _rows(ledger: Ledger, query: str, values: Sequence[Any]) -> list[SampleRow]:
    rows, size = [], len(SampleEntry._fields)
    for moved_to, *row in ledger.rows(query, values):
        rest = row[size:]
        rest[5] = storable(os.fsdecode(moved_to)) if moved_to else rest[5]
        rows.append(SampleRow(SampleEntry(*row[:size]), *rest))
    return rows
