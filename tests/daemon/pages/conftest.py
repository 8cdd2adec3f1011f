from functools import cache

import pytest

from tests.daemon.pages.lab import Lab
from tests.daemon.pages.office import Office
from tests.models.classification.libraries import make_library, quick_train
from tests.models.regression.mixtures import calibrate_quickly, mixtures


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The path of a small model of each kind."""
    folder = tmp_path_factory.mktemp("small models")
    trainings = {
        "screening": lambda: quick_train(make_library(samples=20, points=25, mapped=True), banned=["bone"]),
        "identification": lambda: quick_train(make_library(samples=20)),
        "quantitative": lambda: calibrate_quickly(mixtures(30)),
    }

    @cache
    def model(kind):
        trainings[kind]().save(folder / f"{kind}.model")
        return folder / f"{kind}.model"

    return model


@pytest.fixture
def lab(tmp_path, models):
    return Lab(tmp_path, models("screening"))


@pytest.fixture
def office(tmp_path, models):
    return Office(tmp_path / "lab", models("screening"))


@pytest.fixture(autouse=True)
def no_secrets_from_outside(monkeypatch):
    for name in ("SPECWATCH_PASSWORD", "SPECWATCH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
