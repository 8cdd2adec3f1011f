"""Quantitative models and instrument transfer, on simulated bitumen and on public sets.

    python -m benchmarks.quantities [paper] [few] [others] [baselines] [transfer] [speed]

Without arguments all parts run, in about ten minutes. Parts that need the public sets say so where those are
absent. The splits come from the seeds 0 to 19; the methods were developed on seeds from 1000 up.
"""

import csv
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold
from threadpoolctl import threadpool_limits

from specwatch_drivers.spectra import Floats
from specwatch_models import BootstrapSVR
from specwatch_models.fitting.preparation import on_grid
from specwatch_models.inference.spectrum_results import examine
from specwatch_models.library.library import Library
from specwatch_models.library.loading import load_library
from specwatch_models.model import Model
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.regression.calibration import fit_method
from specwatch_models.regression.metrics import root_mean_square
from specwatch_models.regression.samples import one_row_a_sample
from specwatch_models.simulation.bitumen import BITUMEN_GRID, simulate_bitumen
from specwatch_models.training.train import train
from specwatch_models.transfer.transferring import transfer_model

LIBRARIES = Path(__file__).resolve().parents[2] / "shared" / "data" / "libraries"
SPLITS, FEW, STANDARDS = 20, 19, 15
MAIN = [("gasoline", "octane"), ("tecator", "fat"), ("corn", "protein"), ("diesel", "total")]
OTHERS = [
    *(("tecator", target) for target in ("moisture", "protein")),
    *(("corn", target) for target in ("moisture", "oil", "starch")),
    *(("diesel", target) for target in ("bp50", "cn", "d4052", "flash", "freeze", "visc")),
    ("broccoli", "total_phenolics"),
]
# As published with the sets: PLS with five folds.
BASELINES = {("gasoline", "octane"): 0.274, ("tecator", "fat"): 3.11, ("corn", "protein"): 0.1, ("diesel", "cn"): 2.21}

AUTO = load_recipe("auto", ["compare=[]", "seconds=3600"], quantitative=True)
BITUMEN = load_recipe("bitumen-atr", quantitative=True)
Row = Sequence[str]


def public_set(name: str, target: str, instrument: str = "m5", libraries: Path = LIBRARIES) -> Library:
    path = next(libraries.glob(f"{name}-*/spectra.csv*"))
    library = load_library(path, label=None, target=target)
    if name == "corn":
        with path.open() as file:
            library = library.take(np.array([row["instrument"] == instrument for row in csv.DictReader(file)]))
    return one_row_a_sample(library)


def splits(library: Library, count: int = SPLITS) -> Iterator[tuple[Library, Library]]:
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(library))
        yield library.take(order[:FEW]), library.take(order[FEW:])


def grid_search_pls(known: Library) -> None:
    search = GridSearchCV(
        PLSRegression(scale=False),
        {"n_components": range(1, 16)},
        scoring="neg_mean_squared_error",
        cv=KFold(10, shuffle=True, random_state=0),
    )
    search.fit(known.y, known.targets)


def error_of(method: str, known: Library, new: Library, recipe: Recipe = AUTO) -> float:
    """With `auto`, "pls" is scikit-learn's on mean-centred spectra, with 1 to 15 components chosen by ten folds."""
    fitted = fit_method(method, recipe, known.grid.x, known.y, known.targets)
    return root_mean_square(fitted.regression.predict(new.y) - new.targets)


def model_of(library: Library) -> Model:
    return train(library, AUTO, target="value", report=False).model


def paper() -> Iterator[Row]:
    yield "Set", "Bootstrap SVR", "Plain SVR", "PLS, first derivative", "Bootstrap / plain", "`auto`"
    yield "The paper's bitumen, as published", "0.77", "1.78", "2.89", "0.43", "-"
    bitumen = [next(splits(one_row_a_sample(simulate_bitumen(seed=seed)))) for seed in range(SPLITS // 2)]
    settings = {"C": 0.03, "epsilon": 2.0}, {"C": 0.01, "epsilon": 1.5, "n_resamples": None}
    errors = np.zeros(2)
    for known, new in bitumen:
        fitted = (BootstrapSVR(gamma="auto", **each).fit(known.y, known.targets) for each in settings)
        errors += [root_mean_square(each.predict(new.y) - new.targets) / len(bitumen) for each in fitted]
    cells = *(f"{error:.3g}" for error in errors), "-", f"{errors[0] / errors[1]:.2f}", "-"
    yield "Simulated bitumen, the paper's C and ε", *cells
    sets = {"Simulated bitumen": bitumen}
    if LIBRARIES.is_dir():
        sets |= {f"{name} {target}": list(splits(public_set(name, target), SPLITS // 2)) for name, target in MAIN}
    for name, pairs in sets.items():
        methods = "bootstrap_svr", "svr", "pls", "ensemble"
        bootstrap, plain, pls, auto = (
            np.mean([error_of(method, *pair, BITUMEN) for pair in pairs]) for method in methods
        )
        yield name, f"{bootstrap:.3g}", f"{plain:.3g}", f"{pls:.3g}", f"{bootstrap / plain:.2f}", f"{auto:.3g}"


def few() -> Iterator[Row]:
    yield "Set", "PLS", "`auto`", "Ratio", "Error that `auto` reported", "Intervals cover", "Unlike the library"
    ratios, coverages = [], []
    for name, target in MAIN:
        found = []
        for known, new in splits(public_set(name, target)):
            model = model_of(known)
            findings = examine(model, new.y, np.ones(len(new), bool))
            value, low, high = findings.values.T
            covered = np.mean((low <= new.targets) & (new.targets <= high))
            error = root_mean_square(value - new.targets)
            pls = error_of("pls", known, new)
            found.append((pls, error, model.predictor.rmsep, covered, np.mean(~findings.judged)))
        pls, auto, reported, covered, unlike = np.mean(found, axis=0)
        ratios.append(auto / pls)
        coverages.append(covered)
        figures = f"{pls:.3g}", f"{auto:.3g}", f"{auto / pls:.2f}", f"{reported:.3g}", f"{covered:.1%}", f"{unlike:.1%}"
        yield f"{name} {target}", *figures
    yield "All", "", "", f"{geometric_mean(ratios):.2f}", "", f"{np.mean(coverages):.1%}", ""


def others() -> Iterator[Row]:
    yield "Set", "PLS", "`auto`", "Ratio"
    ratios = []
    for name, target in OTHERS:
        pairs = splits(public_set(name, target))
        pls, auto = np.mean([(error_of("pls", *pair), error_of("ensemble", *pair)) for pair in pairs], axis=0)
        ratios.append(auto / pls)
        yield f"{name} {target}", f"{pls:.3g}", f"{auto:.3g}", f"{auto / pls:.2f}"
    yield "All", "", "", f"{geometric_mean(ratios):.2f}"


def baselines() -> Iterator[Row]:
    yield "Set", "Samples", "Published PLS", "PLS on these splits", "`auto`", "Ratio"
    for (name, target), published in BASELINES.items():
        library = public_set(name, target)
        # One run of five folds on a small set is mostly luck.
        runs = 4 if len(library) < 100 else 1
        folds = [fold for seed in range(runs) for fold in KFold(5, shuffle=True, random_state=seed).split(library.y)]
        pairs = [(library.take(kept), library.take(held)) for kept, held in folds]
        errors = np.array([(error_of("pls", *pair), error_of("ensemble", *pair)) for pair in pairs])
        pls, auto = np.sqrt(np.square(errors).mean(axis=0))
        yield f"{name} {target}", str(len(library)), f"{published:g}", f"{pls:.3g}", f"{auto:.3g}", f"{auto / pls:.2f}"


def transfer() -> Iterator[Row]:
    """The model never sees the test samples, on either instrument."""
    yield "Instrument", "Samples", "On m5", "Without", "With", "Worst run", "Intervals cover", "Unlike the library"
    corn = {instrument: public_set("corn", "protein", instrument) for instrument in ("m5", "mp5", "mp6")}
    runs = []
    for seed in range(SPLITS // 4):
        known, new = np.split(np.random.default_rng(seed).permutation(len(corn["m5"])), [50])
        runs.append((model_of(corn["m5"].take(known)), known, new))
    for instrument, count in (("mp5", STANDARDS), ("mp6", STANDARDS), ("mp5", 5)):
        found = []
        for parent, known, new in runs:
            truth, valid = corn["m5"].targets[new], np.ones(new.size, bool)
            for standards in np.split(known[: 2 * count], 2):
                measured = (corn[each].take(standards) for each in ("m5", instrument))
                model = transfer_model(parent, None, *measured, report=False).model
                cases = (parent, "m5"), (parent, instrument), (model, instrument)
                findings = [examine(judge, corn[each].y[new], valid) for judge, each in cases]
                _, low, high = findings[-1].values.T
                errors = (root_mean_square(each.values[:, 0] - truth) for each in findings)
                found.append((*errors, np.mean((low <= truth) & (truth <= high)), np.mean(~findings[-1].judged)))
        *errors, covered, unlike = np.mean(found, axis=0)
        cells = (f"{error:.3f}" for error in (*errors, np.max(found, axis=0)[2]))
        yield instrument, str(count), *cells, f"{covered:.1%}", f"{unlike:.1%}"


def speed() -> Iterator[Row]:
    """On simulated bitumen cut to 650-1800 cm-1, 576 points, in processor time."""
    yield (
        "Samples",
        "Tuned fit, `auto`",
        "Tuned fit, scikit-learn's PLS",
        "Ratio",
        "With nested validation",
        "One value",
    )
    for count in (10, 19, 200, 2000):
        library = on_grid(simulate_bitumen(count, repeats=1), replace(BITUMEN_GRID, x=BITUMEN_GRID.x[:576]))
        auto, _ = timed(error_of, "ensemble", library, library.take(np.arange(1)))
        pls, _ = timed(grid_search_pls, library)
        whole, training = timed(lambda known: train(known, AUTO, target="penetration", report=False), library)
        one = min(timed(training.model.predictor.predict, library.y[:1])[0] for _ in range(5))
        yield (
            f"{count:,}",
            f"{auto:.2f} s",
            f"{pls:.2f} s",
            f"{auto / pls:.2f}",
            f"{whole:.0f} s",
            f"{1e3 * one:.1f} ms",
        )


def timed(job: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.process_time()
    result = job(*arguments)
    return time.process_time() - start, result


def geometric_mean(values: Floats | list[float]) -> float:
    return float(np.exp(np.log(values).mean()))


PARTS = {
    paper: f"The bitumen paper's procedure: mean RMSE over {SPLITS // 2} runs with {FEW} calibration samples",
    few: f"`auto` with {FEW} calibration samples: means over {SPLITS} random splits",
    others: "The same on other targets",
    baselines: "`auto` on whole sets: RMSE by five folds",
    transfer: "Corn protein, transferred from m5: RMSE on 30 samples that the model never saw",
    speed: "Time, on simulated bitumen",
}


def main(names: Sequence[str] = ()) -> None:
    named = {part.__name__: part for part in PARTS}
    for part in [named[name] for name in names or named]:
        print(f"\n### {PARTS[part]}\n")
        if part not in (paper, speed) and not LIBRARIES.is_dir():
            print("Skipped: the public sets are absent.")
            continue
        with threadpool_limits(1), warnings.catch_warnings():
            # The grid search also tries more components than ten samples allow.
            warnings.filterwarnings("ignore", module="sklearn")
            for number, row in enumerate(part()):
                print("| " + " | ".join(row) + " |" + ("\n|" + " --- |" * len(row)) * (number == 0), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
