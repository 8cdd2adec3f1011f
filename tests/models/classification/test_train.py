import json
from dataclasses import replace

import joblib
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from specwatch_drivers.errors import SpecwatchError
from specwatch_models.classification import search as searching
from specwatch_models.classification.mislabelled import find_suspects
from specwatch_models.fitting.preparation import average_replicates
from specwatch_models.inference.spectrum_results import examine
from specwatch_models.library.folds import folds_by_sample, held_out_rows
from specwatch_models.library.library import LibraryError
from specwatch_models.library.loading import load_library
from specwatch_models.recipes.loading import load_recipe, recipe_toml
from specwatch_models.simulation.feed import simulate_library
from specwatch_models.simulation.wine import simulate_wines
from specwatch_models.store import load_model
from specwatch_models.training.train import train
from specwatch_models.validation.validate import validate
from tests.models.classification.libraries import make_library, quick_recipe, quick_train, relabelled


def folds_of(library):
    return folds_by_sample(library.sample_ids, 5, labels=library.labels)


def test_the_feed_recipe_gives_a_simulated_screening_model_on_the_papers_axis(tmp_path):
    library = simulate_library(most_samples=2, points=10)
    recipe = load_recipe("feed-nirm", ["C=10,45", "folds=2"])
    training = train(library, recipe, banned=["blood meal, Meat and  bone meal"], report=False)
    training.save(tmp_path / "feed.model")
    model, figures = load_model(tmp_path / "feed.model"), training.assessment.figures
    assert (model.x.size, model.simulated, model.banned) == (291, True, ("Blood meal", "Meat and bone meal"))
    assert "Blood meal" in figures["self_validated"]
    assert "Meat and bone meal" not in figures["self_validated"]
    assert "optimistic" in model.validation["Sensitivity"]
    assert "5 nearest neighbours" in figures["comparisons"]


def test_the_wine_recipe_crops_the_grid_and_validates_both_ways():
    recipe = load_recipe("wine-uvvis", ["low=250", "C=100", "gamma=0.03,0.5"])
    training = train(simulate_wines(), recipe, report=False)
    figures, new = training.assessment.figures, simulate_wines(500, seed=1)
    assert (training.model.x[0], training.model.x[-1], training.model.kind) == (250, 550, "identification")
    assert figures["method"] == "10 folds by sample"
    assert figures["optimistic"]
    assert [each["cases"] for each in figures["comparisons"].values()] == [54, 54]
    assert np.mean(training.model.predictor.predict(new.y[:, 10:]) == new.labels) > 0.85


def test_figures_equal_a_plain_cross_validation_with_preprocessing_fitted_in_each_fold():
    library = make_library(samples=10, points=3, noise=0.35, mapped=True)
    training = quick_train(library, 'steps=[{step="scale"}]', "C=0.01", "compare=neighbours")
    wrong = np.zeros(2)
    for rows in held_out_rows(folds_of(library)):
        known, labels = np.delete(library.y, rows, 0), np.delete(library.labels, rows)
        scaled = (library.y - known.mean(axis=0)) / known.std(axis=0)
        for number, peer in enumerate([SVC(kernel="linear", C=0.01), KNeighborsClassifier()]):
            wrong[number] += np.sum(
                peer.fit(np.delete(scaled, rows, 0), labels).predict(scaled[rows]) != library.labels[rows]
            )
    figures = training.assessment.figures
    ours = [each["error"]["value"] for each in (figures, figures["comparisons"]["5 nearest neighbours"])]
    assert wrong.min() > 5
    assert ours == pytest.approx(wrong / len(library))
    assert not figures["optimistic"]


def test_each_folds_choice_is_that_of_a_search_that_never_saw_it():
    library = make_library(samples=10, noise=0.25)
    recipe, folds = quick_recipe("kernel=linear,rbf", "C=0.1,1,10", "gamma=0.01,0.3"), folds_of(library)
    found = searching.search(library, recipe, folds)
    assert len(set(found.fold_choices)) > 1
    plain = recipe.model_copy(update={"validation": recipe.validation.model_copy(update={"nested": False})})
    for fold, choice in enumerate(found.fold_choices):
        rest = folds != fold
        assert searching.search(library.take(rest), plain, folds[rest] - (folds[rest] > fold)).chosen == choice


def test_the_reported_error_on_noise_is_worse_than_the_error_that_won_the_search():
    library = make_library(("wheat", "soya"), samples=15, noise=30, seed=3)
    settings = ["kernel=linear,rbf", "C=0.3,100", "gamma=1e-6,1e-5,1e-4"]
    nested, plain = (quick_train(library, *settings, f"nested={each}").assessment.figures for each in (True, False))
    assert nested["error"]["value"] > plain["error"]["value"]
    assert (nested["optimistic"], plain["optimistic"]) == (False, True)


def test_screening_chooses_c_by_f1_and_not_by_the_error():
    library = make_library(("wheat", "barley", "bone"), samples=10, points=4, noise=0.4, mapped=True, seed=1)
    found = searching.search(library, quick_recipe("C=0.01,0.03,0.1,1,10"), folds_of(library), ["bone"])
    by_error = searching.search(
        library, quick_recipe("C=0.01,0.03,0.1,1,10", "choose_by=error"), folds_of(library), ["bone"]
    )
    assert found.tried[found.chosen].f1.value == max(each.f1.value for each in found.tried.values())
    assert by_error.tried[by_error.chosen].error.value == min(each.error.value for each in found.tried.values())
    assert found.chosen != by_error.chosen


def test_when_time_is_up_the_first_candidates_stand_and_a_note_says_so():
    training = train(make_library(), load_recipe("auto", ["seconds=1e-9", "folds=3"]), report=False)
    assert "tried 1 of 90 candidates" in " ".join(training.assessment.notes)
    assert training.model.recipe["steps"][0] == {"step": "snv"}


def test_against_the_clock_a_large_library_is_thinned_and_spared_the_rbf_kernel(monkeypatch):
    monkeypatch.setattr(searching, "SEARCHED_SPECTRA", 100)
    monkeypatch.setattr(searching, "MAX_RBF_SPECTRA", 500)
    library = make_library(samples=5, points=40, mapped=True)
    found = searching.search(library, quick_recipe("kernel=rbf,linear", "C=1,10"), folds_of(library))
    assert {candidate.family.kernel for candidate in found.tried} == {"linear"}
    assert (found.tried[found.chosen].true.size, found.tried[found.chosen].count()) == (240, 600)


def test_the_printed_recipe_trains_the_same_classifier(tmp_path):
    library = make_library(noise=0.2)
    first = train(library, load_recipe("auto", ["kernel=linear", "C=1,10", "nested=false"]), report=False).model
    (tmp_path / "chosen.toml").write_text(recipe_toml(first.recipe))
    second = train(library, load_recipe(tmp_path / "chosen.toml"), report=False).model
    assert np.array_equal(first.predictor.decisions(library.y), second.predictor.decisions(library.y))


def test_another_joblib_backend_gives_the_same_figures():
    library = make_library(noise=0.3)
    alone = quick_train(library, "C=0.1,10").assessment.figures
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert quick_train(library, "C=0.1,10").assessment.figures == alone


def test_identification_averages_repeats_but_screening_and_maps_do_not():
    repeats, maps = make_library(points=3), make_library(points=3, mapped=True)
    assert np.allclose(average_replicates(repeats).y, repeats.y.reshape(18, 3, -1).mean(axis=1))
    trained = quick_train(repeats), quick_train(repeats, banned=["bone"]), quick_train(maps)
    assert [each.assessment.figures["cases"] for each in trained] == [18, 54, 54]


@pytest.mark.parametrize(("mapped", "rows"), [(False, [1]), (True, range(4))])
def test_a_wrong_label_is_pointed_at(mapped, rows):
    library = make_library(("bone", "wheat", "soya"), points=4, mapped=mapped)
    assert quick_train(library, banned=["bone"]).assessment.figures["mislabelled"] == []
    assessment = quick_train(relabelled(library, rows, "wheat"), banned=["bone"]).assessment
    (suspect,) = assessment.figures["mislabelled"]
    assert (suspect["source"], suspect["looks_like"]) == (f"row {rows[0] + 2}", "bone")
    assert "can hide banned material" in assessment.notes[0]


def test_no_label_is_doubted_where_its_whole_class_is_mistaken():
    library = relabelled(make_library(), [12], "wheat")
    given = make_library().labels
    assert [suspect.source for suspect in find_suspects(library, given, ())] == ["row 14"]
    given[:6] = "soya"
    assert find_suspects(library, given, ()) == []


def test_a_banned_class_of_one_spectrum_is_learned_and_said_to_be_unvalidated():
    library = make_library().take(np.arange(13))
    training = quick_train(library, "C=10,100", banned=["bone"], report=True)
    assert "bone: it is learned, but cannot be validated" in " ".join(training.assessment.notes)
    assert examine(training.model, library.y[-1:], np.ones(1, bool)).hits.all()
    json.dumps(training.assessment.figures, allow_nan=False)


def test_copies_of_a_spectrum_are_named():
    library = make_library()
    library.y[1], library.y[7] = library.y[0], library.y[0]
    notes = " ".join(quick_train(library).assessment.notes)
    assert "two labels: row 2 and row 9" in notes
    assert "flatters the validation: row 2 and row 3" in notes


@pytest.mark.parametrize(
    ("library", "banned", "message"),
    [
        (make_library(("wheat",)), (), r'is "wheat" \(row 2, .*two classes'),
        (make_library(), ["bone,fish"], 'labelled "fish".*bone, soya, wheat'),
        (make_library(), [" , "], "names no class"),
        (make_library(), ["bone,soya", "wheat"], "every class is banned"),
        (make_library(samples=1), (), r"just one spectrum \(row 2"),
        (replace(make_library(), y=np.ones((18, 60))), (), "are the same"),
    ],
)
def test_a_library_that_cannot_work_gets_a_message(library, banned, message):
    with pytest.raises(LibraryError, match=message):
        quick_train(library, banned=banned)


@pytest.mark.parametrize(
    ("recipe", "message"), [("feed-nirm", "cover 1000-1118 nm"), ("wine-uvvis", "cover 1000-1118")]
)
def test_a_recipe_for_another_range_is_refused(recipe, message):
    with pytest.raises(SpecwatchError, match=message):
        train(make_library(), recipe)


def test_validation_on_new_samples_counts_misses_and_strange_classes():
    training = quick_train(make_library(), banned=["bone"])
    new = relabelled(make_library(("wheat", "bone", "blood"), seed=1), [0, 1], "BONE")
    assessment = validate(training.model, new, memory=training.memory, report=False)
    assert (assessment.figures["misses"], assessment.figures["optimistic"]) == (2, False)
    assert assessment.figures["unjudged"] >= 1 / 3
    assert "no class blood" in " ".join(assessment.notes)


def test_validation_on_the_models_own_spectra_is_marked_even_under_other_ids():
    library = make_library()
    training = quick_train(library)
    renamed = replace(library, sample_ids=np.strings.add("new ", library.sample_ids))
    assert validate(training.model, renamed, memory=training.memory, report=False).figures["optimistic"]


def test_auto_finds_the_animal_fibres_and_the_cotton_that_looks_like_silk(shared_data):
    library = load_library(shared_data / "fibres/library.csv")
    # Nesting changes the reported error, and not the model.
    recipe = load_recipe("auto", ["nested=false", "compare=[]"])
    training = train(library, recipe, banned=["wool", "silk", "alpaca"], report=False)
    incoming = load_library(shared_data / "fibres/incoming.csv", grid=training.model.grid)
    hits = examine(training.model, incoming.y, np.ones(len(incoming), bool)).hits
    animal = np.isin(incoming.labels, training.model.banned)
    assert hits[animal].sum() >= 6
    assert not hits[~animal].any()
    assert "Cotton - 11.csv" in training.assessment.notes[0]
