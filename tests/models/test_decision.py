from dataclasses import replace

import numpy as np

from specwatch_drivers.conversion import plan_conversion
from specwatch_models.inference.decision import screen, too_many_unjudged
from specwatch_models.inference.spectrum_results import examine
from specwatch_models.simulation.feed import simulate_map
from specwatch_models.simulation.ingredients import BONE_MEAL


def findings_of(model, spectra):
    return examine(model, *plan_conversion(spectra, model.grid).apply(spectra.y))


def test_the_same_particles_count_for_less_among_minerals(feed_model):
    cereal, mineral = (
        screen(feed_model, findings_of(feed_model, simulate_map(feed, {BONE_MEAL: 5})), 0.01)
        for feed in ("cereal", "mineral")
    )
    assert cereal.detected
    assert mineral.chance > 10 * cereal.chance
    assert mineral.expected_false_hits > 5 * cereal.expected_false_hits


def test_hits_count_for_less_in_a_sample_that_is_full_of_near_misses(feed_model):
    findings = findings_of(feed_model, simulate_map("cereal", {BONE_MEAL: 8}))
    near = findings.class_margins.copy()
    near[~findings.looks_banned & (np.arange(234) % 2 == 0)] = -0.2
    assert screen(feed_model, findings, 0.01).detected
    assert not screen(feed_model, replace(findings, class_margins=near), 0.01).detected


def test_a_heavily_contaminated_sample_does_not_hide_itself(feed_model):
    for particles in (40, 100, 200):
        spectra = simulate_map("mineral", {BONE_MEAL: particles}, seed=particles)
        assert screen(feed_model, findings_of(feed_model, spectra), 0.01).detected


def test_a_few_spectra_must_all_be_judged_and_a_map_nearly_all(feed_model):
    findings = findings_of(feed_model, simulate_map("cereal"))

    def is_too_many(unlike, among):
        distances = np.where(np.arange(among) < unlike, 1.5, 0.5)
        return too_many_unjudged(feed_model, replace(findings.take(np.arange(among)), distances=distances))

    assert [is_too_many(*case) for case in ((0, 1), (1, 1), (1, 19), (2, 234), (12, 234))] == [0, 1, 1, 0, 1]
