"""The batch for `specwatch update`: a wide table of the spectra that official results vouch for."""

import csv
import io
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from specwatch.feedback.selection import MAX_SPECTRA_A_SAMPLE, Candidate, Extent, candidates_of
from specwatch.judging.export import Export, take_export
from specwatch.judging.file_sets import Together
from specwatch.judging.judge import samples_in
from specwatch.judging.samples import judge_sample
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Sample
from specwatch.ledger.folders import folder_paths
from specwatch.ledger.models import model_copy
from specwatch.ledger.samples import SampleRow, samples_with_results
from specwatch.ledger.store import Ledger
from specwatch.verdicts.verdict import FileStamp, SampleVerdict, Verdict
from specwatch.watching.changes import is_inside
from specwatch_drivers.cells import as_text
from specwatch_drivers.conversion import plan_conversion
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.detection.detector import FOREIGN_DISTANCE
from specwatch_models.library.copies import copies_in
from specwatch_models.model import Model
from specwatch_models.store import load_memory, load_model

_model_at = cache(load_model)


@dataclass(frozen=True)
class _Row:
    candidate: Candidate
    source: str
    position: Sequence[float]
    y: Floats


def batch_of(
    ledger: Ledger, folder: str, model_sha256: str, results: Collection[int], settings: JudgingSettings
) -> tuple[str, dict[int, str]]:
    """As `make_batch`, for those of a folder's official results, by record number, that still stand."""
    rows = [row for row in samples_with_results(ledger, folder) if row.official_seq in results]
    return make_batch(ledger, candidates_of(ledger, rows, model_sha256), model_sha256, settings)


def make_batch(
    ledger: Ledger, candidates: Sequence[Candidate], model_sha256: str, settings: JudgingSettings
) -> tuple[str, dict[int, str]]:
    """The table on that model's grid, and why any result had to be left out, by its record number."""
    target = _model_at(model_copy(ledger, model_sha256))
    memory = load_memory(model_copy(ledger, model_sha256))
    rows: list[_Row] = []
    refused: dict[int, str] = {}
    taken: dict[tuple[str | None, str | None], str] = {}
    for candidate in candidates:
        verdict = candidate.verdict
        within = candidate.sample.sample_id if len(verdict.samples) > 1 else None
        keys = [(stamp.sha256, within) for stamp in (verdict.file, *verdict.judged_with)]
        try:
            if candidate.selection.spectra == Extent.NONE:
                raise SpecwatchError(candidate.selection.explanation)
            if later := next((taken[key] for key in keys if key in taken), None):
                raise SpecwatchError(f"its spectra are already in the batch, with the later result on {later}")
            own = _rows_of(candidate, ledger, target, settings)
            if memory is not None and (copies_in(memory.y, np.array([row.y for row in own])) >= 0).all():
                raise SpecwatchError("the model has learned its spectra already")
            rows += own
            taken |= dict.fromkeys(keys, verdict.file.name)
        except SpecwatchError as error:
            refused[candidate.official.seq] = str(error)
    return _as_csv(rows, target), refused


def _rows_of(candidate: Candidate, ledger: Ledger, target: Model, settings: JudgingSettings) -> list[_Row]:
    sample = _as_judged(candidate, ledger, settings)
    chosen = _chosen(candidate, sample)
    conversions = {part.run: plan_conversion(part.run.spectra, target.grid) for part in sample.examined}
    rows = []
    for run, row in (sample.locate(int(index)) for index in chosen):
        y, valid = conversions[run].apply(np.asarray(run.spectra.y[row : row + 1]))
        if valid[0]:
            number, positions = run.first_number + row, run.spectra.positions
            position = [number, 0] if positions is None else positions[row].tolist()
            rows.append(_Row(candidate, f"spectrum {number} of {run.file}", position, y[0]))
    if not rows:
        raise SpecwatchError("none of its spectra is usable")
    if sample.averaged and len(rows) > 1:
        mean = np.mean([row.y for row in rows], axis=0)
        return [_Row(candidate, f"mean of {len(rows)} repeats of {candidate.verdict.file.name}", [0, 0], mean)]
    return rows


def _as_judged(candidate: Candidate, ledger: Ledger, settings: JudgingSettings) -> Sample:
    """Read the sample again, and prove by its hashes and its figures that it is the one that was judged."""
    verdict, row = candidate.verdict, candidate.row
    model = _model_at(model_copy(ledger, row.model_sha256))
    exports = exports_of(ledger, row, verdict)
    ways = list(Together) if verdict.judged_with else [Together.REPLICATES]
    if verdict.settings:
        settings = settings.model_copy(update={"permitted": tuple(candidate.sample.exempt_spectra)})
        ways = [Together(verdict.settings.together or Together.REPLICATES)]
    for together in ways:
        samples = samples_in(exports, model, settings, together)
        for sample in samples:
            named = len(samples) == 1 or sample.sample_id == candidate.sample.sample_id
            if named and sample.examined and _agree(judge_sample(sample, model, settings, None)[0], candidate):
                return sample
    raise SpecwatchError("it no longer reads as when it was judged: the folder's settings, dark or reference differ")


def exports_of(ledger: Ledger, row: SampleRow, verdict: Verdict) -> list[Export]:
    """The files of a sample's verdict, as they were judged."""
    root, subfolder = folder_paths(ledger)[row.folder], row.path[: row.path.rfind("/") + 1]
    return [_unchanged(root, subfolder + stamp.name, stamp) for stamp in (verdict.file, *verdict.judged_with)]


def _unchanged(root: Path, path: str, stamp: FileStamp) -> Export:
    """From its place, or from any subfolder that it has been put away in, watched or not."""
    elsewhere = (Path(directory, stamp.name) for directory, _, names in os.walk(root) if stamp.name in names)
    for place in chain([root / path], elsewhere):
        if not place.is_symlink() and is_inside(root, place.relative_to(root).as_posix()):
            with suppress(OSError):
                if (export := take_export(place)).sha256 == stamp.sha256:
                    return export
    if os.access(root / path, os.R_OK) and not (root / path).is_symlink():
        raise SpecwatchError(f"{stamp.name} has changed since it was judged")
    raise SpecwatchError(f"{stamp.name} is no longer in the folder, or cannot be opened")


def _agree(again: SampleVerdict, candidate: Candidate) -> bool:
    recorded = candidate.sample
    figures, counts = [(again.value or 0, recorded.value or 0)], ["spectra", "label"]
    # Release 0.1.0, whose verdicts hold no settings, measured distances and hits otherwise.
    if candidate.verdict.settings:
        figures.append((again.distance or 0, recorded.distance or 0))
        counts += ["valid_spectra", "banned_spectra", "composition"]
    return all(getattr(again, key) == getattr(recorded, key) for key in counts) and all(
        abs(one - other) <= 0.005 * abs(other) for one, other in figures
    )


def _chosen(candidate: Candidate, sample: Sample) -> Integers:
    results = sample.results
    if candidate.selection.spectra == Extent.HITS:
        wanted = {(hit.file, hit.spectrum) for hit in candidate.selection.hits}
        hits = np.flatnonzero(results.hits)
        places = (sample.locate(int(index)) for index in hits)
        return np.compress([(run.file, run.first_number + row) in wanted for run, row in places], hits)
    usable = results.valid
    # A few strange spectra are stray particles or bad scans. If most are strange, the material is new.
    strange = usable & (results.distances > FOREIGN_DISTANCE)
    if 2 * strange.sum() < usable.sum():
        usable = usable & ~strange
    rows = np.flatnonzero(usable)
    return rows[:: -(-rows.size // MAX_SPECTRA_A_SAMPLE)]


def _as_csv(rows: Sequence[_Row], model: Model) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    answer = model.predictor.heading or "label"
    # Positions say that a sample's rows are particles, which `update` must not average.
    place = ["x_um", "y_um"] if len({row.candidate.official.seq for row in rows}) < len(rows) else []
    table.writerow(["sample_id", as_text(answer), "source", "simulated", *place, "x_unit", "y_unit", *model.x.tolist()])
    for row in rows:
        official, verdict = row.candidate.official, row.candidate.verdict
        about = [row.candidate.id_in_batch, official.label or official.value, row.source]
        about += ["yes" if verdict.simulated else "no", *(row.position if place else []), model.x_unit, model.y_unit]
        table.writerow([*map(as_text, about), *(f"{value:.7g}" for value in row.y.tolist())])
    return text.getvalue()
