"""The papers' procedures with their comparisons: `python -m benchmarks.methods [PART]... [--data FOLDER]`."""

import argparse
import csv
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import incremental, quantities, tuning
from specwatch_models.classification.metrics import Predictions
from specwatch_models.library.folds import folds_by_sample, held_out_rows
from specwatch_models.library.loading import load_library
from specwatch_models.preprocessing.scaling import Scale
from specwatch_models.preprocessing.scatter import StandardNormalVariate
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.simulation.feed import simulate_library
from specwatch_models.simulation.wine import simulate_wines
from specwatch_models.training.train import train

BANNED_FIBRES = ["wool", "silk", "alpaca"]
# Each real set of classes, and the column by which its baseline divides it.
REAL_SETS = {
    "fibres": "sample_id",
    "astragalus-uvvis": "block",
    "broccoli-uvvisnir": "batch",
    "forages-nir": "sample_id",
    "grapes-visnir": "sample_id",
    "meats-atr-ftir": "sample_id",
    "strawberry-atr-ftir": "sample_id",
    "wine-atr-ftir": "sample_id",
    "indian-pines-hsi": "sample_id",
}
BASELINE_WITHOUT_SNV = ("forages-nir", "indian-pines-hsi")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(title, *cells):
    print(f"\n{title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def real_path(data, name):
    return data / "fibres/library.csv" if name == "fibres" else next((data / "libraries" / name).glob("spectra.csv*"))


def real_sets(data):
    """Each as single spectra, which is how its baseline counts them."""
    for name, group in REAL_SETS.items() if data.is_dir() else ():
        library = load_library(real_path(data, name))
        if group != "sample_id":
            library = replace(library, sample_ids=load_library(real_path(data, name), label=group).labels)
        yield name, replace(library, mapped=np.ones(len(library), bool))


def figures_of(library, recipe, banned=()):
    return train(library, recipe, banned=banned, report=False).assessment.figures


def right(figures):
    return f"{1 - figures['error']['value']:.1%}"


def feed(data):
    header("Screening", "Library", "Method", "Wrong class", "Permitted or banned", "False hits", "Misses")
    if (table := data / "paper-2010/confusion.csv").is_file():
        (_, *classes), *lines = csv.reader(table.read_text("utf-8").splitlines())
        paper = Predictions.of_confusion(classes, np.array([line[1:] for line in lines], int), classes[-4:])
        shares = f"{paper.error.value:.1%}", f"{paper.screening_error.value:.2%}"
        row("The paper's confusion matrix", "SVM, C = 45", *shares, paper.false_hits, paper.misses)

    recipe = load_recipe("feed-nirm")
    # The real sets have other axes and sizes of signal, so they keep their own axis and are scaled as a whole.
    anywhere = recipe.model_copy(update={"axis": None, "steps": (*recipe.steps, Scale(by="overall"))})
    # Loaded only when their turn comes, so that they do not count in the simulated feed's memory.
    real = ((name, library, anywhere, BANNED_FIBRES if name == "fibres" else ()) for name, library in real_sets(data))
    runs = chain([("Simulated feed", simulate_library(), recipe, tuning.BANNED)], real)
    costs = []
    for name, library, used, banned in runs:
        with tuning.measured() as cost:
            training = train(library, used, banned=banned, report=library.simulated)
        costs.append(cost)
        figures, (C,) = training.assessment.figures, training.model.recipe["classifier"]["C"]
        for method, each in {f"SVM, C = {C:g}": figures, **figures["comparisons"]}.items():
            ban = (
                [f"{each['screening_error']['value']:.2%}", each["false_hits"], each["misses"]] if banned else [""] * 3
            )
            row(name, method, f"{each['error']['value']:.1%}", *ban)
    print(
        f"\nThe simulated feed, with comparison and report: {costs[0].wall:.0f} s, {costs[0].cpu:.0f} s of CPU, "
        f"and at most {costs[0].memory / 1e9:.2f} GB resident, workers included."
    )


def wine(data):
    header("Identification, named rightly", "Library", "Ten folds", "One sample left out", "Perceptron")
    recipe = load_recipe("wine-uvvis")
    # The real sets lie in other ranges. The image's 10,000 pixels are left out, for time.
    anywhere = recipe.model_copy(update={"steps": recipe.steps[1:]})
    runs = [("54 simulated wines", simulate_wines(), recipe)]
    runs += [(name, library, anywhere) for name, library in real_sets(data) if len(library) < 10_000]
    for name, library, used in runs:
        figures = figures_of(library, used)
        perceptron, left_out = figures["comparisons"].values()
        row(name, right(figures), right(left_out), right(perceptron))
    print()
    incremental.paper_study()


def baselines(name, library, splits):
    """The share named rightly by each set's own baseline: SNV, standard scaling and an untuned SVC."""
    y = library.y if name in BASELINE_WITHOUT_SNV else StandardNormalVariate().apply(library.y)
    for svc in SVC(kernel="linear", C=1), SVC(kernel="rbf", C=10):
        correct = []
        for rows in splits:
            fitted = make_pipeline(StandardScaler(), svc).fit(np.delete(y, rows, 0), np.delete(library.labels, rows))
            correct.extend(fitted.predict(y[rows]) == library.labels[rows])
        yield f"{np.mean(correct):.1%}"


def auto(data):
    header("auto, named rightly", "Library", "`auto`, nested (95% interval)", "Baseline, linear", "Baseline, RBF")
    for name, library in real_sets(data):
        # The small sets end well within the time limit; lifting it keeps a busy computer from changing their figures.
        recipe = load_recipe("auto", ["compare=[]", *(["seconds=3600"] if len(library) < 1000 else [])])
        figures = figures_of(library, recipe)
        folds = folds_by_sample(library.sample_ids, recipe.validation.folds, labels=library.labels, seed=recipe.seed)
        interval = f"({1 - figures['error']['high']:.1%} to {1 - figures['error']['low']:.1%})"
        row(name, f"{right(figures)} {interval}", *baselines(name, library, held_out_rows(folds)))
        if name == "grapes-visnir":
            test = np.flatnonzero(load_library(real_path(data, name), label="split").labels == "test")
            model = train(library.take(np.delete(np.arange(len(library)), test)), recipe, report=False).model
            correct = np.mean(model.predictor.predict(library.y[test]) == library.labels[test])
            row(f"{name}, its authors' split", f"{correct:.1%}", *baselines(name, library, [test]))


def bitumen(data):
    quantities.main()


def main(arguments=None):
    parts = {part.__name__: part for part in (feed, wine, auto, bitumen)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    if not options.data.is_dir():
        print(f"There are no real sets in {options.data}, so only simulated spectra are used.")
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
