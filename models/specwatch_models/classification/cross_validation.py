"""Cross-validation of a classifier, and of the methods that it is compared with."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.classification.candidates import Candidate, fit_classifier, preprocess
from specwatch_models.classification.metrics import Predictions
from specwatch_models.fitting.preparation import average_replicates, replicate_groups
from specwatch_models.fitting.workers import spread
from specwatch_models.library.folds import held_out_rows
from specwatch_models.library.library import Library, LibraryError, Texts
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.preprocessing.pipeline import Steps, apply_steps
from specwatch_models.progress import Progress
from specwatch_models.recipes.recipe import Comparison, Recipe


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A library divided into folds."""

    library: Library
    folds: Integers
    banned: tuple[str, ...]
    weights: Floats

    def fit(
        self, jobs: Sequence[tuple[int, Candidate]], stage: str, progress: Progress, known: Mask | None = None
    ) -> list[Classifier]:
        """For each (fold, candidate), a classifier fitted without that fold, on the `known` rows if given."""
        library = self.library
        known = np.ones(len(library), bool) if known is None else known
        shared = library.grid.x, library.y, library.labels, self.weights
        work = [(candidate, *shared, known & (self.folds != fold)) for fold, candidate in jobs]
        return list(spread(_fit_rows, work, len(library), stage, progress))

    def label_spectra(self, classifiers: Sequence[Classifier]) -> Texts:
        """The class given to each row by its fold's classifier. A row in no fold keeps its label."""
        assert self.library.labels is not None
        predicted = self.library.labels.copy()
        for rows, classifier in zip(held_out_rows(self.folds), classifiers, strict=True):
            predicted[rows] = classifier.predict(self.library.y[rows])
        return predicted

    def score(self, classifiers: Sequence[Classifier]) -> Predictions:
        cases = self._cases()
        predicted = [classifier.predict(held.y) for classifier, (held, _) in zip(classifiers, cases, strict=True)]
        return self._predictions(cases, predicted)

    def compare(
        self, method: Comparison, recipe: Recipe, steps: Sequence[Steps], stage: str, progress: Progress
    ) -> Predictions:
        """Another method on the same folds, with each fold's preprocessing."""
        library, cases = self.library, self._cases()
        work = [
            (method, recipe, steps[fold], library.grid.x, library.y, library.labels, self.folds != fold, held.y)
            for fold, (held, _) in enumerate(cases)
        ]
        return self._predictions(cases, list(spread(_predict_otherwise, work, len(library), stage, progress)))

    def _cases(self) -> list[tuple[Library, Floats]]:
        """What each fold is judged on, with weights. As in judging, identification averages a sample's repeats."""
        cases = []
        for rows in held_out_rows(self.folds):
            held = self.library.take(rows)
            if not self.banned:
                rows = rows[np.unique(replicate_groups(held), return_index=True)[1]]
                held = average_replicates(held)
            cases.append((held, self.weights[rows]))
        return cases

    def _predictions(self, cases: Sequence[tuple[Library, Floats]], predicted: Sequence[Texts]) -> Predictions:
        return Predictions.of(
            np.concatenate([held.labels for held, _ in cases if held.labels is not None]),
            np.concatenate(predicted),
            np.concatenate([held.sample_ids for held, _ in cases]),
            self.banned,
            np.concatenate([weights for _, weights in cases]),
        )


def _fit_rows(candidate: Candidate, x: Floats, y: Floats, labels: Texts, weights: Floats, rows: Mask) -> Classifier:
    if np.unique(labels[rows]).size < 2:
        raise LibraryError("the library is too small to validate: without one fold, a single class is left")
    return fit_classifier(candidate, x, y[rows], labels[rows], weights[rows])[0]


def _predict_otherwise(
    method: Comparison, recipe: Recipe, steps: Steps, x: Floats, y: Floats, labels: Texts, rows: Mask, unseen: Floats
) -> Texts:
    steps, features = preprocess(steps, x, y[rows])
    classes, codes = np.unique(labels[rows], return_inverse=True)
    with warnings.catch_warnings():
        # A comparison that does not converge is reported as it stands.
        warnings.simplefilter("ignore")
        estimator = comparison_estimator(method, recipe, len(features)).fit(features, codes)
    predicted: Texts = classes[estimator.predict(apply_steps(steps, unseen))]
    return predicted


def comparison_name(method: Comparison, recipe: Recipe) -> str:
    return f"{recipe.classifier.neighbours} nearest neighbours" if method == "neighbours" else "Multilayer perceptron"


def comparison_estimator(method: Comparison, recipe: Recipe, spectra: int) -> Any:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if method == "neighbours":
        return KNeighborsClassifier(min(recipe.classifier.neighbours, spectra), algorithm="brute")
    solver = "lbfgs" if spectra < 1000 else "adam"
    return make_pipeline(StandardScaler(), MLPClassifier(solver=solver, random_state=recipe.seed))
