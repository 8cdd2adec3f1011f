"""Simulated UV-Vis spectra of diluted red wines. They test the software, and say nothing about real wine."""

import numpy as np

from specwatch_drivers.conversion import Grid
from specwatch_models.library.library import Library

WINE_GRID = Grid(np.arange(240.0, 551.0), "nm", "absorbance")
BRANDS = 9

# Centre and width in nm, and a usual height.
_BANDS = {
    "edge of the far ultraviolet": (222, 17, 1.7),
    "benzoic acids": (262, 13, 0.42),
    "flavanols and tannins": (280, 12, 0.80),
    "stilbenes": (303, 13, 0.26),
    "cinnamic acids": (324, 18, 0.36),
    "flavonols": (362, 22, 0.13),
    "brown pigments": (425, 48, 0.10),
    "anthocyanins": (524, 36, 0.15),
}
_SHAPES = np.array([height * np.exp(-0.5 * ((WINE_GRID.x - at) / width) ** 2) for at, width, height in _BANDS.values()])
# Deviations of the logarithm of each band's height. They make the task about as hard as that of Liu et al. (2018).
_BRAND_SPREAD, _BOTTLE_SPREAD, _DILUTION_SPREAD = 0.10, 0.045, 0.03
_NOISE = 0.001


def simulate_wines(count: int = 54, *, seed: int = 0, brands: int = BRANDS) -> Library:
    """One spectrum a bottle, the brands in turn. A brand is the same whatever the seed."""
    random = np.random.default_rng([seed, 2])
    brand = np.arange(count) % brands
    styles = np.random.default_rng(2018).normal(0, _BRAND_SPREAD, (brands, len(_BANDS)))
    logarithms = styles[brand] + random.normal(0, _BOTTLE_SPREAD, (count, len(_BANDS)))
    y = np.exp(logarithms + random.normal(0, _DILUTION_SPREAD, (count, 1))) @ _SHAPES
    y += random.normal(0, _NOISE, (count, 1)) + random.normal(0, _NOISE, y.shape)
    sample_ids = np.array([f"simulated wine {seed}-{number}" for number in range(1, count + 1)])
    return Library(
        name="simulated wine library",
        grid=WINE_GRID,
        y=y,
        sample_ids=sample_ids,
        sources=sample_ids,
        labels=np.array([f"brand {number}" for number in range(1, brands + 1)])[brand],
        source_x_unit="nm",
        source_y_unit="absorbance",
        simulated=True,
    )
