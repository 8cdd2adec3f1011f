"""Making a model of a fitted predictor, by adding the checks that say when to trust it."""

from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from itertools import compress

import numpy as np
from pydantic import JsonValue

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.detection.detector import Detector
from specwatch_models.diagnostics.applicability import fit_applicability_domain
from specwatch_models.diagnostics.signal import fit_signal_limits
from specwatch_models.library.library import Library, LibraryError, Texts, class_codes
from specwatch_models.model import Model
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.predictors.quantifier import Quantifier


def assemble_model(
    library: Library,
    predictor: Classifier | Quantifier,
    held_out: Sequence[tuple[Integers, Texts]] = (),
    *,
    detector: Detector | None = None,
    weights: Floats | None = None,
    recipe: dict[str, JsonValue],
    validation: dict[str, JsonValue],
) -> Model:
    """`held_out` has each fold's rows, with the classes that a classifier gave them there.

    `weights` says how many library spectra each row stands for.
    """
    weights = np.ones(len(library)) if weights is None else weights.astype(np.float64)
    samples = np.unique(library.sample_ids, return_inverse=True)[1]
    if predictor.classes:
        assert library.labels is not None
        codes = class_codes(library.labels, predictor.classes)
        folds = [(rows, class_codes(predicted, predictor.classes)) for rows, predicted in held_out]
    else:
        codes = np.zeros(len(library), np.intp)
        count = min(10, int(samples.max()) + 1)
        folds = [(rows, codes[rows]) for rows in (np.flatnonzero(samples % count == n) for n in range(count))]
    if len(folds) < 2 or not any(np.isin(codes[rows], np.delete(codes, rows)).any() for rows, _ in folds):
        raise LibraryError("the library is too small to show how samples vary: it needs several of a kind")

    likeness = None
    if detector is None:
        x = library.grid.x
        likeness = fit_applicability_domain(x, library.y, codes, samples, weights, folds, of_maps=library.of_maps)
    return Model(
        created_at=datetime.now().astimezone().replace(microsecond=0),
        software=f"specwatch {version('specwatch')}",
        simulated=library.simulated,
        recipe=recipe,
        validation=validation,
        x=library.grid.x,
        x_unit=library.grid.x_unit,
        y_unit=library.grid.y_unit,
        source_x_unit=library.source_x_unit,
        source_y_unit=library.source_y_unit,
        signal=fit_signal_limits(library.y, library.grid.y_unit),
        likeness=likeness,
        predictor=predictor,
        banned=() if detector is None else tuple(sorted(compress(predictor.classes, detector.is_banned))),
        detector=detector,
        typical_spectra=np.array(
            [np.average(library.y[codes == code], 0, weights[codes == code]) for code in range(codes.max() + 1)],
            np.float32,
        ),
    )
