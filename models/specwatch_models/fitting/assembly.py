"""Making a model of a fitted predictor, by adding the checks that say when to trust it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

import numpy as np
from pydantic import JsonValue

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.diagnostics.applicability import fit_applicability_domain
from specwatch_models.diagnostics.false_hits import FalseHits, fit_false_hits
from specwatch_models.diagnostics.signal import fit_signal_limits
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.model import Ancestor, Model
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.predictors.margins import pairwise_margins
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.predictors.transfer import Transfer
from specwatch_models.predictors.votes import class_pairs, count_votes


@dataclass(frozen=True, eq=False)
class Fold:
    held_out: Integers  # rows of the library
    classifier: Classifier  # fitted without them, by the chosen recipe


def assemble_model(
    library: Library,
    predictor: Classifier | Quantifier,
    folds: Sequence[Fold] = (),
    *,
    banned: Collection[str] = (),
    weights: Floats | None = None,
    recipe: dict[str, JsonValue],
    validation: dict[str, JsonValue],
    lineage: tuple[Ancestor, ...] = (),
    transfer: Transfer | None = None,
) -> Model:
    """A classifier needs `folds`. `weights` says how many library spectra each row stands for."""
    weights = np.ones(len(library)) if weights is None else weights.astype(np.float64)
    samples = np.unique(library.sample_ids, return_inverse=True)[1]
    false_hits = None
    if isinstance(predictor, Classifier):
        assert library.labels is not None
        names, named = np.unique(library.labels, return_inverse=True)
        codes = np.array([predictor.classes.index(name) for name in names])[named]
        is_banned = np.array([name in banned for name in predictor.classes])
        held_out, false_hits = _hold_out(library, folds, predictor.classes, codes, samples, weights, is_banned)
    else:
        codes = np.zeros(len(library), np.intp)
        count = min(10, int(samples.max()) + 1)
        held_out = [(rows, codes[rows]) for rows in (np.flatnonzero(samples % count == n) for n in range(count))]
    if len(held_out) < 2 or not any(np.isin(codes[rows], np.delete(codes, rows)).any() for rows, _ in held_out):
        raise LibraryError("the library is too small to show how samples vary: it needs several of a kind")

    of_maps = library.mapped is not None and bool(library.mapped.mean() > 0.5)
    return Model(
        created_at=datetime.now().astimezone().replace(microsecond=0),
        software=f"specwatch {version('specwatch')}",
        simulated=library.simulated,
        lineage=lineage,
        recipe=recipe,
        validation=validation,
        x=library.grid.x,
        x_unit=library.grid.x_unit,
        y_unit=library.grid.y_unit,
        source_x_unit=library.source_x_unit,
        source_y_unit=library.source_y_unit,
        transfer=transfer,
        signal=fit_signal_limits(library.y, library.grid.y_unit),
        likeness=fit_applicability_domain(
            library.grid.x, library.y, codes, samples, weights, held_out, of_maps=of_maps
        ),
        predictor=predictor,
        banned=tuple(sorted(banned)),
        false_hits=false_hits,
        typical_spectra=np.array(
            [np.average(library.y[codes == code], 0, weights[codes == code]) for code in range(codes.max() + 1)],
            np.float32,
        ),
    )


def _hold_out(
    library: Library,
    folds: Sequence[Fold],
    classes: tuple[str, ...],
    codes: Integers,
    samples: Integers,
    weights: Floats,
    is_banned: Mask,
) -> tuple[list[tuple[Integers, Integers]], FalseHits | None]:
    """Each fold's rows with the classes that they were given, and the false hits among them."""
    held_out, contested = [], []
    for fold in folds:
        decisions = _decisions_among(classes, fold.classifier, library.y[fold.held_out])
        held_out.append((fold.held_out, count_votes(decisions, len(classes)).argmax(axis=0)))
        if is_banned.any():
            against = pairwise_margins(decisions, np.flatnonzero(is_banned), len(classes))
            contested.append(against[:, codes[fold.held_out], np.arange(fold.held_out.size)].T)
    if not contested:
        return held_out, None
    rows, predicted = (np.concatenate(part) for part in zip(*held_out, strict=True))
    return held_out, fit_false_hits(
        np.concatenate(contested), codes[rows], predicted, samples[rows], weights[rows], is_banned
    )


def _decisions_among(classes: tuple[str, ...], classifier: Classifier, y: Floats) -> Floats:
    """Decisions for all pairs of `classes`. A class that the fold never saw loses clearly."""
    own = classifier.decisions(y)
    if classifier.classes == classes:
        return own
    codes = np.array([classes.index(name) for name in classifier.classes])
    first, second = class_pairs(len(classes))
    decisions = np.repeat(np.where(np.isin(first, codes), 2, -2).astype(np.float32)[:, None], len(y), axis=1)
    rows = {pair: row for row, pair in enumerate(zip(first, second, strict=True))}
    for decision, one, other in zip(own, *(codes[side] for side in class_pairs(codes.size)), strict=True):
        decisions[rows[min(one, other), max(one, other)]] = decision if one < other else -decision
    return decisions
