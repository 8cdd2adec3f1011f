"""The classifiers that a recipe allows, and fitting one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.estimators.one_vs_one_svc import OneVsOneSVC
from specwatch_models.library.library import LibraryError, Texts
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.preprocessing.pipeline import Steps, apply_steps, fit_steps
from specwatch_models.recipes.recipe import Kernel, Recipe


@dataclass(frozen=True)
class Family:
    """All that makes a classifier but C, along which it is fitted in one go."""

    steps: Steps
    kernel: Kernel
    gamma: float | Literal["scale"] = "scale"


@dataclass(frozen=True)
class Candidate:
    family: Family
    C: float

    def fixed_in(self, recipe: Recipe) -> Recipe:
        """The recipe with nothing left to choose."""
        choices = {"kernel": (self.family.kernel,), "C": (self.C,), "gamma": (self.family.gamma,)}
        classifier = recipe.classifier.model_copy(update={"pretreatments": ((),), **choices})
        return recipe.model_copy(update={"steps": self.family.steps, "classifier": classifier, "seconds": None})


def families_of(recipe: Recipe) -> list[Family]:
    """In the order of trying: every pretreatment with the first kernel, then with the next."""
    choices = recipe.classifier
    families = [
        Family(recipe.steps + pretreatment, kernel, gamma)
        for kernel in choices.kernel
        for pretreatment in choices.pretreatments
        for gamma in (choices.gamma if kernel == "rbf" else ("scale",))
    ]
    return list(dict.fromkeys(families))


def preprocess(steps: Steps, x: Floats, y: Floats, weights: Floats | None = None) -> tuple[Steps, Floats]:
    """Fit the steps to the library that the weighted rows stand for, and give the rows' features."""
    if weights is None or np.ptp(weights) == 0:
        fitted, features = fit_steps(steps, x, y)
    else:
        ends = np.cumsum(weights)
        drawn = np.searchsorted(ends, (np.arange(len(y)) + 0.5) * ends[-1] / len(y))
        fitted = fit_steps(steps, x, y[drawn])[0]
        features = apply_steps(fitted, y)
    if not features.size or not np.isfinite(features).all():
        raise LibraryError("the preprocessing leaves nothing of the library's spectra: they may all be alike")
    return fitted, features


def fit_classifier(
    candidate: Candidate, x: Floats, y: Floats, labels: Texts, weights: Floats | None = None, n_jobs: int | None = None
) -> tuple[Classifier, Integers]:
    """Give the classifier, and the rows that are its support vectors.

    The weights do not reach the SVM, whose boundary depends on the support vectors alone.
    """
    family = candidate.family
    steps, features = preprocess(family.steps, x, y, weights)
    svc = OneVsOneSVC(family.kernel, candidate.C, family.gamma, n_jobs=n_jobs).fit(features, labels)
    return Classifier(steps=steps, machine=svc.machine_, classes=tuple(svc.classes_.tolist())), svc.support_
