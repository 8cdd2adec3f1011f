"""Taking each run of spectra in an export through the model."""

from dataclasses import dataclass, field

import numpy as np

from specwatch.judging.export import Export
from specwatch.judging.particles import examine_image, without_holder
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.units import settle_units
from specwatch.verdicts.summary import Doubt
from specwatch_drivers.conversion import Conversion, plan_conversion
from specwatch_drivers.errors import ConversionError
from specwatch_drivers.mapping import release_pages
from specwatch_drivers.reading import read_bytes
from specwatch_drivers.spectra import Floats, Integers, Spectra
from specwatch_models.inference.decision import BulkTest, Criteria, bulk_tests
from specwatch_models.inference.spectrum_results import SpectrumResults, examine
from specwatch_models.model import Model
from specwatch_models.segmentation.particles import Particles

# A map goes through in blocks, so that memory does not grow with its size.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Run:
    file: str
    first_number: int  # of its first spectrum in the file, from 1
    spectra: Spectra
    assumptions: tuple[str, ...]
    # Either both of these, or the obstacle that kept the spectra from the model.
    conversion: Conversion | None = None
    results: SpectrumResults | None = None
    obstacle: str | None = None
    repaired: int = 0  # spectra with a few points interpolated
    particles: Particles | None = None  # of an image; `spectra` then has one for each
    doubt: Doubt | None = None
    _bulk_tests: dict[tuple[int, Criteria], list[BulkTest]] = field(default_factory=dict)

    def bulk_test(self, row: int, model: Model, criteria: Criteria) -> BulkTest:
        """A table's samples are tested a block at a time, which takes little longer than one."""
        assert self.results is not None and model.detector is not None
        start = row - row % _BLOCK
        if (start, criteria) not in self._bulk_tests:
            block = self.results.take(np.arange(start, min(start + _BLOCK, len(self.results))))
            sides = model.sides(criteria.permitted)
            self._bulk_tests[start, criteria] = bulk_tests(model.detector, block, sides, criteria)
        return self._bulk_tests[start, criteria][row - start]

    def on_grid(self, rows: Integers) -> Floats:
        assert self.conversion is not None
        return self.conversion.apply_repairing(
            self.spectra.y[rows], repair=self.repaired > 0 or self.particles is not None
        )[0]


def examine_export(export: Export, model: Model, settings: JudgingSettings) -> list[Run]:
    """Raises ReadError."""
    runs, number = [], 1
    for spectra in read_bytes(export.data, export.name, export.companions):
        runs.append(_examine_run(export, number, spectra, model, settings))
        number += len(spectra)
    return runs


def _examine_run(export: Export, number: int, spectra: Spectra, model: Model, settings: JudgingSettings) -> Run:
    assumptions = spectra.origin.assumptions
    try:
        spectra, assumed = settle_units(spectra, model, settings)
        assumptions += tuple(assumed)
        conversion = plan_conversion(spectra, model.grid)
    except ConversionError as error:
        return Run(export.name, number, spectra, assumptions, obstacle=str(error))
    if image := examine_image(spectra, conversion, model, settings.permitted):
        found, results = image.particles, image.results if len(image.results) else None
        return Run(
            export.name, number, found.spectra(), assumptions, conversion, results, particles=found, doubt=image.doubt
        )
    blocks, repaired = [], 0
    for start in range(0, len(spectra), _BLOCK):
        # A class shows in the rest of a spectrum, but a value may rest on the very points that are missing.
        block = np.asarray(spectra.y[start : start + _BLOCK])
        y, valid, mended = conversion.apply_repairing(block, repair=bool(model.classes))
        repaired += mended
        blocks.append(without_holder(examine(model, y, valid, settings.permitted), model))
        release_pages(export.data)
    if repaired:
        assumptions += (
            f"In {repaired:,} of {len(spectra):,} spectra, a few points without a value were interpolated.",
        )
    return Run(export.name, number, spectra, assumptions, conversion, SpectrumResults.join(blocks), repaired=repaired)
