"""Simulated ATR-IR spectra of road bitumen. They test the software, and say nothing about real bitumen.

A sample mixes saturates, aromatics, resins and asphaltenes, and is more or less oxidised. Band positions are the
textbook ones; widths, heights and the rule for penetration are rough.
"""

import numpy as np

from specwatch_drivers.conversion import Grid
from specwatch_models.library.library import Library
from specwatch_models.simulation.constituents import Band, absorption

BITUMEN_GRID = Grid(np.arange(650.0, 4001.0, 2.0), "cm-1", "absorbance")

# fmt: off
# (centre in cm-1, standard deviation, height)
_FRACTIONS: dict[str, list[Band]] = {
    "saturates": [(2953, 12, 0.13), (2920, 15, 0.36), (2851, 12, 0.25), (1460, 14, 0.13), (1376, 8, 0.06),
                  (721, 7, 0.045)],
    "aromatics": [(3050, 22, 0.012), (2951, 13, 0.10), (2922, 17, 0.27), (2853, 14, 0.18), (1602, 20, 0.025),
                  (1456, 17, 0.13), (1376, 9, 0.07), (866, 14, 0.03), (812, 13, 0.04), (745, 11, 0.045)],
    "resins": [(3300, 170, 0.015), (2922, 19, 0.22), (2852, 15, 0.15), (1695, 24, 0.02), (1598, 28, 0.055),
               (1455, 20, 0.12), (1375, 11, 0.07), (1300, 70, 0.03), (1030, 22, 0.035), (810, 15, 0.035),
               (747, 13, 0.04)],
    "asphaltenes": [(2919, 21, 0.15), (2849, 17, 0.10), (1590, 42, 0.08), (1448, 26, 0.10), (1373, 14, 0.06),
                    (1230, 130, 0.05), (1028, 26, 0.03), (862, 20, 0.04), (805, 20, 0.04)],
}
# fmt: on
_OXIDATION: list[Band] = [(1700, 16, 0.012), (1031, 16, 0.016)]
_CARBON_DIOXIDE: list[Band] = [(2360, 8, 0.002), (2338, 10, 0.0016)]
# The paper's samples came from two crude oils.
_CRUDES = np.array([[0.12, 0.46, 0.26, 0.16], [0.21, 0.33, 0.38, 0.08]])
_REFERENCE_ERROR = 0.5


def simulate_bitumen(samples: int = 29, *, repeats: int = 3, seed: int = 0) -> Library:
    """Like the paper's: three measurements of each sample, with penetrations of about 60 to 72 tenths of a mm."""
    random = np.random.default_rng(seed)
    x = BITUMEN_GRID.x
    shares = _CRUDES[np.arange(samples) % 2] * random.lognormal(0, 0.1, (samples, 4))
    shares /= shares.sum(axis=1, keepdims=True)
    oxidation = random.uniform(0, 1, samples)
    saturates, aromatics, resins, asphaltenes = shares.T
    hardness = 1.2 * asphaltenes + 0.8 * resins - 0.3 * (saturates + aromatics) + 0.1 * oxidation
    penetration = 66 * np.exp(0.28 - hardness) + random.normal(0, _REFERENCE_ERROR, samples)

    pure = np.array([absorption(bands, x) for bands in (*_FRACTIONS.values(), _OXIDATION)])
    y = np.repeat(np.column_stack([shares, oxidation]) @ pure, repeats, axis=0)
    # Contact with the crystal, the baseline and the air differ from one coating to the next.
    contact, offset, tilt, air = random.normal(0, [0.04, 0.002, 0.002, 1.0], (len(y), 4)).T[..., None]
    y = y * (1 + contact) + offset + tilt * (x - x.mean()) / np.ptp(x) + air * absorption(_CARBON_DIOXIDE, x)
    sample_ids = np.repeat([f"simulated bitumen {number + 1}" for number in range(samples)], repeats)
    return Library(
        name="simulated bitumen library",
        grid=BITUMEN_GRID,
        y=y + random.normal(0, 3e-4, y.shape),
        sample_ids=sample_ids,
        sources=sample_ids,
        targets=np.repeat(penetration.round(1), repeats),
        source_x_unit="cm-1",
        source_y_unit="absorbance",
        simulated=True,
    )
