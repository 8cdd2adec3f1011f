"""A model's checks on the second instrument, whose spectra are a little less like the library even when moved."""

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.diagnostics.applicability import Domain
from specwatch_models.diagnostics.signal import SignalLimits, fit_signal_limits
from specwatch_models.model import Model

# The allowance is this many times the usual remainder, and no more, since foreign material must still stand out.
_REACH = 2.5


def second_signal_limits(model: Model, first: Floats, second: Floats) -> SignalLimits:
    """The library's limits at the second instrument's scale, with room for its noise."""
    on_first, on_second = (fit_signal_limits(y, model.y_unit) for y in (first, second))
    scale = on_second.least_contrast / (on_first.least_contrast or 1)
    return model.signal.model_copy(
        update={
            "least_contrast": scale * model.signal.least_contrast,
            "most_noise": max(scale * model.signal.most_noise, on_second.most_noise),
            "most_points_at_ceiling": max(model.signal.most_points_at_ceiling, on_second.most_points_at_ceiling),
        }
    )


def domain_allowances(
    domain: Domain, first: Floats, first_codes: Integers, moved: Floats, moved_codes: Integers
) -> tuple[float, ...]:
    """A factor for each limit, from spectra of the same samples, moved by transfers that were fitted without them."""
    before, after = (
        np.median(np.exp(2 * domain.measure(y, codes)), axis=0)
        for y, codes in ((first, first_codes), (moved, moved_codes))
    )
    return tuple(np.sqrt(1 + _REACH**2 * np.maximum(after - before, 0)).tolist())


def keep_transfer(parent: Model, model: Model) -> Model:
    """Make a model that was learned anew from the parent's memory serve the same instrument as the parent."""
    inherited: dict[str, object] = {key: getattr(parent, key) for key in ("transfer", "source_x_unit", "source_y_unit")}
    if parent.transfer is not None:
        model = model.widened(parent.transfer.allowances)
    inherited["predictor"] = model.predictor.widened(parent.predictor.transfer_half_width)
    return model.model_copy(update=inherited)
