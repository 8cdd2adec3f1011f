"""How well the second instrument agrees with the first, with and without the transfer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.fitting.result import Assessment
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.library.entries import some_of
from specwatch_models.model import Model
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.regression.metrics import root_mean_square
from specwatch_models.reporting.blocks import Section, Table
from specwatch_models.transfer.pairs import Pairs, TransferError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HELD_OUT = "Each sample is moved by a transfer that was chosen and fitted without it."
_ENOUGH_PAIRS = 10


@dataclass(frozen=True, eq=False)
class HeldOutTransfer:
    pairs: Pairs
    moved_means: Floats
    # What the model finds in each spectrum.
    first: SpectrumResults
    unmoved: SpectrumResults
    moved: SpectrumResults

    def by_sample(self, first: Floats, unmoved: Floats, moved: Floats) -> list[Floats]:
        """Means, over each sample's spectra, of something that was found in the three."""
        groups = self.pairs.first.samples, self.pairs.second.samples, self.pairs.second.samples
        found = zip(groups, (first, unmoved, moved), strict=True)
        return [np.bincount(samples, values) / np.bincount(samples) for samples, values in found]

    @property
    def results(self) -> tuple[SpectrumResults, SpectrumResults, SpectrumResults]:
        return self.first, self.unmoved, self.moved


@dataclass(frozen=True)
class _Comparison:
    figures: dict[str, JsonValue]
    rows: list[tuple[str, str, str]]  # a name, without the transfer, and with it
    answers: list[list[str]]  # for each of the three findings, each sample's answer
    notes: list[str]


def assess_transfer(
    model: Model, held_out: HeldOutTransfer, method: str, *, report: bool
) -> tuple[Assessment, dict[str, JsonValue]]:
    """Also gives the lines to add to the model's headline figures."""
    pairs, predictor = held_out.pairs, model.predictor
    count = pairs.sample_ids.size
    found = _values(predictor, held_out) if isinstance(predictor, Quantifier) else _classes(model, held_out)
    before, after = (float(1 - each.judged.mean()) for each in (held_out.unmoved, held_out.moved))
    rows = [*found.rows, ("Spectra that cannot be judged", f"{before:.0%}", f"{after:.0%}")]
    summary = Table(("", "Without transfer", "With transfer"), rows, f"{count} samples. {_HELD_OUT}")
    chosen = Table((), [("The transfer corrects", method)])
    notes = list(found.notes)
    if count < _ENOUGH_PAIRS:
        notes.append(f"{count} samples give only a rough transfer and rough figures. Use {_ENOUGH_PAIRS} or more.")
    notes.append("Before relying on this model, validate it on other samples from the second instrument.")

    page = None
    if report:
        header = "Sample", "First instrument", "Second, without transfer", "Second, with transfer"
        samples = Table(header, list(zip(pairs.sample_ids.tolist(), *found.answers, strict=True)))
        page = _report(model, held_out, [Section("Result", [summary, chosen]), Section("Samples", [samples])], notes)
    figures = {"samples": count, "method": method, **found.figures, "unjudged_before": before, "unjudged_after": after}
    headline: dict[str, JsonValue] = {
        "Transferred": f"with {count} samples; the figures above are those of the library's instrument",
        **{f"{name}, after the transfer": text for name, _, text in found.rows},
    }
    return Assessment(figures, (chosen, summary), tuple(notes), page), headline


def _values(quantifier: Quantifier, held_out: HeldOutTransfer) -> _Comparison:
    values = held_out.by_sample(*(each.values[:, 0] for each in held_out.results))
    before, after = (root_mean_square(each - values[0]) for each in values[1:])
    unit = f" {quantifier.unit}" if quantifier.unit else ""
    width = float(np.hypot(quantifier.half_width, quantifier.transfer_half_width))
    note = f"A typical 95% interval is ± {width:.3g}{unit}, against ± {quantifier.half_width:.3g}{unit} in the library."
    return _Comparison(
        {"difference_before": before, "difference_after": after, "interval_half_width": width},
        [("RMS difference from the first instrument", f"{before:.3g}{unit}", f"{after:.3g}{unit}")],
        [[f"{value:.4g}" for value in each] for each in values],
        [note],
    )


def _classes(model: Model, held_out: HeldOutTransfer) -> _Comparison:
    pairs, count = held_out.pairs, held_out.pairs.sample_ids.size
    sides = pairs.first, pairs.second, pairs.second
    codes = [_commonest(each.codes, side.samples) for each, side in zip(held_out.results, sides, strict=True)]
    before, after = (int((each == codes[0]).sum()) for each in codes[1:])
    figures: dict[str, JsonValue] = {"agreeing_before": before, "agreeing_after": after}
    rows = [("Samples named as on the first instrument", f"{before} of {count}", f"{after} of {count}")]
    answers = [[model.classes[code] for code in each] for each in codes]
    notes = []
    if after < count:
        notes.append(f"The instruments still disagree on {some_of(pairs.sample_ids[codes[2] != codes[0]])}.")
    if not model.banned:
        return _Comparison(figures, rows, answers, notes)

    shares = held_out.by_sample(*(each.looks_banned.astype(float) for each in held_out.results))
    banned = shares[0] > 0.5
    lost = banned & (shares[2] <= 0.5)
    if 2 * lost.sum() > banned.sum():
        raise TransferError(
            f"the second instrument would miss banned material, even with a transfer: "
            f"{some_of(pairs.sample_ids[lost])}. Use more samples, or train on its own library"
        )
    for key, name, which in (("banned", "banned", banned), ("permitted", "permitted", ~banned)):
        if which.any():
            first, unmoved, moved = (float(each[which].mean()) for each in shares)
            figures[f"hits_in_{key}"] = {"first": first, "before": unmoved, "after": moved}
            rows.append((f"Hits in {name} samples ({first:.1%} on the first)", f"{unmoved:.1%}", f"{moved:.1%}"))
    if not banned.any():
        notes.append("No sample is of a banned class, so nothing shows that the second instrument finds them.")
    notes.append("The model's false-alarm rate was set on the first instrument, and may not hold on the second.")
    return _Comparison(figures, rows, answers, notes)


def _commonest(codes: Integers, samples: Integers) -> Integers:
    return np.array([np.bincount(codes[samples == sample]).argmax() for sample in range(samples.max() + 1)])


def _report(model: Model, held_out: HeldOutTransfer, sections: list[Section], notes: list[str]) -> str:
    from specwatch_models.reporting.figures import BLUE, ORANGE, draw, label_spectra
    from specwatch_models.reporting.page import render_report

    pairs = held_out.pairs

    def paint(left: "Axes", right: "Axes") -> None:
        right.sharey(left)
        for axes, y, title, colour in (
            (left, pairs.second.means, "Without transfer", ORANGE),
            (right, held_out.moved_means, "With transfer", BLUE),
        ):
            axes.plot(model.x, (y - pairs.first.means)[:60].T, color=colour, linewidth=0.6)
            label_spectra(axes, model.grid)
            axes.set_title(title)

    picture = draw(f"The second instrument's spectra less the first's. {_HELD_OUT}", paint, panels=2)
    title = f"Transfer of {model.lineage[0].name} to the instrument of {pairs.second.name}"
    sections = [sections[0], Section("Differences", [picture]), *sections[1:]]
    return render_report(title, sections, notes=(*pairs.notes, *notes), simulated=model.simulated)
