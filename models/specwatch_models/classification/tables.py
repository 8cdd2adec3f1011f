"""The tables of a classifier's validation."""

import numpy as np

from specwatch_models.classification.candidates import Candidate, Family
from specwatch_models.classification.metrics import Predictions, Share
from specwatch_models.classification.search import Search
from specwatch_models.classification.validation_result import ValidationResult
from specwatch_models.preprocessing.pipeline import AnyStep
from specwatch_models.reporting.blocks import Table

_OPTIMISTIC = " (optimistic)"
_MAX_SUSPECTS = 100


def percent(value: float | None) -> str:
    if value is None:
        return "none to count"
    return f"{value:.2%}"


def with_interval(share: Share) -> str:
    interval = "" if share.low is None else f" ({percent(share.low)} to {percent(share.high)})"
    return percent(share.value) + interval


def figures_table(result: ValidationResult) -> Table:
    predictions, samples = result.predictions, np.unique(result.library.sample_ids).size
    assert result.library.labels is not None
    mark = _OPTIMISTIC if result.optimistic or result.self_validated else ""
    # The error between permitted and banned depends on the banned classes above all.
    ban_mark = _OPTIMISTIC if result.optimistic or set(result.self_validated) & set(result.banned) else ""
    spectra = f"{round(result.weights.sum()):,} spectra"
    rows = [
        ("Library", f"{spectra} of {samples:,} samples in {len(set(result.library.labels))} classes"),
        ("Validation", result.method),
        (f"Wrong class, of {predictions.count():,} {result.counted}", with_interval(predictions.error) + mark),
    ]
    if result.banned:
        rows.insert(1, ("Banned", ", ".join(result.banned)))
        banned = predictions.truly_banned
        rows += [
            ("Wrong between permitted and banned", with_interval(predictions.screening_error) + ban_mark),
            ("False hits", f"{predictions.false_hits:,} of {predictions.count(~banned):,} permitted spectra"),
            ("Misses", f"{predictions.misses:,} of {predictions.count(banned):,} banned spectra{ban_mark}"),
            ("Precision", with_interval(predictions.precision) + ban_mark),
            ("Sensitivity", with_interval(predictions.recall) + ban_mark),
            ("Specificity", with_interval(predictions.specificity) + mark),
            ("F1", with_interval(predictions.f1) + ban_mark),
        ]
    if result.library.simulated:
        rows.insert(0, ("Simulated", "wholly or in part, so these figures say nothing about real samples"))
    if result.unjudged is not None:
        rows.append(("Poor signal, or unlike the model's library", f"{percent(result.unjudged)} of {result.counted}"))
    return Table((), rows, "In brackets are 95% intervals, which allow for differences between samples.")


def comparisons_table(result: ValidationResult) -> Table:
    methods = {"SVM" + (_OPTIMISTIC if result.optimistic else ""): result.predictions, **result.comparisons}
    return Table(("Method", *_merit_header(result)), [(name, *_merit(each)) for name, each in methods.items()])


def changes_table(result: ValidationResult) -> Table:
    rows = [(change.name, percent(change.before), percent(change.after)) for change in result.changes]
    return Table(("Held-out spectra", "Before", "After"), rows, "Both columns come from the same folds.")


def candidates_table(result: ValidationResult, search: Search) -> Table:
    best: dict[Family, Candidate] = {}
    for candidate in search.ranking:
        best.setdefault(candidate.family, candidate)
    rows = [
        (describe_steps(family), describe_kernel(family), f"{candidate.C:g}", *_merit(search.tried[candidate]))
        for family, candidate in best.items()
    ]
    caption = "Each at its best C, the chosen one first. These figures made the choice, so they are optimistic."
    return Table(("Preprocessing", "Kernel", "C", *_merit_header(result)), rows, caption)


def collapsed_table(predictions: Predictions) -> Table:
    rows = []
    for name, cases in (("Permitted", ~predictions.truly_banned), ("Banned", predictions.truly_banned)):
        counts = (f"{predictions.count(cases & called):,}" for called in (~predictions.hit, predictions.hit))
        wrong = predictions.share(predictions.hit != predictions.truly_banned, among=cases)
        rows.append((name, *counts, with_interval(wrong)))
    return Table(("True", "Called permitted", "Called banned", "Wrong"), rows)


def classes_table(result: ValidationResult) -> Table:
    predictions, confusion, rows = result.predictions, result.predictions.confusion(), []
    for code, name in enumerate(predictions.classes):
        if not (own := predictions.true == code).any():
            continue
        mistakes = confusion[code] * (np.arange(len(confusion)) != code)
        mark = _OPTIMISTIC if name in result.self_validated else ""
        rows.append(
            (
                name + (" (banned)" if name in result.banned else ""),
                f"{np.unique(predictions.samples[own]).size:,}",
                with_interval(predictions.share(predictions.predicted == code, among=own)) + mark,
                *([with_interval(predictions.share(predictions.hit, among=own)) + mark] if result.banned else []),
                predictions.classes[mistakes.argmax()] if mistakes.any() else "",
            )
        )
    header = (
        "Class",
        "Samples",
        "Named rightly",
        *(["Called banned"] if result.banned else []),
        "Most often taken for",
    )
    return Table(header, rows, "A class with one sample has no interval: nothing shows how its samples differ.")


def suspects_table(result: ValidationResult) -> Table:
    rows = [
        (suspect.source, suspect.sample_id, suspect.label, suspect.looks_like, f"{suspect.ratio:.1f} times")
        for suspect in result.suspects[:_MAX_SUSPECTS]
    ]
    caption = f"The first {len(rows)} of {len(result.suspects):,}." if len(rows) < len(result.suspects) else ""
    return Table(("File or row", "Sample", "Label", "Looks like", "Nearer to it"), rows, caption)


def describe_kernel(family: Family) -> str:
    gamma = family.gamma if isinstance(family.gamma, str) else f"{family.gamma:g}"
    return "linear" if family.kernel == "linear" else f"RBF,\xa0γ\xa0{gamma}"


def describe_steps(family: Family) -> str:
    return ", ".join(map(_describe_step, family.steps)) or "none"


def _describe_step(step: AnyStep) -> str:
    settings = step.model_dump(exclude_defaults=True, exclude={"step"})
    return step.step + (f" ({', '.join(f'{key} {value}' for key, value in settings.items())})" if settings else "")


def _merit_header(result: ValidationResult) -> tuple[str, ...]:
    return (
        "Wrong class",
        *(("Wrong between permitted and banned", "False hits", "Misses", "F1") if result.banned else ()),
    )


def _merit(predictions: Predictions) -> tuple[str, ...]:
    if not predictions.screening:
        return (with_interval(predictions.error),)
    shares = percent(predictions.error.value), percent(predictions.screening_error.value)
    return (*shares, f"{predictions.false_hits:,}", f"{predictions.misses:,}", percent(predictions.f1.value))
