"""From detector counts to absorbance."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.errors import ConversionError
from specwatch_drivers.spectra import Spectra


def counts_to_transmittance(sample: Spectra, dark: Spectra, reference: Spectra) -> Spectra:
    """(sample - dark) / (reference - dark), which is not finite where the reference has no light."""
    for name, other in (("dark", dark), ("reference", reference)):
        if other.y_unit not in ("counts", "unknown"):
            raise ConversionError(f"the {name} spectrum is in {other.y_unit}, not in counts")
        if other.x.shape != sample.x.shape or not np.allclose(other.x, sample.x, rtol=1e-4):
            raise ConversionError(f"the {name} spectrum was not measured at the same points as the sample")
    floor = dark.y.mean(axis=0)
    light = reference.y.mean(axis=0) - floor
    return replace(sample, y=(sample.y - floor) / np.where(light > 0, light, np.nan), y_unit="transmittance")
