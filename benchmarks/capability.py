"""Whether a model finds what its training says it will, in new samples.

python -m benchmarks.capability [real] [simulated] [--trials 200] [--seed 21]

The predicted level is `detection.particles_95` or `detection.blend_95`. The measured one is the lowest at which 95% of
new samples are detected, for the banned class that is hardest to find.
"""

import argparse
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks import screening_sets as sets
from benchmarks.decisions import PLACES, POINTS, outcomes_of_single, verdict_on
from specwatch_models import load_recipe, train
from specwatch_models.simulation.feed import simulate_library, simulate_map
from specwatch_models.simulation.ingredients import BANNED

COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 23, 32, 47, 70, 120)
SHARES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)


def compare(predicted, levels, pod):
    """The prediction, the share found there, and the measured level."""
    start = levels.index(predicted) if predicted else len(levels) - 1
    found = {start: pod(levels[start])}
    at, step = start, -1 if found[start] >= 0.95 else 1
    while 0 <= at + step < len(levels) and (found[at] >= 0.95) == (step < 0):
        at += step
        found[at] = pod(levels[at])
    measured = min((levels[at] for at, share in found.items() if share >= 0.95), default="none")
    return f"{predicted or 'none'} | {f'{found[start]:.0%}' if predicted else ''} | {measured}"


def row(name, training, spectra, draw_clean, draw_banned, trials):
    """`draw_clean(count)` and each of `draw_banned` give spectra of a new sample."""
    model, said = training.model, training.assessment.figures["detection"]

    def particles(count):
        def is_detected(draw):
            y = np.vstack([draw(count), draw_clean(POINTS - count)])
            return verdict_on(model, replace(spectra, y=y, positions=PLACES)).outcome == "detected"

        return min(np.mean([is_detected(draw) for _ in range(trials)]) for draw in draw_banned)

    def blend(share):
        def found(draw):
            banned = np.vstack([draw(trials // 20) for _ in range(20)])
            y = (1 - share) * draw_clean(len(banned)) + share * banned
            return outcomes_of_single(model, spectra, y).count("detected") / len(y)

        return min(map(found, draw_banned))

    cells = compare(said["particles_95"], COUNTS, particles), compare(said["blend_95"], SHARES, blend)
    return f"| {name} | {training.assessment.figures['spectra']:,} | {' | '.join(cells)} |"


def real(name, split, trials):
    random, y = np.random.default_rng(0), split.spectra.y
    training = train(split.library(), load_recipe("auto", ["compare=[]"]), banned=split.banned, report=False)

    def drawing(pool):
        return lambda count: pool[random.integers(len(pool), size=count)]

    banned = [drawing(pool) for each in split.banned if len(pool := y[split.new & (split.labels == each)])]
    return row(name, training, split.spectra, drawing(split.pool(banned=False)), banned, trials)


def simulated(size, trials, seed):
    library, random = simulate_library(seed=seed, **size), np.random.default_rng(seed + 1)
    training = train(library, load_recipe("feed-nirm", ["C=45", "compare=[]"]), banned=BANNED, report=False)

    def drawing(feed):
        return lambda count: simulate_map(feed, seed=random, columns=count, rows=1).y

    spectra = simulate_map()
    return row(
        "Simulated compound feed",
        training,
        spectra,
        drawing("compound"),
        [drawing({each: 1}) for each in BANNED],
        trials,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "simulated"])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=21, help="of the simulated libraries")
    options = parser.parse_args()
    jobs = []
    if "real" in options.parts and sets.DATA.is_dir():
        splits = {"Wool": sets.wool(34), "Wool, more scans": sets.wool(250), "Fibres": sets.fibres()}
        splits |= {f"Turtle, split {seed}": sets.turtle(seed) for seed in (3, 4)}
        splits |= {f"Sugar {name}": sets.sugar(name) for name in ("s2", "s7", "s9")}
        splits["Meats"] = sets.by_sample("meats-atr-ftir/spectra.csv", "pork")
        splits["Forages"] = sets.by_sample("forages-nir/spectra.csv.gz", "Silages")
        jobs += [delayed(real)(name, split, options.trials) for name, split in splits.items()]
    if "simulated" in options.parts:
        sizes = [
            {"most_samples": 1, "points": 4},
            {"most_samples": 2, "points": 12},
            {"most_samples": 3, "points": 40},
            {},
        ]
        jobs += [delayed(simulated)(size, options.trials, options.seed) for size in sizes]
    print("| Library | Spectra | Particles said | Found there | Measured | Blend said | Found there | Measured |")
    print(f"|{' --- |' * 8}")
    for line in Parallel(n_jobs=-1, return_as="generator")(jobs):
        print(line, flush=True)


if __name__ == "__main__":
    main()
