"""Simulated reflectance of single particles under an NIR microscope."""

import zlib
from functools import cache

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_models.simulation.constituents import BANDS, FOREIGN_BANDS, absorption
from specwatch_models.simulation.ingredients import FURTHER_INGREDIENTS, INGREDIENTS

WAVENUMBERS = np.arange(9000.0, 3999.0, -8.0)
_NM = 1e7 / WAVENUMBERS
_TILT = ((_NM - 1800) / 700).astype(np.float32)
_CONSTITUENTS = np.array([absorption(bands, _NM) for bands in BANDS.values()], np.float32)
# Small bands all along the axis stand for the chemistry that the constituents leave out.
_RIPPLES = np.array([absorption([(centre, 24, 1)], _NM) for centre in range(1150, 2500, 34)], np.float32)

_SAMPLE_SPREAD = 0.10
_INGREDIENT_RIPPLE, _SAMPLE_RIPPLE, _PARTICLE_RIPPLE = 0.004, 0.004, 0.026
_NOISE = 0.0025


def measure_particles(material: str, count: int, random: np.random.Generator, *, noisy: bool = True) -> Floats:
    """(count, wavenumbers) reflectances, from 0 to 1, of one new sample of an ingredient or a foreign material."""
    if material in FOREIGN_BANDS:
        absorbing = np.tile(absorption(FOREIGN_BANDS[material], _NM).astype(np.float32), (count, 1))
    else:
        absorbing = _compositions(material, count, random).astype(np.float32) @ _CONSTITUENTS
    ripples = _own_ripples(material) + random.normal(0, _SAMPLE_RIPPLE, len(_RIPPLES))
    ripples = ripples + random.normal(0, _PARTICLE_RIPPLE, (count, len(_RIPPLES)))
    absorbing *= 1 + ripples.astype(np.float32) @ _RIPPLES

    def per_particle(sample_spread: float, particle_spread: float) -> Floats:
        return (random.normal(0, sample_spread) + random.normal(0, particle_spread, (count, 1))).astype(np.float32)

    # Kubelka-Munk: reflectance follows from the ratio of absorption to scatter, and scatter from particle size.
    ratio = 0.55 * (absorbing + 0.01) * np.exp(per_particle(0.10, 0.32) + per_particle(0.02, 0.05) * _TILT)
    reflectance = 1 / (1 + ratio + np.sqrt(ratio * (ratio + 2)))
    glare = 0.04 * np.exp(per_particle(0.1, 0.4))
    focus = 0.62 * np.exp(per_particle(0.06, 0.16) + per_particle(0.01, 0.025) * _TILT)
    measured: Floats = focus * (glare + (1 - glare) * reflectance)
    return measured + detector_noise(count, _NM, random) if noisy else measured


def detector_noise(count: int, nm: Floats, random: np.random.Generator) -> Floats:
    """The detector is poor at both ends, which is why the method crops them."""
    shape = (1 + 5 * np.exp(-(nm - 1110) / 70) + 4 * np.exp((nm - 2500) / 45)).astype(np.float32)
    noise: Floats = random.standard_normal((count, nm.size), np.float32) * shape * np.float32(_NOISE)
    return noise


def _compositions(material: str, count: int, random: np.random.Generator) -> Floats:
    ingredient = INGREDIENTS.get(material) or FURTHER_INGREDIENTS[material]
    amounts = np.tile(_as_row(ingredient.composition), (count, 1))
    if ingredient.other_particles is not None:
        share, composition = ingredient.other_particles
        is_other = random.random(count) < share * random.lognormal(0, 0.4)
        amounts[is_other] = _as_row(composition)
    amounts *= random.lognormal(0, _SAMPLE_SPREAD, len(BANDS))
    amounts *= random.lognormal(0, ingredient.unevenness, amounts.shape)
    shares: Floats = amounts / amounts.sum(axis=1, keepdims=True)
    return shares


def _as_row(composition: dict[str, float]) -> Floats:
    return np.array([composition.get(name, 0.0) for name in BANDS], float)


@cache
def _own_ripples(material: str) -> Floats:
    """The same for a material whatever the seed, so that any simulated map fits any simulated library."""
    return np.random.default_rng(zlib.crc32(material.encode())).normal(0, _INGREDIENT_RIPPLE, len(_RIPPLES))
