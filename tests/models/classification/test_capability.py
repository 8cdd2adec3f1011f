from dataclasses import replace

import numpy as np
import pytest

from specwatch_models import update
from specwatch_models.classification.mislabelled import find_suspects
from specwatch_models.library.library import LibraryError
from specwatch_models.store import load_report
from tests.daemon.judging.test_decision_rule import as_file, of, points, sample_of
from tests.models.classification.libraries import make_library, quick_train, relabelled


@pytest.fixture(scope="module")
def training():
    return quick_train(make_library(samples=5, points=20, noise=0.004), banned=["bone"], report=True)


def test_new_samples_at_the_predicted_levels_are_found_and_at_half_of_them_are_not(training):
    said = training.assessment.figures["detection"]

    def found(count, share):
        maps = [points(banned=count, seed=seed) for seed in range(1, 11)]
        blends = [
            as_file(((1 - share) * of("soya", 1, seed) + share * of("bone", 1, seed)), None) for seed in range(1, 11)
        ]
        return [sum(sample_of(training.model, each).outcome == "detected" for each in kind) for kind in (maps, blends)]

    assert min(found(said["particles_95"], said["blend_95"])) >= 9
    assert max(found(said["particles_95"] // 2, said["blend_95"] / 2.5)) <= 5
    assert (said["false_alarms"], said["second_map"], said["optimistic"]) == (0, 0, False)
    assert said["points_to_measure"]["0.01"] == pytest.approx(320, rel=0.15)


def test_terminal_page_and_report_lead_with_what_the_model_can_find(training, tmp_path):
    assert (
        training.assessment.tables[0].rows[0][0]
        == next(iter(training.model.validation))
        == "Clean maps wrongly detected"
    )
    model = training.save(tmp_path / "a&b.model")
    report = load_report(tmp_path / "a&b.model")
    assert (
        report.index("What this model can find") < report.index("What would help most") < report.index("Single spectra")
    )
    assert f"Model a&amp;b.model, SHA-256 {model.sha256}" in report
    assert f"{model.created_at:%Y-%m-%d}" in report


def test_one_sample_a_class_is_optimistic_and_more_are_asked_for():
    library = make_library(samples=1, points=25)
    first = quick_train(library, banned=["bone"])
    assert first.assessment.figures["detection"]["optimistic"]
    assert "(optimistic)" in first.assessment.tables[0].rows[1][1]
    assert "More samples of bone (has 1)" in first.assessment.figures["detection"]["advice"][0]
    later = update(first.model, first.memory, make_library(samples=4, points=25, seed=1), report=False)
    assert later.assessment.figures["detection"]["particles_95"] == 3
    assert not later.assessment.figures["detection"]["optimistic"]


def test_no_number_of_particles_is_promised_for_a_class_that_has_a_twin():
    library = make_library(("wheat", "bone"), samples=10, points=10)
    twins = relabelled(library, (library.labels == "bone") & (np.arange(200) % 20 < 10), "horn")
    said = quick_train(twins, banned=["bone"]).assessment.figures["detection"]
    assert (said["particles_95"], said["blend_95"]) == (None, None)


def renamed(banned, other, rows_of="bone"):
    library = make_library(samples=8)
    library = relabelled(library, library.labels == "bone", banned)
    return relabelled(library, np.flatnonzero(make_library(samples=8).labels == rows_of)[:2], other)


@pytest.mark.parametrize(
    "slip",
    ["Meat and bone meal.", "meat-and-bone meal", "Meat & bone meal", "Meat and bone mael", "Meat and bonemeals"],
)
def test_a_slip_of_typing_that_would_permit_banned_material_stops_training_and_updating(slip):
    library = renamed("Meat and bone meal", slip)
    with pytest.raises(LibraryError, match="one class typed in two ways"):
        quick_train(library, banned=["Meat and bone meal"])
    first = quick_train(library.take(library.labels != slip), banned=["Meat and bone meal"])
    with pytest.raises(LibraryError, match="one class typed in two ways"):
        update(first.model, first.memory, library.take(library.labels == slip), report=False)


@pytest.mark.parametrize(
    ("banned", "other", "rows_of"),
    [("s3", "s4", "bone"), ("HDPE", "LDPE", "bone"), ("PAP A", "PAP B", "bone"), ("goat meal", "oat meal", "wheat")],
)
def test_names_that_differ_on_purpose_are_no_slip(banned, other, rows_of):
    assert other in quick_train(renamed(banned, other, rows_of), banned=[banned]).model.classes


def test_points_without_positions_are_doubted_by_sample():
    library = make_library(samples=4, points=30)
    library = replace(library, y=np.vstack([library.y[-1], library.y[1:]]))
    predicted = library.labels.copy()
    predicted[0] = "bone"
    assert find_suspects(library, predicted, ["bone"]) == []
    wrong = relabelled(library, slice(-30, None), "wheat")
    assert [suspect.sample_id for suspect in find_suspects(wrong, predicted, ["bone"])] == ["bone 0-3"]
