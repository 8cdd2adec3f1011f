"""The rule on a small made-up library, and on the real sets where they are present."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import screening_sets
from benchmarks.decisions import PLACES, outcomes_of_single, verdict_on
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.table import csv_bytes
from specwatch_models import load_recipe, train, update
from specwatch_models.simulation.feed import map_bytes, simulate_library, simulate_map
from specwatch_models.simulation.ingredients import BANNED, BONE_MEAL, FISH_MEAL, POULTRY_MEAL
from tests.daemon.judging.exports import X, in_columns, verdicts
from tests.models.classification.libraries import GRID, make_library, quick_train


@pytest.fixture(scope="module")
def model():
    """25 spectra of one sample a class."""
    return quick_train(make_library(samples=1, points=25, noise=0.004), banned=["bone"]).model


def of(material, count, seed=1):
    return make_library((material,), samples=count, seed=seed, noise=0.004).y


def points(count=234, banned=0, seed=1):
    return np.vstack([of("bone", 99, seed)[:banned], of("wheat", count - banned, seed)])


def as_file(y, positions=PLACES, **about):
    positions = None if positions is None else positions[: len(y)]
    return csv_bytes([Spectra(GRID.x, y, "nm", "absorbance", positions=positions, **about)])


def sample_of(model, *files, **settings):
    named = {f"S_map{n}.csv": each if isinstance(each, bytes) else as_file(each) for n, each in enumerate(files, 1)}
    (sample,) = verdicts(model, named, "maps", **settings)[0].samples
    return sample


def test_a_small_library_detects_three_particles_and_never_clears_one(model):
    assert [sample_of(model, points(banned=n)).outcome for n in (0, 1, 3)] == ["not_detected", "repeat", "detected"]


def test_a_clearance_says_what_was_ruled_out_and_counts_what_was_not_judged(model):
    y = points()
    y[:2] = np.nan
    sample = sample_of(model, y)
    assert "a share of 2% is ruled out at 95% by 234 spectra, with 0 hits and 2 unjudged" in sample.summary
    assert sample_of(model, points()).detection_limit < sample.detection_limit <= 0.02


def test_unjudged_points_count_against_clearing(model):
    y = points()
    y[:9] = np.nan
    assert sample_of(model, y).outcome == "repeat"


@given(st.integers(4, 140), st.sampled_from([0.01, 0.02]))
def test_too_few_points_ask_for_as_many_more_as_will_do(model, count, level):
    sample = sample_of(model, points(count), screening_level=level)
    assert sample.outcome == "repeat"
    assert sample.detection_limit == pytest.approx(1 - 0.05 ** (1 / count), rel=0.1)
    assert f"at least {sample.points_needed} new points" in sample.next_step
    assert 3 / level <= count + sample.points_needed <= 3.4 / level + 10
    more = as_file(points(sample.points_needed, seed=2), np.arange(800.0).reshape(-1, 2))
    assert sample_of(model, points(count), more, screening_level=level).outcome == "not_detected"


def test_further_maps_outweigh_a_hit_but_never_withdraw_a_detection(model):
    clean = [points(seed=seed) for seed in range(2, 8)]
    settled = sample_of(model, points(banned=1), *clean[:2])
    assert (settled.outcome, "with 1 hit" in settled.summary) == ("not_detected", True)
    assert sample_of(model, points(banned=1), points(5, seed=9)).outcome == "repeat"
    for count in (1, 6):
        assert sample_of(model, *clean[:count], points(banned=3)).outcome == "detected"


def test_a_sample_that_four_maps_leave_open_goes_to_the_official_method(model):
    maps = [points(10, seed=seed) for seed in range(5)]
    samples = [sample_of(model, *maps[:count]) for count in (3, 4, 5)]
    assert [sample.outcome for sample in samples] == ["repeat", "inconclusive", "inconclusive"]
    assert "official method" in samples[1].next_step


@pytest.mark.parametrize("form", ["copy", "map again", "hits at their places", "hits without places", "one file a hit"])
def test_points_that_are_measured_again_count_once(feed_model, form):
    first = simulate_map("cereal", {"Blood meal": 1}, seed=5)
    alone = verdicts(feed_model, {"S.fsm": map_bytes(first)})[0].samples[0]
    rows = [hit.spectrum - 1 for hit in alone.hits]
    again = replace(first, y=first.y + np.random.default_rng(0).normal(0, 0.25, first.y.shape))
    hits = replace(again, y=again.y[rows], positions=again.positions[rows])
    later = {
        "copy": [map_bytes(first)],
        "map again": [csv_bytes([again])],
        "hits at their places": [csv_bytes([hits])],
        "hits without places": [csv_bytes([replace(hits, positions=None)])],
        "one file a hit": [in_columns(y[None]) for y in hits.y],
    }[form]
    files = {"S.fsm": map_bytes(first)} | {f"S_map{n}.dat": data for n, data in enumerate(later, 2)}
    verdict = verdicts(feed_model, files, "maps")[0]
    assert (alone.outcome, verdict.outcome, verdict.samples[0].banned_spectra) == ("repeat", "repeat", 1)
    assert "counted once" in verdict.warnings[0]


def test_new_particles_at_the_same_stage_positions_are_no_repeat(model):
    sample = sample_of(model, points(banned=2), points(banned=2, seed=2))
    assert (sample.outcome, sample.banned_spectra) == ("detected", 4)


@pytest.mark.parametrize("word", ["Point", "Particle", "Partikel", "Spot", "Speck"])
def test_numbered_points_are_one_sample_whatever_they_are_called(model, word):
    names = tuple(f"{word} {number}" for number in range(1, 61))
    sample = sample_of(model, as_file(points(60, banned=1), None, names=names))
    assert (sample.outcome, sample.spectra) == ("repeat", 60)


@pytest.mark.parametrize("count", [99, 100, 200])
def test_numbered_lots_are_samples_however_many_and_an_empty_one_is_not_cleared(feed_model, count):
    y = simulate_map("cereal", columns=count, rows=1).y
    rows = [["cm-1", *(f"Lot {number}" for number in range(1, count + 1))]]
    rows += [
        [f"{x:g}", "", "", "", *(f"{value:.3f}" for value in column[3:])] for x, column in zip(X, y.T, strict=True)
    ]
    verdict = verdicts(feed_model, {"lots.csv": "".join(",".join(row) + "\n" for row in rows).encode()})[0]
    assert len(verdict.samples) == count
    assert [sample.outcome for sample in verdict.samples[:3]] == ["inconclusive"] * 3


@pytest.mark.parametrize("share", [0.25, 0.5, 0.75])
def test_a_blend_is_detected_with_its_share(model, share):
    sample = sample_of(model, as_file((1 - share) * of("wheat", 1) + share * of("bone", 1), None))
    assert (sample.outcome, sample.blend.material) == ("detected", "bone")
    assert sample.blend.share == pytest.approx(share, abs=0.06)


def test_a_blend_of_permitted_classes_is_cleared_with_its_detection_limit(model):
    sample = sample_of(model, as_file((of("wheat", 1) + of("soya", 1)) / 2, None))
    assert (sample.outcome, sample.could_have_missed) == ("not_detected", None)
    assert 0.05 < sample.detection_limit < 0.25
    blends = (1 - sample.detection_limit) * of("wheat", 40) + sample.detection_limit * of("bone", 40)
    assert outcomes_of_single(model, Spectra(GRID.x, blends, "nm", "absorbance"), blends).count("not_detected") <= 4


@pytest.mark.parametrize(("count", "share"), [(8, 0.4), (234, 0.2)])
def test_points_of_a_map_may_be_blends(model, count, share):
    y = points()
    y[:count] += share * (of("bone", count) - y[:count])
    assert sample_of(model, y).outcome == "detected"


def test_a_clean_portion_does_not_dilute_a_detected_one(model):
    portions = [0.7 * of("wheat", 1) + 0.3 * of("bone", 1), of("wheat", 1, 2), of("wheat", 1, 3)]
    assert sample_of(model, *(as_file(y, None) for y in portions)).outcome == "detected"


def test_a_few_bad_points_do_not_cost_a_spectrum(feed_model):
    spectra = simulate_map("cereal", seed=3)
    spectra.y[:9] = simulate_map({"Blood meal": 1}, columns=9, rows=1).y
    spectra.y[np.arange(9), 200 + 20 * np.arange(9)] = 0
    verdict = verdicts(feed_model, {"S.fsm": map_bytes(spectra)})[0]
    assert (verdict.outcome, verdict.samples[0].banned_spectra) == ("detected", 9)
    assert any("were interpolated" in assumption for assumption in verdict.assumptions)


@pytest.fixture(scope="module")
def with_poultry():
    library = simulate_library(most_samples=4, points=40, further=(POULTRY_MEAL, FISH_MEAL))
    kept = np.isin(library.labels, ["Wheat", "Maize", "Soybean meal", BONE_MEAL, "Blood meal", POULTRY_MEAL, FISH_MEAL])
    recipe = load_recipe("feed-nirm", ["C=45", "compare=[]"])
    return train(library.take(kept), recipe, banned=[BONE_MEAL, "Blood meal"], report=False)


@pytest.mark.parametrize("material", [POULTRY_MEAL, BONE_MEAL])
def test_twins_are_named_in_training_and_never_cleared(with_poultry, material):
    assert with_poultry.model.twins() == [(BONE_MEAL, POULTRY_MEAL)]
    assert "cannot be told apart" in with_poultry.assessment.notes[0]
    maps = [simulate_map({"Wheat": 1}, {material: 12}, seed=seed) for seed in range(4)]
    for count in (1, 4):
        (sample,) = verdict_on(with_poultry.model, *maps[:count]).samples
        assert sample.outcome in ("inconclusive", "detected")
        assert sample.lookalikes == [BONE_MEAL, POULTRY_MEAL]
        assert "one of these two" in sample.finding
        assert "official method" in sample.next_step


def test_twins_hide_no_other_class_and_spoil_no_clean_feed(with_poultry):
    maps = [simulate_map({"Wheat": 1}, {"Blood meal": count}) for count in (0, 5)]
    assert [verdict_on(with_poultry.model, each).outcome for each in maps] == ["not_detected", "detected"]


def test_an_update_learns_rightly_labelled_minerals_and_still_finds_bone():
    kinds = ["Wheat", "Soybean meal", "Mineral correctors", *BANNED]
    library = simulate_library(most_samples=6, points=120)
    late = (library.labels == "Mineral correctors") & np.isin([name[-1] for name in library.sample_ids], list("456"))
    recipe = load_recipe("feed-nirm", ["C=45", "compare=[]"])
    first = train(library.take(np.isin(library.labels, kinds) & ~late), recipe, banned=BANNED, report=False)
    model = update(first.model, first.memory, library.take(late), report=False).model
    maps = [simulate_map({"Wheat": 1}, {BONE_MEAL: 5}, seed=seed) for seed in range(10)]
    assert {verdict_on(model, each).outcome for each in maps} == {"detected"}


def real_model(split):
    recipe = load_recipe("auto", ["compare=[]", "kernel=linear", "C=100", 'pretreatments=[[{step="snv"}]]'])
    return train(split.library(), recipe, banned=split.banned, report=False).model


@pytest.mark.parametrize(("name", "option"), [("wool", 25), ("turtle", 3), ("sugar", "s7")])
def test_real_small_libraries_find_three_particles_and_half_blends(shared_data, name, option):
    split = getattr(screening_sets, name)(option)
    model, random = real_model(split), np.random.default_rng(0)
    clean, banned = (random.permutation(split.pool(banned=side)) for side in (False, True))
    outcomes = [
        verdict_on(
            model, replace(split.spectra, y=np.vstack([banned[:count], clean[:180]]), positions=PLACES[: 180 + count])
        ).outcome
        for count in (0, 3)
    ]
    assert outcomes[0] in ("not_detected", "repeat")
    assert outcomes[1] == "detected"
    assert outcomes_of_single(model, split.spectra, clean).count("not_detected") >= 0.88 * len(clean)
    assert outcomes_of_single(model, split.spectra, (clean[:100] + banned[:100]) / 2).count("not_detected") <= 2


def test_real_milk_blends_are_detected(shared_data):
    split = screening_sets.milk("11")
    assert set(outcomes_of_single(real_model(split), split.spectra, split.spectra.y[split.labels == "4"])) == {
        "detected"
    }


def test_a_soft_svm_does_not_veto_clear_hits_that_have_drifted(shared_data):
    split = screening_sets.wool(25)
    recipe = load_recipe("auto", ["compare=[]", "C=1", "kernel=linear"])
    model = train(split.library(), recipe, banned=split.banned, report=False).model
    y = np.vstack([split.pool(banned=True)[-3:], split.pool(banned=False)[:180]])
    (sample,) = verdict_on(model, replace(split.spectra, y=y, positions=PLACES[:183])).samples
    assert max(hit.margin for hit in sample.hits) < 0
    assert sample.outcome == "detected"
