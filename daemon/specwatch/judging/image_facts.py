"""What a verdict says of a sample's images."""

import math
from typing import Any

import numpy as np

from specwatch.judging.conclusion import rounded
from specwatch.judging.runs import Run
from specwatch.judging.spectrum_groups import Sample
from specwatch.verdicts.verdict import ImageFacts
from specwatch_drivers.spectra import Integers


def image_fields(sample: Sample) -> dict[str, Any]:
    images = [
        ImageFacts(
            file=part.run.file,
            columns=particles.image.columns,
            rows=particles.image.rows,
            pixel_size=particles.image.pixel_um,
            particles=len(particles),
            covered=rounded(particles.areas.sum() / particles.labels.size),
            median_pixels=int(np.median(particles.areas)) if len(particles) else 0,
            dense_layer=particles.is_layer,
        )
        for part in sample.parts
        if (particles := part.run.particles) is not None
    ]
    return {"particles": len(sample), "images": images} if images else {}


def size_of_particle(run: Run, row: int) -> tuple[int | None, float | None]:
    """Its pixels, and the diameter in µm of a circle of its area."""
    if run.particles is None:
        return None, None
    pixels, size = int(run.particles.areas[row]), run.particles.image.pixel_um
    return pixels, rounded(2 * math.sqrt(pixels * size[0] * size[1] / math.pi)) if size else None


def banned_area(sample: Sample, counted: Integers, hits: Integers) -> float:
    """As a share of the area of the particles that are counted. The points of a map beside them have none."""
    areas = np.concatenate(
        [
            np.zeros(part.rows.size) if part.run.particles is None else part.run.particles.areas
            for part in sample.examined
        ]
    )
    return rounded(areas[hits].sum() / max(areas[counted].sum(), 1))
