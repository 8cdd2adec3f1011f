"""How often the verdict is right, on real and simulated samples from groups that training never saw.

python -m benchmarks.decisions [real] [other] [simulated] [--maps 400] [--seeds 9,10,11]

Real maps are drawn from a few hundred spectra, so they share spectra. The real sets need ../shared/data.
"""

import argparse
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks import screening_sets as sets
from specwatch import classify
from specwatch.judging import runs
from specwatch.judging.export import Export
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch_drivers.conversion import plan_conversion
from specwatch_models import load_recipe, train, update
from specwatch_models.simulation.constituents import FOREIGN_BANDS
from specwatch_models.simulation.feed import simulate_library, simulate_map
from specwatch_models.simulation.ingredients import BANNED, BONE_MEAL, FEEDS, FISH_MEAL, POULTRY_MEAL

OUTCOMES = ("detected", "repeat", "inconclusive", "not_detected")
POINTS = 234
PLACES = simulate_map().positions


def verdict_on(model, *files):
    """Each of `files` is a run of spectra. Only the reading of bytes is left out."""
    exports = [Export(f"S_map{number}.fsm", b"", "") for number in range(len(files))]
    with patch.object(runs, "read_bytes", side_effect=[[spectra] for spectra in files]):
        return judge(exports, model, JudgingSettings(), "maps").verdicts[0]


def outcomes_of_single(model, spectra, y):
    table = replace(spectra, y=y, positions=None, sample_ids=tuple(map(str, range(len(y)))))
    return [sample.outcome for sample in verdict_on(model, table).samples]


def outcome_in_turn(model, maps):
    """As a lab would: a further map for as long as the verdict asks for one."""
    for count in range(1, len(maps) + 1):
        if (outcome := verdict_on(model, *maps[:count]).outcome) != "repeat":
            break
    return outcome


def trained(split):
    return train(split.library(), load_recipe("auto", ["compare=[]"]), banned=split.banned, report=False).model


def real_cases(split, maps, *, with_maps=True):
    """Outcomes by case. The baseline calls a map detected if LDA names any of its spectra banned."""
    model, random, spectra = trained(split), np.random.default_rng(0), split.spectra
    clean, banned = split.pool(banned=False), split.pool(banned=True)

    def drawn(pool, count):
        return pool[random.integers(len(pool), size=count)]

    def blends(share, count):
        return (1 - share) * drawn(clean, count) + share * drawn(banned, count)

    def shapes(y):
        y = plan_conversion(spectra, model.grid).apply_repairing(y, repair=True)[0]
        return (y - y.mean(axis=1, keepdims=True)) / (y.std(axis=1, keepdims=True) + 1e-12)

    cases = {}
    if with_maps:
        lda = LinearDiscriminantAnalysis().fit(shapes(spectra.y[split.known]), split.labels[split.known])
        planted = {"clean map": lambda: banned[:0], "3 particles": lambda: drawn(banned, 3)}
        planted["8 points that are half banned"] = lambda: blends(0.5, 8)
        for name, make in planted.items():
            for _ in range(maps):
                y = np.vstack([extra := make(), drawn(clean, POINTS - len(extra))])
                cases.setdefault(name, []).append(verdict_on(model, replace(spectra, y=y, positions=PLACES)).outcome)
                any_hit = np.isin(lda.predict(shapes(y)), split.banned).any()
                cases.setdefault(f"{name}, by LDA", []).append("detected" if any_hit else "not_detected")
    singles = {"clean spectrum": clean[random.permutation(len(clean))[: 2 * maps]]}
    singles |= {"blend of a fifth": blends(0.2, 2 * maps), "blend of a half": blends(0.5, 2 * maps)}
    return cases | {name: outcomes_of_single(model, spectra, y) for name, y in singles.items()}


def milk_cases(banned):
    split = sets.milk(banned)
    tenths, model = 10 - np.abs(split.labels.astype(int) - int(banned)), trained(split)
    parts = {"real blend of 10%": tenths == 1, "real blends of 20-90%": (tenths > 1) & split.new}
    return {name: outcomes_of_single(model, split.spectra, split.spectra.y[rows]) for name, rows in parts.items()}


def left_out_cases(left_out):
    banned = sets.DISTINCT_SUGARS[sets.DISTINCT_SUGARS.index(left_out) - 1]
    split = sets.sugar(banned, left_out=left_out)
    y = split.spectra.y[split.new & (split.labels == left_out)]
    return {"spectrum of a powder in no library": outcomes_of_single(trained(split), split.spectra, y)}


def wool_and_rayon():
    return {
        "real blend, Wool - 6": [classify(sets.DATA / "fibres/incoming/Wool - 6.csv", trained(sets.fibres())).outcome]
    }


def real_jobs(maps):
    nine = tuple(f"s{number}" for number in range(1, 10))
    few = max(maps // 4, 1)
    yield "Wool, 25 scans a class", lambda: real_cases(sets.wool(25), maps)
    yield "Wool, 125 scans a class", lambda: real_cases(sets.wool(125), few)
    for seed in (3, 4, 5, 6):
        yield "Turtle, four splits", lambda seed=seed: real_cases(sets.turtle(seed), few)
    for name in sets.DISTINCT_SUGARS:
        yield "Seven distinct sugars", lambda name=name: real_cases(sets.sugar(name), few)
        yield "Seven distinct sugars", lambda name=name: left_out_cases(name)
    for name in ("s3", "s4"):
        yield "Nine sugars, a twin banned", lambda name=name: real_cases(sets.sugar(name, nine), few)
    yield "Fibres", lambda: real_cases(sets.fibres(), maps, with_maps=False)
    yield "Fibres", wool_and_rayon
    for end in ("1", "11"):
        yield "Milk, either end banned", lambda end=end: milk_cases(end)


def other_jobs(maps):
    few = max(maps // 4, 1)
    for name in sets.DISTINCT_SUGARS:
        yield "Second camera, seven sugars", lambda name=name: real_cases(sets.sugar(name, camera="second-camera"), few)
    for title, file, banned in (
        ("Meats, pork banned", "meats-atr-ftir/spectra.csv", "pork"),
        ("Forages, silage banned", "forages-nir/spectra.csv.gz", "Silages"),
        ("Broccoli, leaf banned", "broccoli-uvvisnir/spectra.csv", "leaf"),
        ("Purees, strawberry banned", "strawberry-atr-ftir/spectra.csv.gz", "strawberry"),
        ("Astragalus, Gansu banned", "astragalus-uvvis/spectra.csv", "Gansu"),
    ):
        yield title, lambda file=file, banned=banned: real_cases(sets.by_sample(file, banned), few)


def simulated_cases(seed, maps, *, updated):
    recipe, library = load_recipe("feed-nirm", ["C=45", "compare=[]"]), simulate_library(seed=seed)
    first = np.char.endswith(library.sample_ids, " 1") | np.char.endswith(library.sample_ids, " 2")
    training = train(library.take(first) if updated else library, recipe, banned=BANNED, report=False)
    if updated:
        training = update(training.model, training.memory, library.take(~first), report=False)
    model, random, cases = training.model, np.random.default_rng([seed, 13]), {}

    def maps_of(feed, count):
        """Of one sample, whose ingredients are the same in each."""
        whole = simulate_map(feed, seed=random, rows=18 * count)
        return [replace(whole, y=y, positions=PLACES) for y in np.split(whole.y, count)]

    for feed, material, count in (
        *((feed, None, 0) for feed in FEEDS),
        ("compound", BONE_MEAL, 1),
        ("compound", BONE_MEAL, 3),
        ("mineral", BONE_MEAL, 6),
        ("compound", "a material in no library", 23),
    ):
        planted = [material] if material == BONE_MEAL else list(FOREIGN_BANDS)
        spectra = (simulate_map(feed, {planted[n % len(planted)]: count}, seed=random) for n in range(maps))
        name = f"{feed} with {count} of {material.lower()}" if count else f"clean {feed}"
        cases[name] = [verdict_on(model, each).outcome for each in spectra]
    for feed, count in (("compound", 3), ("soya", 3), ("mineral", 4)):
        at_level = {name: 0.98 * share for name, share in FEEDS[feed].items()} | {BONE_MEAL: 0.02}
        for name, shares, most in ((f"clean {feed}", feed, count), (f"{feed} at 2%", at_level, 4)):
            cases[f"{name}, up to {most} maps"] = [
                outcome_in_turn(model, maps_of(shares, most)) for _ in range(maps // 2)
            ]
    return cases


def poultry_cases(seed, maps):
    library = simulate_library(seed=seed, further=(POULTRY_MEAL, FISH_MEAL))
    model = train(library, load_recipe("feed-nirm", ["C=45", "compare=[]"]), banned=BANNED, report=False).model
    feeds = {"5% poultry meal": {POULTRY_MEAL: 0.05}, "5% fish meal": {FISH_MEAL: 0.05}, "neither": {}}
    feeds["5% poultry meal and 20% meat and bone meal"] = {POULTRY_MEAL: 0.05, BONE_MEAL: 0.2}
    random, cases = np.random.default_rng([seed, 14]), {}
    for name, added in feeds.items():
        shares = {key: share * (1 - sum(added.values())) for key, share in FEEDS["compound"].items()} | added
        cases[f"compound with {name}"] = [
            verdict_on(model, simulate_map(shares, seed=random)).outcome for _ in range(maps)
        ]
    return cases


def simulated_jobs(maps, seeds):
    for seed in seeds:
        updated = len(seeds) > 1 and seed == seeds[-1]
        title = f"Simulated library {seed}" + (", updated" if updated else "")
        yield title, lambda seed=seed, updated=updated: simulated_cases(seed, maps, updated=updated)
    yield "Simulated, poultry and fish meal permitted", lambda: poultry_cases(seeds[0], maps // 4)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "other", "simulated"])
    parser.add_argument("--maps", type=int, default=400)
    parser.add_argument(
        "--seeds", default="9,10,11", help="one simulated library each; the last is learned in two steps"
    )
    options = parser.parse_args()
    seeds = [int(seed) for seed in options.seeds.split(",")]
    parts = {"real": real_jobs(options.maps), "other": other_jobs(options.maps)} if sets.DATA.is_dir() else {}
    parts["simulated"] = simulated_jobs(options.maps, seeds)
    jobs = [job for part in options.parts for job in parts.get(part, ())]
    tallies = {}
    for (title, _), cases in zip(jobs, Parallel(n_jobs=-1)(delayed(work)() for _, work in jobs), strict=True):
        for case, outcomes in cases.items():
            tallies.setdefault((title, case), Counter()).update(outcomes)
    print(f"| Set | Case | Cases | {' | '.join(f'`{outcome}`' for outcome in OUTCOMES)} |\n|{' --- |' * 7}")
    for (title, case), counts in tallies.items():
        cells = " | ".join(f"{100 * counts[outcome] / counts.total():.1f}" for outcome in OUTCOMES)
        print(f"| {title} | {case} | {counts.total():,} | {cells} |")


if __name__ == "__main__":
    main()
