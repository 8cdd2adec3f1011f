from dataclasses import replace

import numpy as np
import pytest

from specwatch_models.classification import retention
from specwatch_models.classification.candidates import preprocess
from specwatch_models.classification.update import UpdateError
from specwatch_models.inference.spectrum_results import examine
from specwatch_models.library.loading import load_library
from specwatch_models.store import load_memory
from specwatch_models.training.update import update
from tests.models.classification.libraries import GRID, make_library, quick_recipe, quick_train, relabelled


@pytest.fixture(scope="module")
def parent():
    return quick_train(make_library(samples=10), 'steps=[{step="pca", components=3}]', banned=["bone"])


def updated(training, batch, **options):
    return update(training.model, training.memory, batch, report=False, **options)


def test_a_new_banned_class_is_learned_without_the_library(parent, tmp_path):
    saved = parent.save(tmp_path / "first.model")
    batch = replace(make_library(("blood",), seed=1), simulated=True)
    child = update(saved, load_memory(tmp_path / "first.model"), batch, banned=["blood"], report=False)

    new = make_library(("wheat", "soya", "bone", "blood"), seed=2)
    assert np.array_equal(child.model.predictor.predict(new.y), new.labels)
    assert np.array_equal(examine(child.model, new.y, np.ones(24, bool)).hits, np.arange(24) >= 12)
    assert [(each.name, each.sha256) for each in child.model.lineage] == [("first.model", saved.sha256)]
    assert child.model.simulated
    assert {"name": "Named rightly, of the batch", "before": 0, "after": 1} in child.assessment.figures["changes"]
    grandchild = updated(child, make_library(seed=3)).model
    assert (len(grandchild.lineage), grandchild.simulated, grandchild.banned) == (2, True, ("blood", "bone"))


def test_a_new_class_is_permitted_unless_banned_and_a_note_says_so(parent):
    child = updated(parent, make_library(("blood",), seed=1))
    assert child.model.banned == ("bone",)
    assert "New class: blood (permitted; if it should be banned" in " ".join(child.assessment.notes)


def test_another_spelling_is_no_new_class(parent):
    child = updated(parent, relabelled(make_library(("bone",), seed=1), slice(None), "Bone"))
    assert child.model.classes == parent.model.classes


@pytest.mark.parametrize(
    ("material", "label", "message"), [("bone", "wheat", "of bone it would find"), ("soya", "bone", "it would clear")]
)
def test_a_batch_that_spoils_a_banned_class_is_refused(parent, material, label, message):
    batch = relabelled(make_library((material,), samples=20, seed=1), slice(None), label)
    with pytest.raises(UpdateError, match=f"{message}.*first of row 2"):
        updated(parent, batch)


def test_real_fibres_are_learned_but_not_with_their_animal_files_labelled_cotton(shared_data):
    steps = 'steps=[{step="savitzky_golay", window=15, derivative=1}, {step="snv"}, {step="scale", by="overall"}]'
    first = quick_train(load_library(shared_data / "fibres/library.csv"), steps, banned=["wool", "silk", "alpaca"])
    batch = load_library(shared_data / "fibres/incoming.csv")
    assert updated(first, batch).assessment.figures["spectra"] == 145
    animal = np.isin(batch.labels, first.model.banned) & (np.strings.find(batch.sources, "Wool - 6") < 0)
    with pytest.raises(UpdateError, match="clearly worse"):
        updated(first, relabelled(batch.take(animal), slice(None), "cotton"))


def test_a_batch_in_other_units_is_refused(parent):
    batch = make_library(seed=1)
    with pytest.raises(UpdateError, match="other units"):
        updated(parent, replace(batch, y=100 * 10**-batch.y))


def test_the_only_sample_of_a_banned_class_is_protected_too():
    first = quick_train(make_library(points=5, mapped=True).take(np.arange(65)), banned=["bone"])
    batch = make_library(("bone",), points=5, mapped=True, seed=1)
    assert "bone" not in updated(first, batch).assessment.figures["self_validated"]
    with pytest.raises(UpdateError, match="of bone it would find"):
        updated(first, relabelled(batch, slice(5, None), "wheat"))


def test_spectra_that_were_learned_are_not_learned_again(parent):
    known = make_library(samples=10)
    with pytest.raises(UpdateError, match="already learned every spectrum"):
        updated(parent, known)
    with pytest.raises(UpdateError, match=r"row 22 under another label \(bone\)"):
        updated(parent, relabelled(known, [20], "wheat"))
    known.y[0] += 0.001
    assert updated(parent, known).assessment.figures["spectra"] == 31


def test_a_thinned_memory_gives_the_figures_of_full_retraining(monkeypatch):
    monkeypatch.setattr(retention, "SAMPLED_OF_CLASS", 60)
    library = make_library(samples=12, points=50, noise=0.2, mapped=True)
    late = np.arange(len(library)) % 600 >= 500
    first = quick_train(library.take(~late), "C=1", banned=["bone"])
    child, whole = updated(first, library.take(late)), quick_train(library, "C=1", banned=["bone"])

    assert len(first.memory.y) < 500
    assert first.memory.weights.sum() == pytest.approx(1500)
    ours, theirs = child.assessment.figures, whole.assessment.figures
    assert theirs["error"]["value"] > 0.02
    assert ours["error"]["value"] == pytest.approx(theirs["error"]["value"], abs=0.01)
    assert ours["false_hits"] == pytest.approx(theirs["false_hits"], rel=0.3)
    assert child.model.domain.limits == pytest.approx(whole.model.domain.limits, abs=0.15)
    new = make_library(samples=20, points=50, noise=0.2, seed=1)
    assert np.mean(child.model.predictor.predict(new.y) == whole.model.predictor.predict(new.y)) > 0.99


def test_preprocessing_is_fitted_to_what_the_rows_stand_for():
    y, weights = np.repeat([[0.0], [1.0]], 50, axis=0) + np.zeros(60), np.repeat([1.0, 9.0], 50)
    (scale,), _ = preprocess(quick_recipe('steps=[{step="scale"}]').steps, GRID.x, y, weights)
    assert scale.offset == pytest.approx(0.9)
