"""One sample's part of the page: its maps, spectra, composition and value, ready to be written out."""

from collections.abc import Sequence
from dataclasses import dataclass

from specwatch.verdicts.evidence import INVALID, UNLIKE, Evidence, SampleEvidence
from specwatch.verdicts.pages.maps import MapDrawing, draw_map
from specwatch.verdicts.pages.plots import Plot, Scale, lines
from specwatch.verdicts.verdict import Hit, SampleVerdict

_COLOURS, _MAX_CLASSES, _MAX_SUSPECTS = 6, 10, 20
_ONE_MAP, _SEVERAL_MAPS, _CLOSE_UP = 340, 220, 130
_X_LABELS = {"nm": "Wavelength (nm)", "µm": "Wavelength (µm)", "cm-1": "Wavenumber (cm⁻¹)"}


@dataclass(frozen=True)
class Ingredient:
    """A row of the composition, which is also the map's key."""

    name: str
    count: int
    style: str


@dataclass(frozen=True)
class ValueScale:
    """A value on a line, with its interval, the limits and the calibrated range. All are places in percent."""

    ticks: list[tuple[float, str]]
    value: float
    interval: tuple[float, float]
    calibrated: tuple[float, float]
    limits: list[tuple[float, str]]


@dataclass(frozen=True)
class SampleView:
    sample: SampleVerdict
    drawn: SampleEvidence
    suspects: Sequence[Hit]
    ingredients: list[Ingredient]
    maps: list[MapDrawing]
    close_ups: list[MapDrawing]
    spectra: Plot | None
    value_scale: ValueScale | None


def view_sample(sample: SampleVerdict, evidence: Evidence) -> SampleView:
    matching = (one for one in evidence.samples if one.sample_id == sample.sample_id and sample.spectra)
    drawn = next(matching, None) or SampleEvidence(sample_id=sample.sample_id)
    suspects = (sample.hits or drawn.leaning)[:_MAX_SUSPECTS]
    permitted = [name for name in sample.composition if name not in evidence.banned]
    by_name = {name: f"c{rank}" for rank, name in enumerate(permitted[:_COLOURS])}
    by_name |= dict.fromkeys(evidence.banned, "banned")
    styles = {code: by_name.get(name, "other") for code, name in enumerate(evidence.classes)} or {0: "c0"}
    banned = {code for code, style in styles.items() if style == "banned"}
    styles |= {UNLIKE: "unlike", INVALID: "invalid"}

    ingredients = [Ingredient(name, n, "banned") for name, n in sample.composition.items() if name in evidence.banned]
    ingredients += [Ingredient(n, sample.composition[n], by_name.get(n, "other")) for n in permitted[:_MAX_CLASSES]]
    if rest := permitted[_MAX_CLASSES:]:
        name = rest[0] if len(rest) == 1 else f"{len(rest)} other classes"
        ingredients.append(Ingredient(name, sum(sample.composition[name] for name in rest), "other"))
    longest = _ONE_MAP if len(drawn.maps) == 1 else _SEVERAL_MAPS
    return SampleView(
        sample,
        drawn,
        suspects,
        ingredients,
        [draw_map(picture, styles, banned, longest) for picture in drawn.maps],
        [draw_map(picture, styles, banned, _CLOSE_UP) for picture in drawn.close_ups],
        _spectra(drawn, evidence, "suspect" if suspects else "measured") if drawn.measured else None,
        _value_scale(sample, evidence),
    )


def _spectra(drawn: SampleEvidence, evidence: Evidence, style: str) -> Plot:
    curves = [(f"library{number}", curve.y) for number, curve in enumerate(drawn.library)]
    curves += [(style, curve.y) for curve in drawn.measured]
    across = Scale.around(evidence.x, margin=0)
    # Infrared spectra are read with the wavenumbers falling.
    across = across.turned() if evidence.x_label == "cm-1" else across
    down = Scale.around([end(y) for _, y in curves for end in (min, max)]).turned()
    return Plot(
        description="Measured spectra over the library's mean spectra",
        x_label=_X_LABELS.get(evidence.x_label, f"x {evidence.x_label}"),
        y_label=evidence.y_label,
        x_ticks=across.ticks(),
        y_ticks=down.ticks(),
        lines=lines(evidence.x, curves, across, down),
    )


def _value_scale(sample: SampleVerdict, evidence: Evidence) -> ValueScale | None:
    quantity, calibrated = sample.quantity, evidence.calibrated_range
    if sample.value is None or quantity is None or calibrated is None:
        return None
    limits = {name: limit for name, limit in zip(("lower", "upper"), evidence.limits, strict=True) if limit is not None}
    scale = Scale.around([quantity.low, quantity.high, *calibrated, *limits.values()], margin=0.1)
    return ValueScale(
        ticks=scale.ticks(),
        value=scale.place(sample.value),
        interval=(scale.place(quantity.low), scale.place(quantity.high)),
        calibrated=(scale.place(calibrated[0]), scale.place(calibrated[1])),
        limits=[(scale.place(limit), name) for name, limit in limits.items()],
    )
