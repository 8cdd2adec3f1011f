"""Which spectra belong to one sample, and which of those are repeats of one measurement."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from pathlib import PurePath
from typing import Literal

import numpy as np

from specwatch.judging.runs import Run
from specwatch_drivers.averaging import are_different_places
from specwatch_drivers.names import repeat_set_name
from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.inference.spectrum_results import SpectrumResults

Together = Literal["repeats", "maps"]

_NUMBER = r"[\s_#.:-]*\(?\d+\)?"
_SCAN = re.compile(rf"(.*?)(?:^|[\s_.,-]+)(?:scan|repeat|repetition|replicate|rep|cycle){_NUMBER}", re.IGNORECASE)
_POINT = re.compile(rf"(.*?)(?:^|[\s_.,-]+)(?:spectrum|point|pixel|measurement|column|y){_NUMBER}", re.IGNORECASE)
_NAMELESS = re.compile(r"[-+\d.,eE\s]*")
_COUNTER = re.compile(r"(?:[\s_.(#-]+(?:map|scan|repeat|rep|cycle|r)?[\s_#-]*\d*)$", re.IGNORECASE)
_ANY_NUMBER = re.compile(r"\d+")
# So many names that differ only in a number are the points of a map, not a tray of samples.
_MAP_OF_NAMES = 100


@dataclass(frozen=True, eq=False)
class Part:
    run: Run
    rows: Integers


@dataclass(frozen=True, eq=False)
class Sample:
    sample_id: str
    parts: Sequence[Part]
    averaged: bool

    def __len__(self) -> int:
        return sum(part.rows.size for part in self.parts)

    @cached_property
    def examined(self) -> list[Part]:
        """The parts that reached the model. Findings and indices count along these."""
        return [part for part in self.parts if part.run.findings is not None]

    @cached_property
    def findings(self) -> SpectrumResults:
        return SpectrumResults.join([part.run.findings.take(part.rows) for part in self.examined if part.run.findings])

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


def group_samples(runs: Sequence[Run], together: Together, *, screening: bool, all_repeats: bool) -> list[Sample]:
    """`all_repeats`: the lab says that spectra of one sample, maps apart, are repeats."""
    files: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        files[run.file].append(run)
    parts: dict[str, list[Part]] = defaultdict(list)
    not_known_repeats = set()
    for own in files.values():
        found = list(_parts_of_file(own, screening))
        # The files of a set are one sample, whatever title each carries, and a file's only spectrum is a repeat.
        of_set = len(files) > 1 and len({name for name, _, _ in found}) == 1 and own[0].spectra.sample_ids is None
        for title, is_scan, part in found:
            name = _sample_name(list(files)) if of_set or not title else title
            parts[name].append(part)
            if not (is_scan or (len(files) > 1 and _count(own) == 1)):
                not_known_repeats.add(name)

    def is_averaged(name: str) -> bool:
        allowed = together == "repeats" and (name not in not_known_repeats or all_repeats or not screening)
        return allowed and sum(part.rows.size for part in parts[name]) > 1 and not _is_map(parts[name])

    return [Sample(name, parts[name], is_averaged(name)) for name in parts]


def _count(runs: Sequence[Run]) -> int:
    return sum(len(run.spectra) for run in runs)


def _parts_of_file(runs: Sequence[Run], screening: bool) -> Iterator[tuple[str, bool, Part]]:
    """Each part's sample ("" for the one that the file's name gives), and whether it holds known repeats."""
    names = [name for run in runs for name in run.spectra.names or ()]
    untitled = _count(runs) == 1 or (
        screening and len(names) >= _MAP_OF_NAMES and len({_ANY_NUMBER.sub("", name) for name in names}) == 1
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


def _key_of(name: str) -> tuple[str, bool]:
    if scan := _SCAN.fullmatch(name):
        return scan[1], True
    if point := _POINT.fullmatch(name):
        return point[1], False
    return ("" if _NAMELESS.fullmatch(name) else name), False


def _is_map(parts: Sequence[Part]) -> bool:
    placed = [part.run.spectra.positions[part.rows] for part in parts if part.run.spectra.positions is not None]
    return bool(placed) and are_different_places(np.vstack(placed))


def _sample_name(files: Sequence[str]) -> str:
    """From the file's name, which the analyst chose. The name inside is often a default, like "Sample 1"."""
    stems = [PurePath(file).stem for file in files]
    if len(files) == 1:
        return stems[0]
    # What the names share, less the part that counts them: "Lot 7 map 1" and "Lot 7 map 12" give "Lot 7".
    shared = _COUNTER.sub("", commonprefix(stems))  # noqa: RUF071 (names, not paths)
    return repeat_set_name(PurePath(files[0]).name) or shared or stems[0]
