"""Finding library samples whose label looks wrong."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_models.detection.detector import MAP_POINTS
from specwatch_models.fitting.preparation import average_replicates, replicate_groups
from specwatch_models.library.library import Library, Texts
from specwatch_models.preprocessing.baseline import Detrend
from specwatch_models.preprocessing.pipeline import apply_steps, fit_steps
from specwatch_models.preprocessing.scatter import Normalise

# A suspect lies at least so many times farther from its own class than from the other.
MIN_RATIO = 2.0
# Two, so that one wrong label does not cast doubt on its neighbours.
_NEIGHBOURS = 2
_MAX_REFERENCES = 1000


@dataclass(frozen=True)
class Suspect:
    source: str
    sample_id: str
    label: str
    looks_like: str
    ratio: float  # distance to the nearest other samples of its label, over that to those of the other class
    crosses_ban: bool  # one of the two classes is banned and the other is not
    whole_sample: bool  # and not one of its replicates


def find_suspects(library: Library, predicted: Texts, banned: Collection[str]) -> list[Suspect]:
    """Spectra, and maps, that a classifier which never saw them gives another class, and whose shape agrees.

    The gravest come first.
    """
    assert library.labels is not None
    # A map is suspect as a whole, but a single file may have strayed among a sample's repeats.
    _, samples, sizes = np.unique(library.sample_ids, return_inverse=True, return_counts=True)
    of_a_map = (sizes[samples] >= MAP_POINTS) | (False if library.mapped is None else library.mapped)
    whole = replace(library, mapped=~of_a_map)
    assert whole.mapped is not None
    groups, units = replicate_groups(whole), average_replicates(whole)
    references = average_replicates(replace(library, mapped=None))
    assert units.labels is not None and references.labels is not None
    steps, shapes = fit_steps((Detrend(), Normalise()), library.grid.x, references.y)
    members = {name: np.flatnonzero(references.labels == name)[:_MAX_REFERENCES] for name in set(references.labels)}
    of_class = {name: (shapes[rows], references.sample_ids[rows]) for name, rows in members.items()}

    def distance(shape: Floats, name: str, sample_id: str) -> float | None:
        others, ids = of_class[name]
        squares = np.sort(np.maximum(2 - 2 * (others @ shape)[ids != sample_id], 1e-12))[:_NEIGHBOURS]
        return float(np.sqrt(squares).mean()) if squares.size else None

    names, codes = np.unique(predicted, return_inverse=True)
    votes = np.bincount(groups * len(names) + codes, minlength=len(units) * len(names)).reshape(len(units), -1)
    named = names[votes.argmax(axis=1)]
    doubted = np.flatnonzero((named != units.labels) & (2 * votes.max(axis=1) > votes.sum(axis=1)))
    suspects = []
    for unit, shape in zip(doubted, apply_steps(steps, units.y[doubted]), strict=True):
        label, other, sample_id = str(units.labels[unit]), str(named[unit]), str(units.sample_ids[unit])
        to_own = distance(shape, label, sample_id)
        to_other = distance(shape, other, sample_id) if other in of_class else None
        if to_own and to_other and to_own >= MIN_RATIO * to_other:
            crosses = (label in banned) != (other in banned)
            fellows = (library.labels == label) & (groups != unit)
            # Where the whole class is mistaken for another, that is no fault of this label.
            if not crosses and np.mean(predicted[fellows] == label) <= 0.5:
                continue
            suspects.append(
                Suspect(
                    str(units.sources[unit]),
                    sample_id,
                    label,
                    other,
                    to_own / to_other,
                    crosses,
                    not whole.mapped[groups == unit].any(),
                )
            )
    return sorted(suspects, key=lambda suspect: (not suspect.crosses_ban, -suspect.ratio))
