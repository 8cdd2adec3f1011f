"""What all readers do last: joining spectra into runs, and recording what was assumed."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, groupby

import numpy as np

from specwatch_drivers.spectra import Spectra
from specwatch_drivers.vocabulary import reflection_of, settle_scale


def join_runs(parts: Iterable[Spectra]) -> list[Spectra]:
    """One Spectra for each stretch that shares an axis and units. It keeps the first one's origin."""
    runs = []
    for _, members in groupby(parts, _kind):
        run = list(members)
        first = run[0]
        assumptions = dict.fromkeys(chain.from_iterable(part.origin.assumptions for part in run))
        shared_name = first.origin.sample_name if len({part.origin.sample_name for part in run}) == 1 else None
        doubt = next(filter(None, (part.origin.doubt for part in run)), None)
        joined = replace(
            first,
            y=np.concatenate([part.y for part in run]),
            positions=None if first.positions is None else np.concatenate([np.asarray(p.positions) for p in run]),
            sample_ids=first.sample_ids and tuple(chain.from_iterable(part.sample_ids or () for part in run)),
            names=first.names and tuple(chain.from_iterable(part.names or () for part in run)),
            origin=replace(first.origin, sample_name=shared_name, doubt=doubt, assumptions=tuple(assumptions)),
        )
        runs.append(joined)
    return runs


def _kind(part: Spectra) -> tuple[object, ...]:
    lacks = part.positions is None, part.sample_ids is None, part.names is None
    origin = part.origin
    # Repeats of different samples must stay apart, or they would be averaged together.
    repeated = part.repeats and (origin.sample_name or True)
    return part.x.tobytes(), part.x_unit, part.y_unit, lacks, repeated, origin.reflection, origin.simulated


def with_assumptions(run: Spectra, *assumptions: str) -> Spectra:
    return replace(run, origin=replace(run.origin, assumptions=(*run.origin.assumptions, *assumptions)))


def with_doubt(run: Spectra, doubt: str) -> Spectra:
    """`doubt` says what may be a measurement and was not read. It keeps the sample from being cleared."""
    run = with_assumptions(run, f"{doubt[0].upper()}{doubt[1:]}.")
    return replace(run, origin=replace(run.origin, doubt=run.origin.doubt or doubt))


def with_settled_scale(run: Spectra) -> Spectra:
    """For formats that say "transmittance" or "reflectance" and leave the scale open."""
    y_unit, assumptions = settle_scale(run.y_unit, run.y)
    origin = replace(run.origin, reflection=reflection_of(y_unit) or run.origin.reflection)
    return with_assumptions(replace(run, y_unit=y_unit, origin=origin), *assumptions)
