import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch import SpecwatchError, Verdict
from specwatch.verdicts.outcomes import CLEARING
from specwatch_drivers.conversion import convert_x, convert_y
from specwatch_models.simulation.constituents import FOREIGN_BANDS
from specwatch_models.simulation.feed import map_bytes, simulate_map
from specwatch_models.simulation.ingredients import BONE_MEAL
from tests.daemon.judging.exports import X, in_columns, in_rows, scans, verdict_on, verdicts

CLEAN = simulate_map("cereal", seed=1)
SCHEMA = Path(__file__).parents[3] / "docs" / "verdict.schema.json"


def on_map(model, spectra, **settings):
    return verdict_on(model, map_bytes(spectra), "lot 7.fsm", **settings)


def with_points(y, rows):
    changed = CLEAN.y.copy()
    changed[rows] = y
    return replace(CLEAN, y=changed)


def test_a_clean_map_is_cleared_with_the_share_that_it_could_have_missed(feed_model):
    verdict = on_map(feed_model, CLEAN)
    (sample,) = verdict.samples
    assert (verdict.outcome, sample.sample_id, sample.spectra, sample.banned_spectra) == (
        "not_detected",
        "lot 7",
        234,
        0,
    )
    assert sample.could_have_missed == pytest.approx(3 / 234, rel=0.1)
    assert sample.label in ("Wheat", "Barley", "Maize", "Rye")
    assert "simulated" in verdict.summary
    assert verdict.model.simulated


def test_planted_particles_are_detected_at_their_places_and_the_verdict_fits_its_schema(feed_model):
    rows = [0, 14, 40, 100, 150, 233]
    verdict = on_map(feed_model, with_points(simulate_map({"Blood meal": 1}, columns=6, rows=1).y, rows))
    (sample,) = verdict.samples
    assert verdict.outcome == "detected"
    assert {(hit.spectrum, hit.position) for hit in sample.hits} == {(n + 1, (n % 13 * 50, n // 13 * 50)) for n in rows}
    assert sample.banned_share.low < 6 / 234 < sample.banned_share.high
    assert sample.rule.chance < 0.01
    jsonschema.validate(json.loads(verdict.model_dump_json()), json.loads(SCHEMA.read_bytes()))


def test_the_published_schema_is_that_of_the_code():
    published = json.loads(SCHEMA.read_bytes())
    assert published.pop("$schema") == "https://json-schema.org/draft/2020-12/schema"
    assert published == Verdict.model_json_schema(mode="serialization")


def test_one_particle_asks_for_a_repeat_which_further_maps_settle(feed_model):
    maps = {f"S17_map{n}.fsm": map_bytes(simulate_map("cereal", {"Blood meal": n}, seed=n)) for n in range(1, 7)}
    assert verdict_on(feed_model, maps["S17_map1.fsm"], "S17_map1.fsm").outcome == "repeat"
    together = verdicts(feed_model, maps, "maps")
    assert [verdict.file.name for verdict in together] == list(maps)
    assert {verdict.outcome for verdict in together} == {"detected"}
    (sample,) = together[0].samples
    assert (sample.sample_id, sample.spectra, sample.banned_spectra) == ("S17", 6 * 234, 21)
    assert {hit.file for hit in sample.hits} == set(maps)


def test_the_false_alarm_rate_moves_the_line(feed_model):
    spectra = simulate_map("cereal", {"Blood meal": 3}, seed=3)
    outcomes = [on_map(feed_model, spectra, false_alarm_rate=rate).outcome for rate in (0.0001, 0.2)]
    assert outcomes == ["repeat", "detected"]


def test_the_false_hits_of_clean_minerals_seldom_alarm(feed_model):
    samples = [on_map(feed_model, simulate_map("mineral", seed=seed)).samples[0] for seed in range(20)]
    assert np.median([sample.banned_spectra for sample in samples]) >= 3
    assert sum(sample.outcome == "detected" for sample in samples) <= 1


@pytest.mark.parametrize("material", FOREIGN_BANDS)
def test_a_tenth_of_foreign_material_is_inconclusive(feed_model, material):
    verdict = on_map(feed_model, simulate_map("cereal", {material: 23}, seed=2))
    assert verdict.outcome == "inconclusive"
    assert "unlike the library" in verdict.summary


def test_foreign_material_does_not_hide_a_detection(feed_model):
    verdict = on_map(feed_model, simulate_map("cereal", {"Polyester": 40, BONE_MEAL: 12}))
    assert verdict.outcome == "detected"
    assert "unlike the library" in verdict.warnings[0]


@pytest.mark.parametrize(
    ("fault", "y"),
    [
        ("empty holder", np.full(X.size, 99.0)),
        ("flat", np.full(X.size, 30.0)),
        ("saturated", np.maximum(CLEAN.y[:30], np.quantile(CLEAN.y[:30], 0.4, axis=1, keepdims=True))),
        ("noisy", CLEAN.y[:30] * np.random.default_rng(0).lognormal(0, 0.15, (30, X.size))),
        ("missing or impossible values", np.zeros(X.size)),
        ("missing or impossible values", np.full(X.size, np.nan)),
    ],
)
def test_poor_signal_is_counted_by_cause_and_never_cleared(feed_model, fault, y):
    (sample,) = on_map(feed_model, with_points(y, slice(30))).samples
    assert (sample.outcome, sample.valid_spectra, sample.invalid_spectra) == ("inconclusive", 204, {fault: 30})


def test_two_gaps_between_particles_do_not_spoil_a_map(feed_model):
    assert on_map(feed_model, with_points(99.0, [5, 6])).outcome == "not_detected"


def test_a_class_may_be_permitted_on_one_line_while_the_others_stay_banned(feed_model):
    bone, blood = (simulate_map("cereal", {name: 12}, seed=4) for name in (BONE_MEAL, "Hemoglobin"))
    assert on_map(feed_model, bone).outcome == "detected"
    permitted = on_map(feed_model, bone, permitted=[" meat and bone MEAL"])
    assert permitted.outcome == "not_detected"
    assert permitted.samples[0].composition[BONE_MEAL] >= 10
    assert on_map(feed_model, blood, permitted=[BONE_MEAL]).outcome == "detected"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"permitted": ["fish"]}, 'no class "fish"'),
        ({"permitted": [BONE_MEAL, "Blood meal", "Hemoglobin", "Animal plasma"]}, "nothing could be detected"),
        ({"upper_limit": 3}, "needs a quantitative model"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(feed_model, settings, message):
    with pytest.raises(SpecwatchError, match=message):
        on_map(feed_model, CLEAN, **settings)


@pytest.mark.parametrize(
    ("header", "x_unit", "y_unit"),
    [
        ("cm-1,%R", "cm-1", "percent_reflectance"),
        ("nm,log(1/R)", "nm", "log_inverse_reflectance"),
        ("Wavelength (um),Reflectance", "um", "reflectance"),
        ("nm,Kubelka-Munk", "nm", "kubelka_munk"),
    ],
)
def test_a_single_banned_spectrum_is_detected_alike_in_any_units(feed_model, header, x_unit, y_unit):
    y = scans(BONE_MEAL)
    plain = verdict_on(feed_model, in_columns(y)).samples[0]
    other = in_columns(convert_y(y, "percent_reflectance", y_unit), header, convert_x(X, "cm-1", x_unit))
    (sample,) = verdict_on(feed_model, other).samples
    assert (sample.outcome, sample.label) == ("detected", BONE_MEAL)
    assert sample.hits[0].margin == pytest.approx(plain.hits[0].margin, abs=0.01)


def test_missing_units_are_those_of_the_library_and_the_verdict_says_so(feed_model):
    verdict = verdict_on(feed_model, in_columns(scans("Wheat"), header=None))
    assert verdict.outcome == "not_detected"
    assert sum("from the model's library" in assumption for assumption in verdict.assumptions) == 2


@pytest.mark.parametrize("material", ["Wheat", "Mineral correctors", BONE_MEAL])
@pytest.mark.parametrize("true_unit", ["reflectance", "absorbance", "kubelka_munk"])
def test_a_wrong_guess_of_units_is_inconclusive(feed_model, material, true_unit):
    data = in_columns(convert_y(scans(material), "percent_reflectance", true_unit), header=None)
    assert verdict_on(feed_model, data).outcome == "inconclusive"
    assert verdict_on(feed_model, data, y_unit=true_unit).outcome in ("detected", "not_detected")


def test_a_range_that_is_not_covered_is_inconclusive(feed_model):
    verdict = verdict_on(feed_model, in_columns(scans("Wheat")[:, :400], x=X[:400]))
    assert verdict.outcome == "inconclusive"
    assert "1288-2448 nm is needed" in verdict.summary


def test_counts_are_judged_only_with_a_dark_and_a_reference(feed_model, tmp_path):
    lamp = 200 + X / 30
    for name, y in {"dark": 50 + 0 * X, "reference": 50 + 100 * lamp}.items():
        (tmp_path / name).write_bytes(in_columns(y[None], "cm-1,Counts"))
    data = in_columns(50 + scans(BONE_MEAL) * lamp, "cm-1,Counts")
    assert "dark and a reference" in verdict_on(feed_model, data).summary
    assert verdict_on(feed_model, data, dark=tmp_path / "dark", reference=tmp_path / "reference").outcome == "detected"
    assert verdict_on(feed_model, data, dark=tmp_path / "gone", reference=tmp_path / "dark").outcome == "inconclusive"


def test_a_table_holds_one_sample_for_each_id_and_gets_the_gravest_outcome(feed_model):
    y = np.vstack([scans("Wheat", 2), scans(BONE_MEAL), scans("Maize")])
    verdict = verdict_on(feed_model, in_rows(y, ["A", "A", "B", "C"]))
    found = [(sample.sample_id, sample.spectra, sample.outcome) for sample in verdict.samples]
    assert found == [("A", 2, "not_detected"), ("B", 1, "detected"), ("C", 1, "not_detected")]
    assert (verdict.outcome, "1 of 3 samples" in verdict.summary) == ("detected", True)


@pytest.mark.parametrize(
    ("names", "samples", "averaged"),
    [
        (["Scan 1", "Scan 2"], ["lot 7"], True),
        (["K4 rep1", "K4 rep2"], ["K4"], True),
        (["Point 1", "Point 2"], ["lot 7"], False),
        (["Sample 1", "Sample 2"], ["Sample 1", "Sample 2"], False),
    ],
)
def test_a_screening_averages_only_columns_that_are_known_repeats(feed_model, names, samples, averaged):
    verdict = verdict_on(feed_model, in_columns(scans("Wheat", 2), ",".join(["cm-1", *names])))
    assert [sample.sample_id for sample in verdict.samples] == samples
    assert ("mean of 2 repeats" in verdict.conversions) == averaged


def test_a_repeat_that_alone_looks_banned_is_never_averaged_away(feed_model):
    y = np.vstack([scans("Wheat", 9), scans(BONE_MEAL)])
    files = {f"K4.Sample.Cycle{n}.csv": in_columns(row[None]) for n, row in enumerate(y, 1)}
    together = verdicts(feed_model, files)
    assert {verdict.outcome for verdict in together} == {"repeat"}
    assert together[0].samples[0].sample_id == "K4"
    assert together[0].warnings == [
        f"Repeat 1 of K4.Sample.Cycle10.csv disagrees with its siblings: alone it gives {BONE_MEAL}."
    ]


def test_an_incomplete_set_says_so(feed_model):
    (verdict,) = verdicts(feed_model, {"K4_rep1.csv": in_columns(scans("Wheat"))}, missing=2)
    assert "1 of 3 repeats" in verdict.summary


def test_a_damaged_file_keeps_its_set_from_being_cleared_but_not_from_being_detected(feed_model):
    damaged = {"b.fsm": map_bytes(CLEAN)[:9000]}
    clean = verdicts(feed_model, {"a.fsm": map_bytes(CLEAN), **damaged}, "maps")[0]
    assert [sample.outcome for sample in clean.samples] == ["inconclusive", "unreadable"]
    banned = verdicts(feed_model, {"a.fsm": map_bytes(simulate_map("cereal", {BONE_MEAL: 20})), **damaged}, "maps")[0]
    assert banned.outcome == "detected"


@given(st.floats(0, 1, exclude_max=True))
def test_a_cut_map_is_unreadable(feed_model, share):
    data = map_bytes(CLEAN)
    assert verdict_on(feed_model, data[: int(share * len(data))], "cut.fsm").outcome == "unreadable"


@given(st.integers(0, 10**6), st.integers(-300, 300), st.sampled_from(["cm-1,%R", "cm-1,A", "cm-1,Kubelka-Munk"]))
def test_nonsense_of_any_size_is_neither_cleared_nor_detected(feed_model, seed, exponent, header):
    y = np.random.default_rng(seed).normal(size=(1, X.size)).cumsum(axis=1) * 10.0**exponent
    assert verdict_on(feed_model, in_columns(y, header)).outcome not in (*CLEARING, "detected")
