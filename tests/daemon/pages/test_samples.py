"""The sample as the unit of alerts, official results, search, trends and exports."""

import csv
import io
import json
import re
from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from specwatch.cli import app
from specwatch.ledger.alerts import acknowledge, comments_on, latest_alerts, open_alerts
from specwatch.ledger.files import namesakes, remember_file
from specwatch.ledger.folders import register_folders
from specwatch.ledger.models import keep_model
from specwatch.ledger.samples import all_samples, samples_unlike_their_records
from specwatch.ledger.search import Search
from specwatch_models.store import load_model
from tests.daemon.pages.lab import Lab, contaminated_map, export, spectra_of, tray, wheat_map, words
from tests.daemon.pages.test_batch import batch, rows_of, updated
from tests.models.classification.libraries import make_library, quick_train
from tests.models.regression.mixtures import mixtures

DAY = {"A-01": "wheat", "A-02": "bone", "A-03": "soya", "A-04": "wheat"}
WHEAT, BONE = export(spectra_of("wheat")), export(spectra_of("bone"))
ONE_HIT = wheat_map({7: spectra_of("bone")[0]})


@pytest.fixture(scope="module")
def two_banned(tmp_path_factory):
    path = tmp_path_factory.mktemp("two") / "two.model"
    quick_train(make_library(("wheat", "soya", "bone", "blood"), samples=20), banned=["bone", "blood"]).save(path)
    return path


def command(lab, *arguments):
    return CliRunner().invoke(app, [*arguments, "--state", str(lab.ledger.state)], catch_exceptions=False).stdout


def exported(lab, *arguments):
    return list(csv.DictReader(io.StringIO(command(lab, "export", *arguments))))


def listed(lab, **query):
    return re.findall(r'id="sample-[^>]*>([^<]*)', lab.client.get("/history", query_string=query).text)


def acknowledge_all(lab, comment):
    for alert in open_alerts(lab.ledger):
        acknowledge(lab.ledger, alert.id, "supervisor", comment)


def test_each_row_of_a_table_is_found_exported_and_plotted_as_itself(lab):
    lab.add("day.csv", tray(DAY))
    assert re.search("A-03 not detected", lab.read("/history", sample="a-03"))
    assert listed(lab, sample="a-03") == ["A-03"]
    downloaded = rows_of(lab.client.get("/history.csv?outcome=detected").text)
    from_api = lab.client.get("/api/v1/samples?outcome=detected").json["samples"]
    for rows in (downloaded, from_api, exported(lab, "--outcome", "detected")):
        assert [row["sample_id"] for row in rows] == ["A-02"]
    cleared = exported(lab, "--outcome", "not_detected")
    assert [(row["alert_id"], float(row["detection_limit"]) > 0) for row in cleared] == [("", True)] * 3
    assert "(4 samples)" in lab.read("/trends")
    page = lab.read(f"/samples/{lab.sample('A-03').number}")
    assert ("No banned material seen" in page, "A-02" in page) == (True, False)


@pytest.mark.parametrize("saved", ["appended", "sorted anew", "caught empty first"])
def test_a_growing_table_alerts_once_for_each_detected_row(lab, saved):
    lab.add("day.csv", tray(DAY))
    acknowledge_all(lab, "A-02 held")
    for rows in (DAY | {"A-05": "wheat"}, DAY | {"A-05": "wheat", "A-06": "bone", "A-07": "bone"}):
        lines = tray(rows).splitlines(keepends=True)
        if saved == "caught empty first":
            lab.add("day.csv", b"cut")
        lab.add(
            "day.csv", b"".join(lines if saved == "appended" else [*lines[: -len(rows)], *lines[-len(rows) :][::-1]])
        )
    assert sorted(lab.open_alerts()) == ["DETECTED: bone in A-06", "DETECTED: bone in A-07"]
    assert sorted(listed(lab, current="yes")) == sorted(rows)
    assert {row["sample_id"] for row in exported(lab, "--current") if row["comment"]} == {"A-02"}


def test_a_tray_that_reuses_its_names_holds_new_samples(lab):
    lab.record(lab.add("tray.csv", tray({"1": "bone", "2": "wheat"})), "clean", sample_id="1")
    acknowledge_all(lab, "yesterday's")
    lab.add("tray.csv", tray({"0": "soya", "1": "bone", "2": "wheat"}))
    assert (lab.open_alerts(), lab.sample("1").result) == (["DETECTED: bone in 1"], None)


def test_a_row_that_is_measured_again_after_its_acknowledgement_alerts_again(lab):
    y, names = [*spectra_of("wheat"), *spectra_of("bone", 2)], ("A", "B", "B")
    for rows in (2, 3):
        acknowledge_all(lab, "held")
        lab.add("day.csv", export(y[:rows], sample_ids=names[:rows]))
        assert (lab.open_alerts(), listed(lab)) == (["DETECTED: bone in B"], ["B", "A"])


def test_a_failed_control_names_a_sample_whose_further_map_came_after_the_good_one(lab):
    control, first = {"files": "QC*", "outcome": "detected"}, {"lot.csv": ONE_HIT}
    lab.add_set(first)
    lab.add("before.csv", WHEAT)
    lab.add("QC 1.csv", BONE, control=control)
    lab.add("before.csv", WHEAT)
    lab.add_set({"lot_map2.csv": wheat_map(seed=2)} | first, together="maps")
    lab.add("between.csv", WHEAT)
    lab.add("QC 2.csv", WHEAT, control=control)
    lab.add("after.csv", WHEAT)
    page = lab.client.get(f"/samples/{lab.sample('QC 2').number}").text
    assert re.findall(r'id="sample-[^>]*>([^<]*)', page) == ["lot", "between"]
    assert re.findall(r"\n  (\w+)", open_alerts(lab.ledger)[0].text) == ["lot", "between"]


def test_a_flood_of_detections_shares_its_last_alert(lab):
    lab.add("day.csv", tray({f"L{number}": "bone" for number in range(25)}))
    assert (len(lab.open_alerts()), lab.open_alerts()[-1]) == (21, "DETECTED: bone in L20 and 4 more")
    assert "all its 5 samples" in lab.read(f"/samples/{lab.sample('L24').number}")


def test_a_row_that_is_detected_on_judging_again_has_its_own_alert(tmp_path, two_banned):
    lab, data = Lab(tmp_path, two_banned), tray(DAY | {"A-03": "blood"})
    lab.add("day.csv", data, permitted=["blood"])
    acknowledge_all(lab, "A-02 held")
    lab.add("day.csv", data)
    assert lab.open_alerts() == ["DETECTED: blood in A-03"]
    assert "A-02 held" not in lab.read(f"/samples/{lab.sample('A-03').number}")


def test_a_sample_of_two_maps_has_one_row_and_one_official_result(lab):
    files = {"27-0011.csv": contaminated_map()}
    lab.record(lab.add_set(files)[0], "clean")
    _, second = lab.add_set(files | {"27-0011_map2.csv": contaminated_map(seed=2)}, together="maps")
    assert lab.sample("27-0011").result == "clean"
    lab.record(second, "banned", label="bone")
    assert listed(lab) == listed(lab, sample="_map2") == ["27-0011"]
    assert [row["official_result"] for row in exported(lab)] == ["banned"] * 3
    assert [row["spectra"] for row in exported(lab, "--current")] == ["480"]
    assert lab.open_alerts() == ["DETECTED: bone in 27-0011"]
    assert "Holds bone. Recorded by" in (page := lab.read("/samples/2"))
    assert "withdrawn No banned material." in page


def test_judging_again_keeps_the_result_the_day_of_measuring_and_the_count_of_controls(lab):
    drifted, control = spectra_of("wheat"), {"files": "QC*", "outcome": "detected"}
    drifted[:, ::2] += 0.02
    files = {"old.csv": (WHEAT, 20), "new.csv": (export(drifted), 1), "QC 1.csv": (BONE, 20), "QC 2.csv": (WHEAT, 1)}
    pages = []
    for _ in range(2):
        for name, (data, days_ago) in files.items():
            verdict_id = lab.add(name, data, days_ago=days_ago, control=control if "QC" in name else None)
            if name == "old.csv" and not pages:
                lab.record(verdict_id, "clean")
        pages.append(lab.read("/trends"))
    old, new = (lab.sample(name).entry.distance for name in ("old", "new"))
    for page in pages:
        assert f"was {old:.2g} at the start, and is {new:.2g} now (2 samples)" in page
        assert "1 of the last 2 controls failed" in page
    assert "(1 sample)" in lab.read("/trends", days=7)
    assert listed(lab, to=datetime.now().astimezone().date() - timedelta(10)) == ["QC 1", "old"]
    current = lab.client.get("/api/v1/verdicts?current=yes&sample=old").json["verdicts"]
    assert [one["ledger"]["official"]["old"]["result"] for one in current] == ["clean"]


@pytest.mark.parametrize("cut_first", [False, True])
def test_a_confirmed_detection_that_is_saved_over_stays_and_is_told(lab, cut_first):
    lab.record(lab.add("lot.csv", contaminated_map()), "banned", label="bone")
    acknowledge_all(lab, "held")
    for data in [b"cut"] * cut_first + [wheat_map(seed=2)]:
        lab.add("lot.csv", data)
    assert lab.open_alerts() == ["A confirmed detection is no longer shown: lot"]
    samples = list(all_samples(lab.ledger, Search()))
    assert [(one.outcome, one.result) for one in samples] == [("detected", "banned"), ("not_detected", None)]
    assert "an earlier sample of this name , which is detected" in lab.read(f"/samples/{samples[1].number}")
    assert re.search("saved over.*This alert is open", lab.read(f"/samples/{samples[0].number}"))


@pytest.mark.parametrize(("result", "told"), [(None, 1), ("clean", 0)])
def test_a_detection_that_is_saved_over_is_told_unless_it_was_shown_to_be_false(lab, result, told):
    verdict_id = lab.add("lot.csv", BONE)
    if result:
        lab.record(verdict_id, result)
    lab.add("lot.csv", WHEAT)
    assert [alert.topic for alert in latest_alerts(lab.ledger)].count("contradiction") == told


def test_what_the_official_method_finds_in_a_cleared_sample_is_an_alarm_once(tmp_path, two_banned):
    lab = Lab(tmp_path, two_banned)
    verdict_id = lab.add("day.csv", tray(DAY), permitted=["blood"])
    acknowledge_all(lab, "")
    for name, label in (("A-01", "bone"), ("A-01", "bone"), ("A-02", "bone"), ("A-03", "blood")):
        lab.record(verdict_id, "banned", sample_id=name, label=label)
    assert lab.open_alerts() == ["MISSED: the official method found bone in A-01"]
    [alert] = open_alerts(lab.ledger)
    assert "This alert is open" in words(lab.client.get(f"/alerts/{alert.id}", follow_redirects=True).text)


def test_samples_of_one_name_are_told_apart_by_their_subfolder(lab):
    for supplier, seed in (("A", 1), ("B", 2)):
        verdict_id = lab.add(f"Supplier {supplier}/Sample 001.csv", export(spectra_of("bone", seed=seed)))
        assert f"exports/Supplier {supplier}/ Sample 001.csv" in lab.read(f"/verdicts/{verdict_id}/verdict.html")
    assert re.findall(r"exports/ Supplier (\w)", lab.read("/history")) == ["B", "A"]
    assert lab.open_alerts() == [f"DETECTED: bone in Sample 001 (Supplier {supplier})" for supplier in "AB"]


def test_a_renamed_folder_keeps_its_trends_results_and_history(lab):
    lab.record(lab.add("lot.csv", contaminated_map()), "banned", label="bone")
    register_folders(lab.ledger, {"Microscope": lab.folder}, {"Microscope": "exports"})
    lab.name = "Microscope"
    assert "(1 sample)" in lab.read("/trends")
    assert "Holds bone" in lab.read("/results")
    assert listed(lab, folder="Microscope") == ["lot"]
    assert len(lab.client.get("/api/v1/verdicts?folder=Microscope").json["verdicts"]) == 1


def test_a_moved_export_is_known_among_many_of_one_size_and_date(lab):
    for number in range(30):
        remember_file(lab.ledger, "exports", f"week/{number}.sp", "9:1:1", "hash", 2)
    lab.add("lot.csv", WHEAT)
    assert [known.path for known in namesakes(lab.ledger, "exports", "week 1/9.sp", "9:1:2")] == ["week/9.sp"]


def test_an_export_that_was_put_away_in_a_subfolder_goes_into_a_batch(lab):
    lab.record(lab.add("lot.csv", contaminated_map()), "banned", label="bone")
    (lab.folder / "archive").mkdir()
    (lab.folder / "lot.csv").rename(lab.folder / "archive" / "lot.csv")
    table, refused = batch(lab)
    assert (refused, {row["label"] for row in rows_of(table)}) == ([], {"bone"})


def test_the_front_page_counts_unsettled_samples_until_they_are_settled(lab):
    files = {"lot.csv": ONE_HIT}
    lab.add_set(files)
    verdict_id, _ = lab.add_set(files | {"lot_map2.csv": wheat_map(columns=2, rows=2, seed=5)}, together="maps")
    assert (lab.sample("lot").outcome, "1 sample of the last 24 hours" in lab.read("/")) == ("repeat", True)
    lab.record(verdict_id, "undecided")
    assert "1 sample of the last 24 hours" in lab.read("/")
    lab.record(verdict_id, "clean")
    lab.add("mended.csv", b"cut")
    lab.add("mended.csv", WHEAT)
    assert ("Nothing needs you" in lab.read("/"), listed(lab)) == (True, ["mended", "lot"])


def test_a_later_comment_is_kept_from_the_page_the_api_and_the_command(lab):
    verdict_id = lab.add("lot.csv", BONE)
    [alert] = open_alerts(lab.ledger)
    for who in ("first", "first", "second", "second"):
        assert lab.post(f"/verdicts/{verdict_id}/acknowledgement", who=who, comment=f"{who}'s").status_code == 303
    answer = lab.client.post(f"/api/v1/alerts/{alert.id}/acknowledgement", json={"who": "LIMS", "comment": "held"})
    assert answer.status_code == 409
    assert "has been added" in command(lab, "ack", alert.id, "--by", "fourth", "--comment", "sent")
    assert [one.who for one in comments_on(lab.ledger, alert.id)] == ["second", "LIMS", "fourth"]
    assert re.search("Acknowledged by first.*second added at .*: second's", lab.read(f"/verdicts/{verdict_id}"))


def test_results_offers_only_what_the_model_has_not_learned(lab):
    lab.record(lab.add("=lot.csv", contaminated_map()), "banned", label="bone")
    updated(lab, batch(lab)[0])
    lab.record(lab.add("later.csv", contaminated_map(seed=2)), "banned", label="bone")
    lab.model = lab.folder.with_name("new.model")
    keep_model(lab.ledger, "exports", "new.model", lab.model, lab.model.read_bytes())
    lab.add("=lot.csv", contaminated_map())
    page = lab.client.get("/results").text
    assert (page.count('name="finding"'), page.count(" checked"), page.count("has learned this sample")) == (1, 1, 1)


def test_history_finds_the_detections_that_await_a_result(lab):
    verdict_id = lab.add("day.csv", tray({"A": "bone", "B": "bone", "C": "bone", "D": "wheat"}))
    lab.record(verdict_id, "banned", sample_id="A", label="bone")
    lab.record(verdict_id, "undecided", sample_id="B")
    assert listed(lab, outcome="detected", official="awaited") == ["C", "B"]
    assert (listed(lab, official="banned"), listed(lab, official="any")) == (["A"], ["B", "A"])
    assert re.search(
        "C detected .* awaited B detected .* No clear result A detected .* Holds bone", lab.read("/history")
    )
    assert lab.client.get("/history?official=soon").status_code == 400


def test_agreement_counts_each_sample_once_for_each_model(lab, two_banned):
    data = tray({"A": "bone", "B": "bone", "C": "wheat", "D": "wheat", "E": "bone", "F": "soya"})
    first, verdict_id = lab.model, lab.add("day.csv", data)
    for name, result in zip("BABCDF", ("banned", "banned", "clean", "banned", "clean", "undecided"), strict=True):
        lab.record(verdict_id, result, sample_id=name, label="bone" * (result == "banned"))
    lab.add("day.csv", data)
    lab.model = two_banned
    keep_model(lab.ledger, "exports", "two.model", two_banned, two_banned.read_bytes())
    lab.add("day.csv", data)
    found = json.loads(command(lab, "agreement", "--json"))
    assert found == lab.client.get("/api/v1/agreement").json
    keys = ("model", "samples", "confirmed", "false_alarms", "missed", "rightly_cleared")
    assert [[one[key] for key in keys] for one in found["agreement"]] == [
        [model.name, 4, 1, 1, 1, 1] for model in (first, two_banned)
    ]
    assert lab.read("/results").count("Confirmed 1 False alarms 1 Missed 1 Rightly cleared 1") == 2
    assert "Missed: 1" in command(lab, "agreement")


def test_values_and_identities_are_compared_with_their_references_too(tmp_path, models):
    for kind in ("quantitative", "identification"):
        (tmp_path / kind).mkdir()
    lab = Lab(tmp_path / "quantitative", models("quantitative"))
    for seed, error in ((4, 1), (5, -3)):
        verdict_id = lab.add(f"{seed}.csv", export(mixtures(1, seed=seed).y), upper_limit=1000)
        lab.record(verdict_id, "value", value=str(lab.sample(str(seed)).entry.value - error))
    assert "bias of -1 and an RMSEP of 2.24" in lab.read("/results")
    lab.record(verdict_id, "value", value="1001")
    assert lab.open_alerts() == ["MISSED: the official method gave 1001 for 5, which is outside the limits"]
    lab = Lab(tmp_path / "identification", models("identification"))
    lab.record(lab.add("lot.csv", WHEAT), "identity", label="soya")
    assert "Same identity 0 Another identity 1" in lab.read("/results")
    assert lab.open_alerts() == ["MISSED: the official method found lot to be soya, not wheat"]


def test_a_control_chart_shows_its_limits_unit_and_dates(tmp_path, models):
    lab, control = Lab(tmp_path, models("quantitative")), {"files": "QC*", "lower_limit": -500, "upper_limit": 900}
    lab.add("QC.csv", export(mixtures(1, seed=4).y), control=control, days_ago=0.01)
    quantifier, page = load_model(lab.model).quantifier, lab.client.get("/trends").text
    chart = page[page.index(f'aria-label="{quantifier.target}') :].partition("</div>")[0]
    assert (chart.count('class="limit"'), f"({quantifier.unit})" in chart) == (2, True)
    assert re.search(f"Measured .*{datetime.now().astimezone():%Y-%m-%d}", chart)
    assert "Expected: at least -500 and at most 900." in words(page)


ROWS = st.dictionaries(
    st.sampled_from("ABC"), st.tuples(st.sampled_from(["bone", "wheat"]), st.integers(1, 2)), min_size=1
)


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.lists(ROWS, min_size=2, max_size=4))
def test_however_a_table_is_saved_each_new_detection_alerts_and_none_leaves_the_record(tmp_path_factory, models, saves):
    lab, before, detections = Lab(tmp_path_factory.mktemp("saves"), models("screening")), {}, 0
    for rows in saves:
        y = [spectra_of(material, seed=seed)[0] for material, seed in rows.values()]
        lab.add("day.csv", export(y, sample_ids=tuple(rows)))
        new = sorted(name for name, row in rows.items() if row[0] == "bone" and before.get(name) != row)
        assert sorted(lab.open_alerts()) == [f"DETECTED: bone in {name}" for name in new]
        acknowledge_all(lab, "")
        before, detections = rows, detections + len(new)
    assert len(listed(lab, outcome="detected")) == detections
    assert samples_unlike_their_records(lab.ledger) == []
