"""Exports in memory, and a shorthand for judging them."""

import numpy as np

from specwatch.judging.export import Export
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch_models.simulation.feed import simulate_map

X = simulate_map(columns=1, rows=1).x


def scans(material, count=1, seed=0):
    """Repeated scans of one simulated particle, in %R."""
    particle = simulate_map({material: 1}, seed=seed, columns=1, rows=1).y
    return particle + np.random.default_rng(seed).normal(0, 0.1, (count, X.size))


def in_columns(y, header="cm-1,%R", x=X):
    lines = [header] if header else []
    return "\n".join([*lines, *(",".join(f"{v:.7g}" for v in row) for row in np.column_stack([x, y.T])), ""]).encode()


def in_rows(y, sample_ids, x=X):
    rows = [[name, *(f"{v:.7g}" for v in row)] for name, row in zip(["sample_id", *sample_ids], [x, *y], strict=True)]
    return "".join(",".join(row) + "\n" for row in rows).encode()


def verdicts(model, files, together="repeats", missing=0, **settings):
    exports = [Export.of(name, data) for name, data in files.items()]
    return judge(exports, model, JudgingSettings(**settings), together, missing).verdicts


def verdict_on(model, data, name="lot 7.csv", **settings):
    return verdicts(model, {name: data}, **settings)[0]
