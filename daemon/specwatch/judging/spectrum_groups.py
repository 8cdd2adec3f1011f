"""Which spectra belong to one sample, and which of those are replicates of one measurement."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specwatch.judging.file_sets import Together, sample_name
from specwatch.judging.model_kinds import KIND_RULES
from specwatch.judging.runs import Run
from specwatch.judging.settings import JudgingSettings
from specwatch_drivers.averaging import are_different_places
from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.detection.detector import MAP_POINTS
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model

_NUMBER = r"[\s_#.:-]*\(?\d+\)?"
_SCAN = re.compile(rf"(.*?)(?:^|[\s_.,-]+)(?:scan|repeat|repetition|replicate|rep|cycle){_NUMBER}", re.IGNORECASE)
_POINT_WORDS = (
    "spectrum|spektrum|spectre|measurement|messung|column|y|point|punkt|punto|pixel|px|pt|spot|position|pos|location|"
    "site|particle|partikel|particule|part[ií]cula|grain|fragment|piece|object|roi"
)
_POINT = re.compile(rf"(.*?)(?:^|[\s_.,-]+)(?:{_POINT_WORDS}){_NUMBER}", re.IGNORECASE)
_NUMBERED = re.compile(rf"([^\W\d_]{{3,}}){_NUMBER}")
_SAMPLE_WORD = re.compile("sample|lot|batch|probe|charge|[ée]chantillon|muestra|monster|lab|feed|bag", re.IGNORECASE)
_NAMELESS = re.compile(r"[-+\d.,eE\s]*")
# Labs measure a bulk sample up to so many times, or as often as for their library.
_USUAL_PORTIONS = 3


@dataclass(frozen=True, eq=False)
class Part:
    run: Run
    rows: Integers


@dataclass(frozen=True, eq=False)
class Sample:
    sample_id: str
    parts: Sequence[Part]
    averaged: bool
    # For a screening: each spectrum is of one particle, and not of a portion of the bulk.
    of_points: bool = False

    def __len__(self) -> int:
        return sum(part.rows.size for part in self.parts)

    @property
    def is_imaged(self) -> bool:
        return any(part.run.particles is not None for part in self.parts)

    @property
    def counted_as(self) -> tuple[str, str]:
        """The words for one of its spectra, and for several."""
        return ("particle", "particles") if self.is_imaged else ("spectrum", "spectra")

    @cached_property
    def examined(self) -> list[Part]:
        """The parts that reached the model. Results and indices count along these."""
        return [part for part in self.parts if part.run.results is not None]

    @cached_property
    def results(self) -> SpectrumResults:
        return SpectrumResults.join([part.run.results.take(part.rows) for part in self.examined if part.run.results])

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum([0] + [part.rows.size for part in self.examined])

    def locate(self, index: int) -> tuple[Run, int]:
        number = int(np.searchsorted(self._starts, index, side="right")) - 1
        part = self.examined[number]
        return part.run, int(part.rows[index - self._starts[number]])

    def on_grid(self, indices: Sequence[int] | Integers) -> Floats:
        located = (self.locate(int(index)) for index in indices)
        return np.vstack([run.on_grid(np.array([row])) for run, row in located])


def group_samples(runs: Sequence[Run], together: Together, model: Model, settings: JudgingSettings) -> list[Sample]:
    particles = KIND_RULES[model.kind].counts_particles
    files: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        files[run.file].append(run)
    parts: dict[str, list[Part]] = defaultdict(list)
    not_known_replicates = set()
    for own in files.values():
        found = list(_parts_of_file(own, model))
        # The files of a set are one sample, whatever title each carries, and a file's only spectrum is a replicate.
        of_set = len(files) > 1 and len({name for name, _, _ in found}) == 1 and own[0].spectra.sample_ids is None
        for title, is_scan, part in found:
            name = sample_name(list(files)) if of_set or not title else title
            parts[name].append(part)
            if not (is_scan or (len(files) > 1 and _count(own) == 1)):
                not_known_replicates.add(name)

    def is_averaged(name: str) -> bool:
        allowed = together == Together.REPLICATES and (
            name not in not_known_replicates or settings.average_repeats or not particles
        )
        return allowed and sum(part.rows.size for part in parts[name]) > 1 and not _is_map(parts[name])

    def is_of_points(name: str) -> bool:
        if model.detector is None or _is_map(parts[name]):
            return particles
        own, library_of_points = parts[name], model.detector.of_points
        if library_of_points and any(part.run.spectra.positions is not None for part in own):
            return True
        usual = _USUAL_PORTIONS if library_of_points else max(_USUAL_PORTIONS, model.detector.spectra_a_sample)
        portions = all(part.rows.size == 1 or part.run.spectra.sample_ids for part in own)
        return not is_averaged(name) and not (portions and sum(part.rows.size for part in own) <= usual)

    return [Sample(name, parts[name], is_averaged(name), is_of_points(name)) for name in parts]


def _count(runs: Sequence[Run]) -> int:
    return sum(len(run.spectra) for run in runs)


def _parts_of_file(runs: Sequence[Run], model: Model) -> Iterator[tuple[str, bool, Part]]:
    """Each part's sample ("" for the one that the file's name gives), and whether it holds known replicates."""
    names = [name for run in runs for name in run.spectra.names or ()]
    of_points = model.detector is not None and model.detector.of_points
    untitled = _count(runs) == 1 or (
        of_points and _are_numbered_points(names) and not any(_SCAN.fullmatch(name) for name in names[:1])
    )
    for run in runs:
        spectra = run.spectra
        if spectra.sample_ids is not None:
            keys = [(sample_id, spectra.repeats) for sample_id in spectra.sample_ids]
        elif untitled or spectra.repeats or spectra.positions is not None or spectra.names is None:
            yield "", spectra.repeats, Part(run, np.arange(len(spectra)))
            continue
        else:
            keys = [_key_of(name.strip()) for name in spectra.names]
        rows = defaultdict(list)
        for row, key in enumerate(keys):
            rows[key].append(row)
        yield from ((*key, Part(run, np.array(numbers))) for key, numbers in rows.items())


def _are_numbered_points(names: Sequence[str]) -> bool:
    """So many spectra with one word and a number are a map, whatever the word, unless it means a sample."""
    words = {(match := _NUMBERED.fullmatch(name.strip())) and match[1].casefold() for name in names}
    word = words.pop() if len(words) == 1 else None
    return word is not None and len(names) >= MAP_POINTS and not _SAMPLE_WORD.match(word)


def _key_of(name: str) -> tuple[str, bool]:
    if scan := _SCAN.fullmatch(name):
        return scan[1], True
    if point := _POINT.fullmatch(name):
        return point[1], False
    return ("" if _NAMELESS.fullmatch(name) else name), False


def _is_map(parts: Sequence[Part]) -> bool:
    if any(part.run.particles is not None for part in parts):
        return True
    placed = [part.run.spectra.positions[part.rows] for part in parts if part.run.spectra.positions is not None]
    return bool(placed) and are_different_places(np.vstack(placed))
