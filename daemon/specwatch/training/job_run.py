"""Carrying out an order of the page."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config

from specwatch.feedback.table import batch_of
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.models import model_copy
from specwatch.ledger.samples import samples_with_results
from specwatch.ledger.store import Ledger
from specwatch.training.comparison import compare
from specwatch.training.confinement import confined_library
from specwatch.training.orders import MODEL_FILE, REPORT_FILE, ModelRef, Order, Task
from specwatch.training.steps import LibrarySource, train_on, update_with, validate_on
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.fitting.result import Training
from specwatch_models.library.library import Library
from specwatch_models.model import Model
from specwatch_models.progress import Progress
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.store import load_model, naming_model

Json = dict[str, Any]


class JobRun:
    def __init__(self, order: Order, ledger: Ledger, work: Path, progress: Progress) -> None:
        self._order, self._ledger, self._work, self._progress = order, ledger, work, progress
        self._settings = JudgingSettings.model_validate_json(order.settings)

    def run(self) -> Json:
        # One process: the other cores are the verdicts', and to end it is to end the whole job.
        with parallel_config("sequential", n_jobs=1):
            return self._carry_out()

    def _carry_out(self) -> Json:
        order = self._order
        if order.task == Task.TRAIN:
            recipe = load_recipe(order.recipe, quantitative=order.target is not None)
            if order.preview:
                return _described(self._source().read_for_recipe(recipe, self._progress))
            training = train_on(self._source(), recipe, order.banned, order.unit, self._progress)
            return self._saved(training)
        assert order.model is not None
        model, path = self._load(order.model), model_copy(self._ledger, order.model.sha256)
        if order.task == Task.COMPARE:
            return self._compared(model)
        if order.task == Task.VALIDATE:
            # The samples of a validation are on no worklist.
            settings = self._settings.model_copy(update={"worklist": None})
            assessment = validate_on(self._source(), model, path, settings, self._progress)
            report = naming_model(assessment.report or "", model.name, model.sha256)
            (self._work / REPORT_FILE).write_bytes(report.encode())
            return {"tables": [asdict(table) for table in assessment.tables], "notes": assessment.notes}
        if order.preview:
            return _described(self._source().read_for_model(model, self._progress))
        training = update_with(self._source(), model, path, order.banned, self._progress)
        return self._saved(training)

    def _load(self, model: ModelRef) -> Model:
        return load_model(model_copy(self._ledger, model.sha256)).model_copy(update={"name": model.name})

    def _source(self) -> LibrarySource:
        order = self._order
        path = confined_library(order.library, order.data_folders) if order.library else self._batch_of_results()
        return LibrarySource(path, order.label, order.target, order.x_unit, order.y_unit, order.background)

    def _batch_of_results(self) -> Path:
        order, ledger = self._order, self._ledger
        assert order.model is not None
        self._progress("Reading the samples again", 0, 1)
        rows = {one.official_seq: one for one in samples_with_results(ledger, order.folder)}
        if not rows.keys() >= set(order.results):
            raise SpecwatchError("The official results have changed meanwhile. Choose them again")
        table, refused = batch_of(ledger, order.folder, order.model.sha256, order.results, self._settings)
        if refused:
            causes = "".join(f"\n{rows[seq].name}: {cause}" for seq, cause in refused.items())
            raise SpecwatchError(f"These results cannot be used. Untick them, and try again:{causes}")
        (path := self._work / "official results.csv").write_bytes(table.encode())
        return path

    def _saved(self, training: Training) -> Json:
        model = training.save(self._work / MODEL_FILE).model_copy(update={"name": "the new model"})
        return {**self._compared(model), "notes": training.assessment.notes}

    def _compared(self, model: Model) -> Json:
        order = self._order
        in_use = self._load(order.in_use) if order.in_use else None
        comparison = compare(self._ledger, order.folder, in_use, model, self._settings, self._progress)
        return {"sha256": model.sha256, "comparison": asdict(comparison)}


def _described(library: Library) -> Json:
    def counts(rows: Any) -> Json:
        return {"samples": len(set(library.sample_ids[rows])), "spectra": len(library.sample_ids[rows])}

    grid, labels, targets = library.grid, library.labels, library.targets
    return {
        **counts(slice(None)),
        "classes": {} if labels is None else {str(name): counts(labels == name) for name in np.unique(labels)},
        "values": None if targets is None else [float(targets.min()), float(targets.max())],
        "axis": f"{len(grid.x):,} points from {grid.x.min():g} to {grid.x.max():g} {grid.x_unit}",
        "units": f"{library.source_x_unit} and {library.source_y_unit}".replace("_", " "),
        "simulated": library.simulated,
        "notes": library.notes,
    }
