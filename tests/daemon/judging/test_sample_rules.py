"""What a sample is called, which settings hold for it, and their trace in its verdict."""

import json

import pytest
from typer.testing import CliRunner

from specwatch.cli import app
from specwatch.judging.file_sets import sample_name
from specwatch.judging.settings import JudgingSettings
from specwatch.verdicts.pages.verdict_page import render_verdict
from tests.daemon.pages.lab import contaminated_map, judged, spectra_of, tray, wheat_map, words
from tests.models.classification.libraries import make_library, quick_train, relabelled

TRAY = {"day.csv": tray({"A-01": "bone", "A-02": "bone", "A-03": "blood", "A-04": "blood", "A-05": "wheat"})}
WORKLIST = "sample_id,permitted,expected_identity,remarks\nA-01,bone,,Für Fische\nA-02,,,\nA-03,bone,,\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "two.model"
    library = make_library(("wheat", "soya", "bone", "blood"), samples=10, points=25, mapped=True)
    quick_train(library, banned=["bone", "blood"]).save(path)
    return path


def with_worklist(model, tmp_path, content, files=TRAY):
    path = tmp_path / "worklist.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return judged(model, files, worklist=path).verdicts[0]


def cleared(verdict):
    return [sample.sample_id for sample in verdict.samples if sample.outcome == "not_detected"]


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (["27-0011.fsm", "27-0011_map2.fsm"], "27-0011"),
        (["LAB_0415_map2.csv", "LAB_0415.fsm"], "LAB_0415"),
        (["LAB_0415_MAP2.fsm"], "LAB_0415"),
        (["LAB_0415.fsm", "LAB_0415 again.fsm"], "LAB_0415"),
        (["27-0011_1.sp", "27-0011_2.sp"], "27-0011"),
        (["27-0011_rep10.sp", "27-0011_rep11.sp"], "27-0011"),
        (["Lot 7 map 1.fsm", "Lot 7 map 12.fsm"], "Lot 7"),
        (["27-0011.Sample.Cycle1.sp", "27-0011.Sample.Cycle2.sp"], "27-0011"),
        (["27-0011.sp", "27-0012.sp"], "27-0011"),
        (["27-0011 scan 001.sp", "27-0011 scan 002.sp"], "27-0011"),
        (["27-0011a.sp", "27-0011b.sp"], "27-0011"),
    ],
)
def test_a_sample_keeps_its_number(files, name):
    assert sample_name(files) == name


def test_classify_adds_up_further_maps_unasked_but_no_report_of_the_same_name(model, tmp_path):
    files = {
        "LAB_0415.csv": wheat_map({7: spectra_of("bone")[0]}),
        "LAB_0415_map2.txt": wheat_map(seed=2),
        "LAB_0415_map3.csv": wheat_map(seed=3),
        "LAB_0415.pdf": b"%PDF",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)

    def outcomes(*names):
        done = CliRunner().invoke(
            app, ["classify", *(str(tmp_path / n) for n in names), "--model", str(model), "--json"]
        )
        return [(one["samples"][0]["sample_id"], one["outcome"]) for one in map(json.loads, done.stdout.splitlines())]

    assert outcomes("LAB_0415.csv") == [("LAB_0415", "repeat")]
    assert outcomes(*files) == [("LAB_0415", "not_detected")] * 3 + [("LAB_0415", "unreadable")]


def test_an_exemption_stands_in_the_verdict_and_on_its_page(model):
    judgement = judged(model, {"lot.csv": contaminated_map(range(40))}, permitted=["BONE"], screening_level=0.03)
    verdict = judgement.verdicts[0]
    assert (verdict.outcome, verdict.samples[0].exempt_spectra) == ("not_detected", {"bone": 40})
    assert (verdict.settings.permitted, verdict.settings.screening_level) == (["bone"], 0.03)
    assert "40 of its spectra taken as bone, which is permitted" in verdict.summary
    page = words(render_verdict(verdict, judgement.evidence))
    for text in (
        "Cleared under an exemption",
        "bone is permitted in lot",
        "40 spectra look like it",
        "permitted: bone",
    ):
        assert text in page


def test_a_verdict_holds_every_setting(model):
    assert JudgingSettings.model_fields.keys() <= judged(model, TRAY).verdicts[0].settings.model_dump().keys()


@pytest.mark.parametrize(
    "content",
    [
        WORKLIST,
        WORKLIST.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        WORKLIST.replace(",", "\t").encode("utf-16"),
        "\ufeffWorklist, week 12\n\n" + WORKLIST.replace("sample_id,permitted", "Sample ID, Permitted") + ",,,\n",
        WORKLIST.replace("A-01,bone", ' a-01 ,"Bone; none"'),
    ],
)
def test_what_is_permitted_follows_the_sample_and_an_unlisted_one_gets_nothing(model, tmp_path, content):
    verdict = with_worklist(model, tmp_path, content)
    assert (cleared(verdict), verdict.warnings) == (["A-01", "A-05"], [])
    assert [sample.listing.listed for sample in verdict.samples] == [True, True, True, False, False]
    assert (verdict.samples[0].listing.remarks, verdict.samples[0].exempt_spectra) == ("Für Fische", {"bone": 1})
    assert "not on the worklist" in verdict.samples[4].summary


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (WORKLIST + "A-01,,,\n", "stands in several rows"),
        (WORKLIST.replace("A-01,bone", "A-01,bones"), 'permits "bones", which is no class'),
        (WORKLIST.replace("A-01,bone", "A-01,bone;blood"), "permits all that the model bans"),
        (WORKLIST.replace("A-01,bone", "A-01,bone,soya"), "row 2 has 5 cells"),
        (WORKLIST.replace("sample_id", "lot"), "needs the heading sample_id"),
        (b"\0\1\2", "cannot be read"),
        (b"", "cannot be read"),
    ],
)
def test_a_worklist_in_doubt_permits_nothing_and_says_why(model, tmp_path, content, warning):
    verdict = with_worklist(model, tmp_path, content)
    assert (cleared(verdict), warning in verdict.warnings[0]) == (["A-05"], True)


def test_all_maps_of_a_listed_sample_get_its_exemption(model, tmp_path):
    files = {"A-01_map2.csv": contaminated_map(), "A-01.csv": contaminated_map(seed=2)}
    assert with_worklist(model, tmp_path, WORKLIST, files).samples[0].exempt_spectra == {"bone": 24}


def test_an_identity_is_checked_against_the_worklist_and_an_unlisted_sample_is_not_cleared(tmp_path):
    quick_train(make_library(samples=20)).save(model := tmp_path / "identifying.model")
    files = {"day.csv": tray(dict.fromkeys("ABCDE", "wheat"))}
    verdict = with_worklist(model, tmp_path, "id,identity\nA,Wheat\nB,soya\nC,weat\nD,\n", files)
    outcomes = ["identified", "out_of_spec", "out_of_spec", "identified", "inconclusive"]
    assert [sample.outcome for sample in verdict.samples] == outcomes


def test_the_check_names_the_classes_that_a_folder_cannot_tell_apart(tmp_path):
    library = make_library(("wheat", "bone", "blood"), samples=12, points=25, mapped=True)
    library = relabelled(library, slice(300, 450), "poultry")
    quick_train(library, banned=["bone", "poultry", "blood"]).save(tmp_path / "twins.model")
    sections = []
    for name, permitted in (("cattle", "[]"), ("fish", '["poultry"]')):
        (tmp_path / name).mkdir()
        sections.append(f'[[folder]]\npath = "{name}"\nmodel = "twins.model"\npermitted = {permitted}\n')
    (tmp_path / "lab.toml").write_text("".join(sections), encoding="utf-8")
    note, last = CliRunner().invoke(app, ["run", "--config", str(tmp_path / "lab.toml"), "--check"]).stdout.splitlines()
    assert note.startswith("Folder fish: bone (banned) and poultry (permitted) cannot be told apart")
    assert last == "The configuration is in order."
