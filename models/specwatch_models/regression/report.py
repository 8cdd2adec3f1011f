"""The HTML report on a quantitative model."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from specwatch_models.model import Model
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.pipeline import apply_steps
from specwatch_models.recipes.loading import recipe_toml
from specwatch_models.regression.evaluation import Evaluation
from specwatch_models.regression.methods.fitted import Tuning
from specwatch_models.reporting.blocks import Block, Code, Picture, Section, Table
from specwatch_models.reporting.figures import BLUE, GREY, RED, draw, label_spectra
from specwatch_models.reporting.page import render_report

_MAX_SPECTRA_DRAWN = 100
_MAX_BARS_DRAWN = 150
_TERMS = (
    "RMSECV (by cross-validation) and RMSEP (on new samples) are the root mean square of predicted less reference. "
    "Bias is their mean, and SEP their standard deviation. "
    "The slope is that of reference on predicted, with its 95% confidence. RPD is the references' standard "
    "deviation over SEP. Every error includes that of the reference method."
)


def render_quantity_report(
    title: str,
    model: Model,
    evaluation: Evaluation,
    notes: Sequence[str],
    *,
    changes: Sequence[Table] = (),
    choices: Sequence[Table] = (),
    tunings: Sequence[Tuning] = (),
) -> str:
    suspects: list[Block] = [*evaluation.suspect_tables()] or ["No sample's error stands out from the others'."]
    sections = [
        Section("Before and after", changes),
        Section("Result", [evaluation.summary_table(), _TERMS]),
        Section("Predicted against reference", [_agreement_picture(evaluation)]),
        Section("Comparisons", [*evaluation.comparison_tables()]),
        Section("Samples to check", suspects),
        Section("What was chosen", [*choices, *([_tuning_picture(tunings, evaluation)] if tunings else [])]),
        Section("The samples", [_samples_picture(evaluation)]),
        Section("Recipe", [Code(recipe_toml(model.recipe))]),
    ]
    simulated = model.simulated or evaluation.samples.simulated
    return render_report(title, [each for each in sections if each.blocks], notes=notes, simulated=simulated)


def _quantity(evaluation: Evaluation) -> str:
    quantifier = evaluation.quantifier
    return quantifier.target + (f" ({quantifier.unit})" if quantifier.unit else "")


def _agreement_picture(evaluation: Evaluation) -> Picture:
    reference, predicted, errors = evaluation.reference, evaluation.predicted, evaluation.errors
    few = reference.size <= _MAX_BARS_DRAWN

    def paint(left: Axes, right: Axes) -> None:
        ends = [min(reference.min(), predicted.min()), max(reference.max(), predicted.max())]
        left.plot(ends, ends, color=GREY, linewidth=0.8)
        right.axhline(0, color=GREY, linewidth=0.8)
        if few:
            right.errorbar(reference, errors, evaluation.half_widths, fmt="none", ecolor=BLUE, alpha=0.3, linewidth=1)
        for axes, heights, name in ((left, predicted, "Predicted"), (right, errors, "Predicted less reference")):
            axes.scatter(reference, heights, s=16 if few else 6, color=BLUE, linewidths=0)
            axes.scatter(reference[evaluation.suspects], heights[evaluation.suspects], s=24, color=RED, zorder=3)
            axes.set(xlabel=f"Reference {_quantity(evaluation)}", ylabel=name)
        for at in evaluation.suspects[:5]:
            label, place = evaluation.samples.sample_ids[at][:24], (reference[at], errors[at])
            right.annotate(label, place, (4, 2), textcoords="offset points", color=RED, fontsize=8)

    caption = "The line is perfect agreement." + (" Bars are 95% prediction intervals." if few else "")
    return draw(caption + (" Optimistic." if evaluation.optimistic else ""), paint, panels=2)


def _tuning_picture(tunings: Sequence[Tuning], evaluation: Evaluation) -> Picture:
    def paint(*panels: Axes) -> None:
        error = f"RMSE of {_quantity(evaluation)}"
        for axes, tuning in zip(panels, tunings, strict=True):
            names = [value if isinstance(value, str) else f"{value:g}" for value in tuning.values]
            colours = [RED if value == tuning.chosen else BLUE for value in tuning.values]
            if tuning.setting == "pretreatment":
                axes.barh(names, tuning.errors, color=colours)
                axes.set(xlabel=f"{error}, best single model")
                axes.invert_yaxis()
            else:
                axes.plot(names, tuning.errors, color=BLUE, linewidth=1)
                axes.scatter(names, tuning.errors, color=colours, zorder=3)
                axes.set(xlabel=tuning.setting, ylabel=error if axes is panels[0] else "", ylim=(0, None))
                axes.set_ylim(top=1.1 * max(each.errors.max() for each in tunings) or 1)

    caption = "Optimistic: these errors made the choice, shown in red. The result above is from other splits."
    return draw(caption, paint, panels=len(tunings), height=2.8)


def _samples_picture(evaluation: Evaluation) -> Picture:
    samples, reference = evaluation.samples, evaluation.reference
    shades = ScalarMappable(Normalize(reference.min(), reference.max()), colormaps["viridis"])
    features = apply_steps(evaluation.quantifier.regression.main_steps, samples.y)
    centred = features - features.mean(axis=0)
    scores = np.pad(centred @ principal_axes(centred[:2000], 2)[0], ((0, 0), (0, 2)))
    scores /= scores[:, 0].std() or 1

    def paint(left: Axes, right: Axes) -> None:
        for at in np.argsort(reference)[:: -(-reference.size // _MAX_SPECTRA_DRAWN)]:
            left.plot(samples.grid.x, samples.y[at], color=shades.to_rgba(reference[at]), linewidth=0.5)
        label_spectra(left, samples.grid)
        right.scatter(scores[:, 0], scores[:, 1], s=14, color=shades.to_rgba(reference))
        right.set(xlabel="PC 1, in standard deviations", ylabel="PC 2")
        right.figure.colorbar(shades, ax=right, label=_quantity(evaluation))

    return draw("Spectra, and principal components after the model's main pretreatment.", paint, panels=2)
