import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from benchmarks.feed_lab import feed_map
from specwatch import SpecwatchError
from specwatch.cli import app
from specwatch.validation.performance import Tally, cc_beta, nearest_to_shown
from specwatch.validation.plan import read_plan
from tests.daemon.pages.lab import words


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    (folder / "photo.png").touch()
    for number in range(20):
        (folder / f"blank {number}.fsm").write_bytes(feed_map(100 + number))
        (folder / f"spiked {number}.fsm").write_bytes(feed_map(200 + number, 9 if number else 0))
    return folder


def table(folder, *rows, header="file,matrix,level"):
    (folder / "plan.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return folder / "plan.csv"


def validate(model, plan, *options):
    arguments = ["validate", str(model), str(plan), "-o", str(plan.with_suffix(".html")), "--json", *options]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


def test_twenty_blanks_and_twenty_spikes_give_specificity_pod_and_cc_beta(folder, feed_model, feed_model_path):
    rows = [f"{kind} {n}.fsm,<b>cereal,{level}" for n in range(20) for kind, level in (("blank", 0), ("spiked", "4%"))]
    figures = validate(feed_model_path, table(folder, *rows), "--screening-level", "0.03")
    assert (figures["specificity"]["value"], figures["cc_beta"], figures["samples_needed"]) == (1, 0.04, None)
    (pod,) = figures["pod"]
    assert (pod["matrix"], pod["level"], pod["samples"], pod["detected"]) == ("<b>cereal", 0.04, 20, 19)
    assert pod["low"] < pod["value"] == 0.95 < pod["high"]
    report = (folder / "plan.html").read_text(encoding="utf-8")
    assert "<b>cereal" not in report
    for text in (feed_model.sha256, "specwatch 0.", "screening_level 0.03", "spiked 19", "Approved by", "Simulated"):
        assert text in words(report)


def test_too_few_samples_say_how_many_more_and_a_copy_is_no_sample(folder, feed_model_path):
    (folder / "copy.fsm").write_bytes((folder / "spiked 1.fsm").read_bytes())
    (folder / "cut.fsm").write_bytes(feed_map(1)[:9000])
    rows = [f"{name}.fsm,cereal,9" for name in ("spiked 1", "spiked 2", "spiked 2", "copy", "cut")]
    figures = validate(feed_model_path, table(folder, *rows))
    assert (figures["specificity"], figures["cc_beta"]) == (None, None)
    assert figures["samples_needed"] == {"level": 9, "samples": 17}
    assert [sample["outcome"] for sample in figures["samples"]] == ["detected", "detected", "unreadable"]


def test_further_maps_are_one_sample_by_name_or_id(folder):
    (folder / "blank 1_map2.fsm").write_bytes(feed_map(7))
    rows = ["blank 1.fsm,a,0,", "blank 1_map2.fsm,a,0,", "blank 2.fsm,a,0,X", "BLANK 3.fsm,A,blank,x"]
    plan = read_plan(table(folder, *rows, header="file,matrix,level,sample_id"))
    assert [len(sample.files) for sample in plan.samples] == [2, 2]


@pytest.mark.parametrize(
    ("header", "row", "level"),
    [
        ("File;Matrix;Level (%)", "spiked 1.fsm;a;0,5", 0.005),
        ("file,matrix,level", "spiked 1.fsm,a,0.5 %", 0.005),
        ("level,file", "0.02,spiked 1.fsm", 0.02),
    ],
)
def test_levels_as_people_type_them(folder, header, row, level):
    assert read_plan(table(folder, row, header=header)).samples[0].level == level


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["spiked 1.fsm,a,"], "must be 0 for a blank"),
        (["spiked 1.fsm,a,low"], "must hold numbers"),
        (["spiked 1.fsm,a,1%", "spiked 2.fsm,a,2"], "some do not"),
        (["spiked 1.fsm,a,1", "spiked 1.fsm,a,2"], "another matrix or level"),
        (["gone.fsm,a,1"], "missing: gone.fsm"),
        (["photo.png,a,1"], "photo.png .* is a document or picture"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(folder, rows, message):
    with pytest.raises(SpecwatchError, match=message):
        read_plan(table(folder, *rows))


@pytest.mark.parametrize(
    ("levels", "shown", "needed"),
    [
        ({1: (19, 19)}, None, 1),
        ({1: (18, 20)}, None, 20),
        ({1: (38, 40)}, 1, 0),
        ({1: (10, 20), 2: (19, 20), 3: (5, 5)}, 2, 0),
        ({1: (20, 20), 2: (10, 20)}, None, 180),
    ],
)
def test_cc_beta_is_the_lowest_level_missed_at_most_once_in_twenty(levels, shown, needed):
    tallies = [Tally(None, level, Counter(detected=found, repeat=of - found)) for level, (found, of) in levels.items()]
    assert (cc_beta(tallies), nearest_to_shown(tallies).samples_needed) == (shown, needed)
