"""The page beside an export."""

import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import DictLoader, Environment

from specwatch.judging.export import Export
from specwatch.judging.judge import judge
from specwatch.judging.settings import JudgingSettings
from specwatch.verdicts.evidence import MapPicture
from specwatch.verdicts.pages.maps import draw_map
from specwatch.verdicts.pages.plots import Scale
from specwatch.verdicts.pages.templating import _CompiledTemplates
from specwatch.verdicts.pages.verdict_page import render_verdict
from specwatch.verdicts.pages.wording import finding_and_step, number, percent
from specwatch.verdicts.summary import fields_of_old_summary
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.fsm import fsm_bytes
from specwatch_models.store import load_model
from tests.daemon.pages.lab import HOSTILE, contaminated_map, export, judged, spectra_of, tray, wheat_map, words
from tests.models.classification.libraries import GRID
from tests.models.regression.mixtures import mixtures


def page_of(model, files, change=None, **options):
    judgement = judged(model, files, **options)
    return render_verdict(judgement.verdicts[0].model_copy(update=change), judgement.evidence)


def marks(page):
    """Each numbered mark's place in percent, from the left and the top."""
    found = re.findall(r'class="rank" x="([\d.]+)%" y="([\d.]+)%" dy="4">(\d+)<', page)
    return {int(rank): (float(x), float(y)) for x, y, rank in found}


@pytest.mark.parametrize(
    ("kind", "data", "settings", "opening"),
    [
        ("screening", contaminated_map, {}, "Banned material suspected Next step: Hold the batch"),
        ("screening", lambda: export(spectra_of("bone")), {}, "Banned material suspected Next step: Hold the batch"),
        ("screening", lambda: contaminated_map([7]), {"false_alarm_rate": 1e-4}, "Measure again Next step: Measure"),
        ("screening", wheat_map, {}, "No banned material seen Next step: Nothing to do."),
        ("screening", lambda: wheat_map(dict.fromkeys(range(40), 0)), {}, "Cannot be judged Next step: Check"),
        ("screening", lambda: export(np.zeros((1, 60))), {}, "Cannot be judged Next step: Check"),
        ("screening", lambda: b"PEPE" + bytes(9), {}, "The file cannot be read Next step: Export it again."),
        ("identification", lambda: export(spectra_of("soya", 3)), {}, "Identified as soya Next step: Nothing"),
        ("identification", lambda: export(spectra_of("soya")), {"expected_identity": "wheat"}, "Out of specification"),
        ("quantitative", lambda: export(mixtures(1, seed=4).y), {"upper_limit": 11}, "Out of specification Next"),
        ("quantitative", lambda: export(mixtures(1, seed=4).y), {}, "Measured: fat"),
    ],
)
def test_outcome_and_next_step_come_first_on_a_page_that_needs_nothing_else(models, kind, data, settings, opening):
    page = page_of(models(kind), {"lot.csv": data()}, **settings)
    assert words(page[page.index("<h1>") :]).startswith(opening)
    assert "does not replace the official method" in page
    assert load_model(models(kind)).sha256 in page
    assert not re.search(r"<script|<link|<img|href=|src=|url\(|@import| style=", page)
    assert not re.search(r"\b(None|nan|Simulated)\b", words(page))


def test_a_hit_is_marked_where_it_lies_and_listed_with_its_position(models):
    page = page_of(models("screening"), {"lot.csv": contaminated_map([12 * 8 + 2])}, false_alarm_rate=1e-4)
    assert marks(page) == {1: (pytest.approx(100 * 2.5 / 12, abs=0.1), 57.5)}
    assert "Positions of the hits No. x (µm) y (µm) Spectrum Looks like Margin 1 100 400 99 bone" in words(page)
    assert "Looking banned: spectrum 99 Library mean: bone Library mean: wheat" in words(page)
    assert "bone (banned) 1 0.42" in words(page)


def test_several_maps_are_each_drawn_with_their_own_hits(models):
    files = {"lot map 1.csv": contaminated_map([0]), "lot map 2.csv": contaminated_map([119], seed=2)}
    first, second = page_of(models("screening"), files, together="maps").split("<figure>")[1:]
    assert [list(marks(part).values()) for part in (first, second)] == [[(4.2, 97.5)], [(95.8, 52.5)]]
    assert "120 of lot map 2.csv" in second


def test_of_too_many_maps_the_one_with_a_hit_is_drawn(models):
    files = {f"lot {seed}.csv": wheat_map(columns=3, rows=3, seed=seed) for seed in range(18)}
    files["lot 18.csv"] = wheat_map({4: spectra_of("bone")[0]}, columns=3, rows=3)
    page = page_of(models("screening"), files, together="maps")
    assert marks(page) == {1: (50, 50)}
    assert "Counted but not drawn: 3 more maps" in page


def test_a_table_lists_its_gravest_sample_first_and_shows_only_that_in_full(models):
    samples = {**{f"S{number}": "wheat" for number in range(8)}, HOSTILE: "bone"}
    page = page_of(models("screening"), {f"{HOSTILE}.csv": tray(samples)}, {"operator": HOSTILE, "warnings": [HOSTILE]})
    assert f"Finding and next step {HOSTILE} detected" in words(page)
    assert page.count("<h2>Spectra</h2>") == 1
    assert "<img" not in page


def test_simulated_is_said_in_the_title_and_above_the_outcome(models):
    page = page_of(models("screening"), {"lot.csv": wheat_map()}, {"simulated": True})
    assert "(simulated)</title>" in page
    assert page.index("<b>Simulated.</b>") < page.index("<h1>")


def test_a_control_that_should_be_detected_is_no_alarm(models):
    page = page_of(models("screening"), {"QC.csv": contaminated_map()}, {"control": "passed"})
    assert '<header class="outcome clear">\n<h1>Control sample passed</h1>' in page


def test_a_sample_cleared_after_a_failed_control_gets_no_green_tick(models):
    page = page_of(models("screening"), {"lot.csv": wheat_map()}, {"warnings": ["The control sample failed."]})
    assert '<header class="outcome unsettled">\n<h1>No banned material seen, but see the warnings</h1>' in page


def test_a_value_is_drawn_beyond_the_limit_that_it_breaks(models):
    page = page_of(models("quantitative"), {"lot.csv": export(mixtures(1, seed=4).y)}, upper_limit=11)
    limit, value = (float(re.search(rf'class="{name}" c?x1?="([\d.]+)', page)[1]) for name in ("limit", "value"))
    assert 0 < limit < value < 100
    assert "The upper limit is 11." in page


def test_a_map_of_100_000_points_stays_light_and_keeps_its_one_hit(models):
    pool = np.vstack([spectra_of("wheat", 50), spectra_of("soya", 50)]).astype(np.float32)
    y = pool[np.random.default_rng(0).integers(0, 100, 100_000)]
    y[400 * 125 + 100] = spectra_of("bone")[0]
    data = fsm_bytes(Spectra(GRID.x, y, "nm", "absorbance"), 400, 250)
    judgement = judge([Export.of("large.fsm", data)], load_model(models("screening")), JudgingSettings())
    page = render_verdict(judgement.verdicts[0], judgement.evidence)
    assert len(page) < 100_000
    assert marks(page) == {1: pytest.approx((25, 50), abs=1.3)}


@given(st.integers(1, 9), st.integers(1, 9), st.data())
def test_the_paths_paint_each_cell_once_in_its_style(columns, rows, data):
    cells = data.draw(st.lists(st.integers(-1, 2), min_size=columns * rows, max_size=columns * rows))
    picture = MapPicture(file="", columns=columns, rows=rows, cells=cells, x_range=(0, 1), y_range=(0, 0), points=1)
    styles, painted = {0: "a", 1: "b", 2: "b"}, Counter()
    for style, path in draw_map(picture, styles, (), 300).paths.items():
        x = y = 0
        for move, across, down, length in re.findall(r"([Mm])(\d+) (\d+)(?:\.5)?h(\d+)", path):
            x, y = (int(across), int(down)) if move == "M" else (x + int(across), y)
            painted.update(((rows - 1 - y) * columns + x + step, style) for step in range(int(length)))
            x += int(length)
    assert painted == Counter((cell, styles[code]) for cell, code in enumerate(cells) if code >= 0)


@given(st.lists(st.floats(-1e15, 1e15), min_size=1, max_size=4))
def test_any_values_get_a_scale_with_distinct_ticks(values):
    scale = Scale.around(values)
    assert all(0 <= scale.place(value) <= 100 for value in values)
    assert 1 <= len({text for _, text in scale.ticks()}) == len(scale.ticks()) <= 7


@pytest.mark.parametrize(
    ("summary", "parts"),
    [
        ("[simulated] A; B is bad; hold it.", ("A; B is bad.", "Hold it.")),
        (
            "A (1 of 2) is bad; hold it (2; 3) (caution: QC (1)).",
            ("A (1 of 2) is bad (2; 3) (caution: QC (1)).", "Hold it."),
        ),
        ("A is bad; hold it (QC (; nothing to do).", ("A is bad; hold it (QC (; nothing to do).", "")),
        ("A cannot be cleared.", ("A cannot be cleared.", "")),
    ],
)
def test_the_next_step_is_taken_from_the_summary_of_an_old_verdict(summary, parts):
    assert finding_and_step(**fields_of_old_summary(summary)) == parts


def test_numbers_read_as_an_analyst_writes_them():
    assert [number(value) for value in (123456, 0.00001234, -0.0, 1e20)] == ["123500", "0.00001234", "0", "1e+20"]
    assert [percent(share) for share in (0.0127, 0.5, 0.9996, 1)] == ["1.3%", "50%", "99.96%", "100%"]


def test_a_damaged_or_lost_cache_of_templates_does_no_harm(tmp_path):
    def render(folder):
        environment = Environment(loader=DictLoader({"t": "{{ 1 + 1 }}"}), bytecode_cache=_CompiledTemplates(folder))
        return environment.get_template("t").render()

    render(tmp_path)
    [entry] = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:20])
    assert render(tmp_path) == render(tmp_path / "gone") == "2"
