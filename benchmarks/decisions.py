"""How often the verdict is right, on new simulated maps, with a simulated library of the paper's size.

python -m benchmarks.decisions [--maps 1000] [--seeds 3,4,5]
"""

import argparse
from collections import Counter

import numpy as np
from joblib import Parallel, delayed

from specwatch.judging.export import Export
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.constituents import FOREIGN_BANDS
from specwatch_models.simulation.feed import map_bytes, simulate_library, simulate_map
from specwatch_models.simulation.ingredients import BANNED, BONE_MEAL, FEEDS
from specwatch_models.training.train import train
from specwatch_models.training.update import update

OUTCOMES = ("detected", "repeat", "inconclusive", "not_detected")
FOREIGN = "foreign"
CASES = [
    *((feed, None, 0) for feed in FEEDS),
    ("compound", BONE_MEAL, 1),
    ("compound", BONE_MEAL, 3),
    ("mineral", BONE_MEAL, 6),
    ("mineral", BONE_MEAL, 15),
    ("compound", FOREIGN, 23),
]


def tally(models, number, maps):
    """The outcomes of one case for each model, from the bytes of .fsm files."""
    feed, material, count = CASES[number]
    tallies = [Counter() for _ in models]
    for index in range(maps):
        planted = list(FOREIGN_BANDS)[index % len(FOREIGN_BANDS)] if material == FOREIGN else material
        spectra = simulate_map(feed, {planted: count} if count else None, seed=10**6 * (number + 1) + index)
        export = Export("map.fsm", map_bytes(spectra), "")
        for counts, model in zip(tallies, models, strict=True):
            counts[judge([export], model, JudgingSettings()).verdicts[0].outcome] += 1
    return tallies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=int, default=1000)
    parser.add_argument("--seeds", default="3,4,5", help="one library for each; the last is learned in two steps")
    options = parser.parse_args()
    recipe = load_recipe("feed-nirm", ["C=45", "compare=[]"])
    *whole, last = (simulate_library(seed=int(seed)) for seed in options.seeds.split(","))
    models = [train(library, recipe, banned=BANNED, report=False).model for library in whole]
    # The last library's third and further samples of each ingredient are learned in an update.
    first = np.char.endswith(last.sample_ids, " 1") | np.char.endswith(last.sample_ids, " 2")
    parent = train(last.take(first), recipe, banned=BANNED, report=False)
    models.append(update(parent.model, parent.memory, last.take(~first), report=False).model)
    print(f"Percent of {options.maps:,} simulated maps a case. Library seeds {options.seeds}, the last updated.\n")
    print(f"| Simulated map | {' | '.join(f'`{outcome}`' for outcome in OUTCOMES)} |\n|{' --- |' * 5}")
    results = Parallel(n_jobs=-1)(delayed(tally)(models, number, options.maps) for number in range(len(CASES)))
    for (feed, material, count), tallies in zip(CASES, results, strict=True):
        name = f"{feed} with {count} of {material.lower()}" if count else f"clean {feed}"
        cells = (", ".join(f"{100 * counts[outcome] / options.maps:.1f}" for counts in tallies) for outcome in OUTCOMES)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
