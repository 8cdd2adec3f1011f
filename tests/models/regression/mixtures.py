"""Small made-up libraries of mixtures whose right values are known."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from specwatch_drivers.conversion import Grid
from specwatch_models.library.library import Library
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.training.train import train

GRID = Grid(np.arange(1000.0, 1120.0, 2.0), "nm", "absorbance")
BANDS = np.exp(-(((GRID.x - np.array([[1030], [1055], [1090]])) / 12) ** 2))


def mixtures(samples=20, *, seed=0, repeats=1, noise=0.001, reference_error=0.1):
    """The value, from 10 to 20, is the height of the first of three bands."""
    random = np.random.default_rng(seed)
    heights = random.uniform(0.5, 1, (samples, 3))
    y = np.repeat(heights @ BANDS, repeats, axis=0)
    return Library(
        name=f"mixtures {seed}",
        grid=GRID,
        y=y + random.normal(0.2, 0.01, (len(y), 1)) + random.normal(0, noise, y.shape),
        sample_ids=np.repeat([f"m{seed}-{number}" for number in range(samples)], repeats),
        sources=np.array([f"row {number + 2}" for number in range(len(y))]),
        targets=np.repeat(20 * heights[:, 0] + random.normal(0, reference_error, samples), repeats),
        source_x_unit="nm",
        source_y_unit="absorbance",
    )


def on_second_instrument(library, *, shift=2.5, seed=0):
    """With a shifted axis, wider bands, another gain and a sloping baseline."""
    x = library.grid.x
    y = np.array([np.interp(x + shift, x, row) for row in gaussian_filter1d(library.y, 1, axis=1)])
    noise = np.random.default_rng(seed).normal(0, 0.001, y.shape)
    return replace(library, name="second", y=0.85 * y + np.linspace(0.05, 0.15, x.size) + noise)


def with_values(library, rows, values):
    targets = library.targets.copy()
    targets[rows] = values
    return replace(library, targets=targets)


def recipe(*settings, name="auto"):
    return load_recipe(name, ["compare=[]", "folds=4", *settings], quantitative=True)


def calibrate(library, *settings, target="fat (%)", report=False):
    return train(library, recipe(*settings), target=target, report=report)


def calibrate_quickly(library, *settings, **options):
    return calibrate(library, "method=pls", "components=4", *settings, **options)


def write_table(path, library, heading="fat (%)"):
    lines = [",".join(["sample_id", heading, *map(str, library.grid.x)])]
    for sample_id, target, y in zip(library.sample_ids, library.targets, library.y, strict=True):
        lines.append(",".join([sample_id, f"{target:.3f}", *(f"{value:.6f}" for value in y)]))
    path.write_text("\n".join(lines) + "\n")
    return path
