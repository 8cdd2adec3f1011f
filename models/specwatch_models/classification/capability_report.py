"""What a screening model can find, for the terminal, for programs and for its report."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import JsonValue

from specwatch_models.classification.capability import (
    BLEND_SHARES,
    GRID_POINTS,
    PARTICLE_COUNTS,
    MatrixCapability,
    Pod,
)
from specwatch_models.classification.mislabelled import Suspect
from specwatch_models.classification.tables import percent
from specwatch_models.inference.decision import FALSE_ALARM_RATE, SCREENING_LEVEL, Decision
from specwatch_models.library.entries import some_of
from specwatch_models.model import Model
from specwatch_models.reporting.blocks import Table

Capabilities = Sequence[MatrixCapability]
_ENOUGH_SAMPLES, _ENOUGH_CLEAN_SPECTRA = 5, 1000
_MAX_ADVICE = 4
METHOD = (
    f"Spectra of held-out samples were drawn into maps of {GRID_POINTS} points and summed into blends. They were "
    f"judged by the rule for real samples, with a false-alarm rate of {FALSE_ALARM_RATE:.0%} and a screening level "
    f"of {SCREENING_LEVEL:.0%}."
)


def single_sample_classes(model: Model) -> list[str]:
    assert model.detector is not None
    return [name for name, count in zip(model.classes, model.detector.samples, strict=True) if count == 1]


def result_table(model: Model, capabilities: Capabilities) -> Table:
    mixture, mark = capabilities[0], " (optimistic)" if single_sample_classes(model) else ""
    points = (f"{level:.1%}: {_points(count)}" for level, count in mixture.points_to_measure.items())
    rows = [
        ("Clean maps wrongly detected", percent(mixture.clean_maps[Decision.DETECTED]) + mark),
        (f"Particles in a {GRID_POINTS}-point map found 95% of the time", _particles(mixture) + mark),
        ("Clean maps that need a second map", percent(mixture.clean_maps[Decision.OPEN]) + mark),
        ("Clean maps that are inconclusive", percent(mixture.clean_maps[Decision.TWINS]) + mark),
        ("Points to measure to rule out", "; ".join(points)),
        ("Clean bulk spectra wrongly detected", percent(mixture.clean_spectra[Decision.DETECTED]) + mark),
        ("Clean bulk spectra that are cleared", percent(mixture.clean_spectra[Decision.CLEARED]) + mark),
        ("Share of a blend found 95% of the time", _blend(mixture) + mark),
    ]
    if model.detector is not None and not model.detector.of_points:
        rows = rows[-3:] + rows[:-3]
    caption = "For mixtures of the library's permitted classes, and the banned class that is hardest to find."
    return Table((), rows, caption)


def pod_table(capabilities: Capabilities) -> Table:
    rows = [
        (each.matrix, pod.material, *(f"{pod.particles[at]:.0%}" for at in (0, 2, 5, 7)), _particles(pod), _blend(pod))
        for each in capabilities
        for pod in each.pods
    ]
    header = "Matrix", "Banned class", *(f"POD at {PARTICLE_COUNTS[at]}" for at in (0, 2, 5, 7))
    caption = "POD is the probability of detection, with so many particles in a map."
    return Table((*header, "Particles for 95%", "Blend for 95%"), rows, caption)


def clean_table(capabilities: Capabilities) -> Table:
    rows = [
        (
            each.matrix,
            *(percent(each.clean_maps[decision]) for decision in (Decision.DETECTED, Decision.OPEN, Decision.TWINS)),
            *map(_points, each.points_to_measure.values()),
        )
        for each in capabilities
    ]
    levels = (f"Points for {level:.1%}" for level in capabilities[0].points_to_measure)
    header = "Clean maps of", "Wrongly detected", "Need a second map", "Inconclusive", *levels
    return Table(header, rows, "The points are those that rule out a level in a typical clean sample.")


def advice_table(model: Model, capabilities: Capabilities, suspects: Sequence[Suspect]) -> Table:
    advice = list(_advice(model, capabilities, suspects))[:_MAX_ADVICE] or [
        "Nothing stands out. Validate it on whole samples."
    ]
    return Table(("What would help most",), [(each,) for each in advice])


def _advice(model: Model, capabilities: Capabilities, suspects: Sequence[Suspect]) -> Iterator[str]:
    detector = model.detector
    assert detector is not None
    samples = dict(zip(model.classes, detector.samples.tolist(), strict=True))
    for banned, other in model.twins():
        yield f"Another way to tell {banned} from {other}, or leaving {other} out if your samples never hold it."
    if wrong := [suspect for suspect in suspects if suspect.crosses_ban]:
        yield f"Checking the label of {some_of((suspect.source for suspect in wrong), 3)}."
    hardest_first = sorted(capabilities[0].pods, key=lambda pod: (pod.particles.sum(), samples[pod.material]))
    few = [f"{pod.material} (has {n})" for pod in hardest_first if (n := samples[pod.material]) < _ENOUGH_SAMPLES]
    if few:
        yield f"More samples of {', '.join(few)}. Aim for {_ENOUGH_SAMPLES} or more of each."
    overlap = (detector.ambiguity + detector.background)[:, detector.is_banned].sum(axis=1) * ~model.sides().suspect
    if overlap.max() > 0.002:
        name = model.classes[overlap.argmax()]
        yield f"More samples of {name} (has {samples[name]}), the permitted class that most often looks banned."
    if detector.clean_spectra < _ENOUGH_CLEAN_SPECTRA:
        yield f"More permitted spectra (has {detector.clean_spectra:,.0f}): so few vouch for little."
    if single := [name for name in single_sample_classes(model) if name not in model.banned]:
        yield f"A second sample of {', '.join(single[:5])}{' and others' * (len(single) > 5)}."


def capability_figures(model: Model, capabilities: Capabilities, suspects: Sequence[Suspect]) -> dict[str, JsonValue]:
    def figures(each: MatrixCapability) -> dict[str, JsonValue]:
        return {
            "particles_95": each.particles_95,
            "blend_95": each.blend_95,
            "false_alarms": each.clean_maps[Decision.DETECTED],
            "second_map": each.clean_maps[Decision.OPEN],
            "inconclusive": each.clean_maps[Decision.TWINS],
            "bulk_false_alarms": each.clean_spectra[Decision.DETECTED],
            "bulk_cleared": each.clean_spectra[Decision.CLEARED],
            "points_to_measure": {str(level): count for level, count in each.points_to_measure.items()},
            "pod": {
                pod.material: {
                    "particles_95": pod.particles_95,
                    "blend_95": pod.blend_95,
                    "particles": dict(zip(map(str, PARTICLE_COUNTS), np.round(pod.particles, 3).tolist(), strict=True)),
                    "blend": dict(zip(map(str, BLEND_SHARES), np.round(pod.blends, 3).tolist(), strict=True)),
                }
                for pod in each.pods
            },
        }

    if not capabilities:
        return {"particles_95": None, "blend_95": None}
    return {
        **figures(capabilities[0]),
        "optimistic": bool(single_sample_classes(model)),
        "matrices": {each.matrix: figures(each) for each in capabilities[1:]},
        "advice": [row[0] for row in advice_table(model, capabilities, suspects).rows],
    }


def _particles(found: MatrixCapability | Pod) -> str:
    return str(found.particles_95 or "no number")


def _blend(found: MatrixCapability | Pod) -> str:
    return "no share" if found.blend_95 is None else f"{found.blend_95:.0%}"


def _points(count: int | None) -> str:
    return "out of reach" if count is None else f"{count:,}"
