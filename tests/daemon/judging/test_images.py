import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from specwatch import classify
from specwatch.cli import app
from specwatch.judging.file_sets import Together
from specwatch.judging.judge import judge_files
from specwatch.judging.settings import JudgingSettings
from specwatch_drivers.writers.fsm import fsm_bytes
from specwatch_models import load_library, load_recipe, train
from specwatch_models.simulation.feed import map_bytes, simulate_map
from specwatch_models.simulation.images import CAMERA, WHITE_HOLDER, Layout, simulate_image
from specwatch_models.simulation.ingredients import BONE_MEAL
from tests.images import capture, squares, with_specks, write

CLEAN = squares(16, 5, 2)


def judged(folder, model, image, **options):
    return classify(write(folder, image, **options), model).samples[0]


def test_the_limit_goes_by_particles_and_the_holder_is_no_fault(tmp_path, feed_model):
    sample = judged(tmp_path, feed_model, simulate_image(layout=CLEAN))
    assert (sample.outcome, sample.particles, sample.banned_particles) == ("not_detected", 256, 0)
    assert sample.detection_limit == pytest.approx(3 / 256, rel=0.3)
    assert (sample.images[0].median_pixels, sample.images[0].covered) == (25, pytest.approx(25 / 49, abs=0.01))


def test_many_pixels_of_few_particles_clear_nothing(tmp_path, feed_model):
    sample = judged(tmp_path, feed_model, simulate_image(layout=squares(8, 5, 0)))
    assert (sample.outcome, sample.particles) == ("repeat", 64)
    assert "further image" in sample.next_step


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
def test_banned_particles_come_with_size_place_and_share_of_area(tmp_path, feed_model, interleave, monkeypatch):
    monkeypatch.setattr("specwatch_drivers.mapping._LARGE", 1_000_000)
    image = simulate_image("cereal", {BONE_MEAL: 6}, layout=CLEAN)
    sample = judged(tmp_path, feed_model, image, interleave=interleave, dtype=">u2", scale=10_000)
    assert (sample.outcome, sample.banned_particles) == ("detected", 6)
    assert sorted(hit.position for hit in sample.hits) == [(50 * (7 * n + 2), 50 * 107) for n in range(10, 16)]
    assert {(hit.pixels, hit.diameter) for hit in sample.hits} == {(25, 282)}
    assert sample.banned_area_share == pytest.approx(6 / 256, abs=1e-4)


@pytest.mark.parametrize(
    ("row", "column", "ninths"),
    [(2, 2, 9), (2, 4, 9), (2, 5, 9), (6, 6, 9), (6, 6, 5), (6, 6, 3)],
    ids=["inside", "on the rim", "against", "alone", "half a pixel", "a third of a pixel"],
)
def test_a_banned_speck_is_never_lost(tmp_path, feed_model, row, column, ninths):
    layout = with_specks(squares(14, 5, 3), [(row + 16 * n, column + 16 * n) for n in range(6)], ninths)
    sample = judged(tmp_path, feed_model, simulate_image("cereal", {BONE_MEAL: 6}, layout=layout))
    assert sample.outcome == "detected"
    assert [hit.pixels for hit in sample.hits] in ([1] * 6, [1] * (5 if ninths < 5 else 6))


def test_a_banned_speck_is_found_in_a_dense_layer(tmp_path, feed_model):
    layout = with_specks(squares(14, 5, 0), [(7 * n + 2, 9 * n + 1) for n in range(6)])
    sample = judged(tmp_path, feed_model, simulate_image("cereal", {BONE_MEAL: 6}, layout=layout))
    assert (sample.outcome, sample.banned_particles) == ("detected", 6)


def test_a_spotlight_image_goes_the_same_way(tmp_path, feed_model):
    points = simulate_map("cereal", {BONE_MEAL: 6}, columns=100, rows=1)
    owners = squares(10, 3, 1).owners[:, 0]
    y = np.vstack([points.y, np.full(points.x.size, 95)])[owners]
    y += np.random.default_rng(0).normal(0, 0.2, y.shape)
    positions = simulate_map(columns=40, rows=40).positions
    (tmp_path / "lot.fsm").write_bytes(fsm_bytes(replace(points, y=y, positions=positions), 40, 40))
    sample = classify(tmp_path / "lot.fsm", feed_model).samples[0]
    assert (sample.outcome, sample.particles, sample.banned_particles) == ("detected", 100, 6)


def test_the_papers_grid_is_judged_by_points_even_with_empty_ones(tmp_path, feed_model):
    grid = simulate_map("cereal")
    grid.y[:80] = 99
    (tmp_path / "lot.fsm").write_bytes(map_bytes(grid))
    sample = classify(tmp_path / "lot.fsm", feed_model).samples[0]
    assert (sample.outcome, sample.spectra, sample.particles) == ("inconclusive", 234, None)


@pytest.mark.parametrize("unit", ["reflectance", "absorbance"])
@pytest.mark.parametrize("zeros", [slice(-200, None), slice(3000, 4000)], ids=["tail", "hole"])
def test_zeros_are_no_holder(tmp_path, feed_model, unit, zeros):
    image = simulate_image(layout=CLEAN)
    y = image.y if unit == "reflectance" else -np.log10(image.y)
    y[zeros] = 0
    assert judged(tmp_path, feed_model, replace(image, y=y, y_unit=unit)).outcome == "inconclusive"


@pytest.mark.parametrize("interleave", ["bil", "bip", "bsq"])
def test_a_copy_whose_end_has_not_arrived_is_not_cleared(tmp_path, feed_model, interleave):
    header = write(tmp_path, simulate_image(layout=CLEAN), interleave=interleave)
    data = header.with_suffix(".raw")
    data.write_bytes(data.read_bytes()[:-4096] + bytes(4096))
    assert "end in zeros" in classify(header, feed_model).summary


def test_further_images_add_up_but_a_holder_that_is_imaged_again_counts_once(tmp_path, feed_model):
    first = simulate_image(count=100, seed=1)
    again = replace(first, y=first.y + np.random.default_rng(0).normal(0, 0.001, first.y.shape))
    again.y[: len(again) // 10] = WHITE_HOLDER
    for second, outcome in ((again, "repeat"), (simulate_image(count=100, seed=2), "not_detected")):
        paths = [write(tmp_path, first, "lot"), write(tmp_path, second, "lot_map2")]
        verdict = judge_files(paths, feed_model, JudgingSettings(), Together.MAPS).verdicts[0]
        assert (verdict.outcome, "counted once" in "".join(verdict.warnings)) == (outcome, second is again)


def test_a_bare_holder_is_never_cleared(tmp_path, feed_model):
    image = simulate_image(layout=Layout(30, 30, np.zeros((1, 2)), np.ones((900, 1), int)))
    sample = judged(tmp_path, feed_model, image)
    assert (sample.outcome, sample.particles) == ("inconclusive", 0)
    assert "bare holder" in sample.summary


def test_one_large_foreign_piece_is_not_cleared_as_one_particle(tmp_path, feed_model):
    layout = squares(20, 3, 2)
    owners = layout.owners.reshape(100, 100).copy()
    owners[:30, :30] = 399
    image = simulate_image("cereal", {"Melamine": 1}, layout=replace(layout, owners=owners.reshape(-1, 1)))
    assert judged(tmp_path, feed_model, image).outcome == "inconclusive"


def test_dead_elements_of_the_camera_lose_no_particle(tmp_path, feed_model):
    image = simulate_image("cereal", {BONE_MEAL: 6}, layout=CLEAN)
    image.y.reshape(112, 112, -1)[:, ::3, 100] = np.nan
    sample = judged(tmp_path, feed_model, image)
    assert (sample.particles, sample.banned_particles) == (256, 6)


def test_a_holder_with_bands_of_its_own_is_learned_as_a_class(tmp_path):
    tape = (WHITE_HOLDER * (1 - 0.5 * np.exp(-np.square((CAMERA.x - 1700) / 60)))).astype(np.float32)
    bare = Layout(12, 12, np.zeros((1, 2)), np.ones((144, 1), int))
    for seed in range(3):
        write(tmp_path / "library" / "Tape", simulate_image(layout=bare, holder=tape, seed=seed), f"tape {seed}")
        for number, name in enumerate(["Wheat", "Soybean meal", BONE_MEAL]):
            image = simulate_image({name: 1}, count=50, holder=tape, seed=10 * seed + number)
            write(tmp_path / "library" / name, image, f"{name} {seed}")
    library = load_library(tmp_path / "library", background="tape")
    assert np.count_nonzero(library.labels == "Wheat") == pytest.approx(150, abs=7)
    recipe = load_recipe("feed-nirm", ["C=45", "compare=[]"])
    model = train(library, recipe, banned=[BONE_MEAL], background="tape", report=False).model

    for planted, outcome in ((0, "not_detected"), (6, "detected")):
        image = simulate_image({"Wheat": 1}, {BONE_MEAL: planted}, count=300, holder=tape, seed=99)
        sample = judged(tmp_path, model, image)
        assert (sample.outcome, sample.banned_particles) == (outcome, planted)
        assert sample.particles == pytest.approx(300, rel=0.05)
        assert "Tape" not in sample.composition
    for side in (1, 18, 40):
        empty = Layout(side, 234, np.zeros((1, 2)), np.ones((side * 234, 1), int))
        assert judged(tmp_path, model, simulate_image(layout=empty, holder=tape, seed=5)).outcome == "inconclusive"


def test_classify_takes_a_capture_as_one_export_and_inspect_draws_it(tmp_path, feed_model_path):
    files = capture(simulate_image("cereal", {BONE_MEAL: 6}, layout=squares(10, 4, 2)))
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    named = [str(tmp_path / name) for name in files]
    result = CliRunner().invoke(app, ["classify", *named, "--model", str(feed_model_path), "--json", "--write"])
    [verdict] = map(json.loads, result.stdout.splitlines())
    parts = (f"lot/capture/{prefix}lot.{end}" for prefix in ("", "DARKREF_", "WHITEREF_") for end in ("hdr", "raw"))
    together = hashlib.sha256(b"".join(map(files.get, parts))).hexdigest()
    assert verdict["file"] == {"name": "lot.hdr", "sha256": together}
    assert (result.exit_code, verdict["samples"][0]["banned_particles"]) == (3, 6)
    page = (tmp_path / "lot/capture/lot.hdr.verdict.html").read_text("utf-8")
    assert page.count(', enlarged">') == 6
    assert page.count('non-scaling-stroke" d=') == 7

    header, plot = str(tmp_path / "lot/capture/lot.hdr"), tmp_path / "plot.svg"
    result = CliRunner().invoke(app, ["inspect", header, "--json", "--plot", str(plot)])
    assert json.loads(result.stdout)["runs"][0]["particles"] == 100
    assert "100 particles" in plot.read_text("utf-8")
