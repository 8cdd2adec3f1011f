"""Small made-up libraries whose right answers are known."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.conversion import Grid
from specwatch_models.library.library import Library
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.training.train import train

GRID = Grid(np.arange(1000.0, 1120.0, 2.0), "nm", "absorbance")
BANDS = {"wheat": 1020, "barley": 1040, "soya": 1060, "bone": 1080, "blood": 1100}


def make_library(classes=("wheat", "soya", "bone"), samples=6, points=1, *, seed=0, noise=0.01, mapped=False):
    """Each class has a band of its own, on one that all share."""
    random = np.random.default_rng(seed)
    labels = np.repeat(classes, samples * points)
    ids = np.repeat([f"{name} {seed}-{number}" for name in classes for number in range(samples)], points)
    centres = np.array([BANDS[name] for name in labels])[:, None]
    heights = np.repeat(random.normal(0.3, 0.02, len(classes) * samples), points)[:, None]
    y = 0.5 + 0.4 * np.exp(-(((GRID.x - 1060) / 40) ** 2)) + heights * np.exp(-(((GRID.x - centres) / 8) ** 2))
    return Library(
        name=f"library {seed}",
        grid=GRID,
        y=y + random.normal(0, noise, y.shape),
        sample_ids=ids,
        sources=np.array([f"row {number + 2}" for number in range(len(y))]),
        labels=labels,
        mapped=np.full(len(y), mapped),
        source_x_unit="nm",
        source_y_unit="absorbance",
    )


def relabelled(library, rows, label):
    labels = library.labels.astype("U60")
    labels[rows] = label
    return replace(library, labels=labels)


def quick_recipe(*settings):
    return load_recipe("auto", ["pretreatments=[[]]", "kernel=linear", "C=10", "compare=[]", *settings])


def quick_train(library, *settings, banned=(), report=False):
    return train(library, quick_recipe(*settings), banned=banned, report=report)


def write_table(path, library):
    lines = [",".join(["sample_id", "label", *map(str, library.grid.x)])]
    for sample_id, label, y in zip(library.sample_ids, library.labels, library.y, strict=True):
        lines.append(",".join([sample_id, label, *(f"{value:.5f}" for value in y)]))
    path.write_text("\n".join(lines) + "\n")
    return path
