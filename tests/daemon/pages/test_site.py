"""The supervisor's pages and the API, on a real ledger."""

import csv
import io
import re
from datetime import datetime, timedelta

import pytest

from specwatch.ledger.alerts import alert_of_verdict
from specwatch.ledger.model_facts import model_facts
from specwatch.ledger.models import keep_model, model_copy
from specwatch.ledger.official_results import official_results_of
from specwatch.ledger.status import clear_liveness
from specwatch_models.model import Ancestor
from specwatch_models.store import load_model, save_model
from tests.daemon.pages.lab import Lab, contaminated_map, export, spectra_of, tray, wheat_map, words
from tests.models.regression.mixtures import mixtures

WHEAT, BONE = export(spectra_of("wheat")), export(spectra_of("bone"))


def test_the_front_page_puts_alerts_before_health_before_verdicts(lab):
    assert "Nothing needs you" in lab.read("/")
    lab.report("instrument", "Lambda", "It does not answer.")
    lab.report("recipient", "supervisor")
    lab.add("cut.csv", b"PEPE")
    assert "1 problem needs attention" in lab.read("/")
    lab.add("lot 1.csv", BONE)
    order = "1 alert needs you.*1 sample of the last 24 hours.*DETECTED: bone in lot 1.*It does not answer"
    assert re.search(f"{order}.*exports in order.*Lambda trouble.*supervisor in order.*lot 1 detected", lab.read("/"))


def test_a_daemon_that_does_not_turn_is_never_shown_as_fine(lab):
    assert lab.client.get("/healthz").json == {"status": "ok"}
    clear_liveness(lab.ledger.state)
    assert "specwatch is not watching" in lab.read("/")
    assert lab.client.get("/healthz").status_code == 503


def test_a_verdict_opens_with_the_same_body_as_its_file(lab):
    verdict_id = lab.add("lot.csv", contaminated_map())
    saved = lab.client.get(f"/verdicts/{verdict_id}/verdict.html").text
    article = saved[saved.index("<article") : saved.index("</article>")]
    assert "<polyline" in article
    assert article in lab.client.get(f"/verdicts/{verdict_id}").text


def test_an_acknowledgement_needs_a_name_and_is_recorded_once(lab):
    verdict_id = lab.add("lot.csv", BONE)
    path = f"/verdicts/{verdict_id}/acknowledgement"
    refused = lab.post(path, who=" ", comment="typed at length")
    assert (refused.status_code, "Give your name" in refused.text, "typed at length" in refused.text) == (
        400,
        True,
        True,
    )
    assert lab.post(path, who="supervisor", comment="batch held").status_code == 303
    assert "was acknowledged by supervisor" in lab.post(path, who="analyst").text
    assert alert_of_verdict(lab.ledger, verdict_id).comment == "batch held"
    assert "Nothing needs you" in lab.read("/")


def test_an_alert_can_be_acknowledged_when_the_copy_of_its_model_is_lost(lab):
    verdict_id = lab.add("lot.csv", BONE)
    model_copy(lab.ledger, load_model(lab.model).sha256).unlink()
    assert re.search("This alert is open.*missing or damaged", lab.read(f"/verdicts/{verdict_id}"))


def test_history_is_searched_by_sample_date_folder_and_outcome(lab):
    lab.add("Maïs 1.csv", WHEAT)
    lab.add("Maïs 1.csv", BONE)
    lab.add("tray.csv", tray({"A": "wheat", "50%_B": "soya"}))
    today = datetime.now().astimezone().date()

    def found(**query):
        return re.findall(r"(Maïs 1|50%_B) (detected|not detected)", lab.read("/history", **query))

    table, new, replaced = ("50%_B", "not detected"), ("Maïs 1", "detected"), ("Maïs 1", "not detected")
    assert found() == found(folder="exports", **{"from": today - timedelta(1), "to": today}) == [table, new, replaced]
    assert found(sample=" MAÏS ") == [new, replaced]
    assert found(sample="%_") == [table]
    assert found(outcome="not_detected", current="yes") == [table]
    assert found(folder="other") == found(to=today - timedelta(2)) == found(**{"from": "9999-12-31"}) == []


@pytest.mark.parametrize("query", ["from=01/02/2026", "outcome=fine", "before=-1", f"before={10**30}", "to=2026-02-30"])
def test_a_search_that_cannot_be_understood_is_refused(lab, query):
    assert lab.client.get(f"/history?{query}").status_code == 400


def test_paging_and_the_download_give_each_verdict_once(lab):
    ids = [lab.add(f"={number}.csv", WHEAT) for number in range(53)]
    first = lab.client.get("/history?outcome=not_detected").text
    second = lab.client.get(re.search(r'rel="next" href="([^"]+)', first)[1].replace("&amp;", "&")).text
    assert re.findall(r'id="sample-[^>]*>=(\d+)', first + second) == [str(number) for number in range(53)][::-1]
    rows = list(csv.DictReader(io.StringIO(lab.client.get("/history.csv").data.decode("utf-8-sig"))))
    assert [row["verdict_id"] for row in rows] == ids
    assert rows[0]["sample_id"] == "'=0"
    after, polled = 0, []
    while (answer := lab.client.get(f"/api/v1/verdicts?limit=20&after={after}").json)["verdicts"]:
        polled, after = polled + [verdict["id"] for verdict in answer["verdicts"]], answer["after"]
        assert answer["more"] == (len(polled) < 53)
    assert (polled, answer["after"]) == (ids, after)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"result": "banned"}, "Name the material"),
        ({"result": "banned", "label": "Wheat"}, "does not ban wheat"),
        ({"result": "clean", "label": "bone"}, "takes no material"),
        ({"result": "value", "value": "3"}, "Choose what was found"),
        ({"result": "clean", "sample_id": "another"}, "Name one of this verdict’s samples"),
    ],
)
def test_an_official_result_that_contradicts_itself_is_refused(lab, form, message):
    verdict_id = lab.add("lot.csv", BONE)
    assert message in words(lab.post(f"/verdicts/{verdict_id}/findings", who="supervisor", **form).text)
    assert official_results_of(lab.ledger, lab.sample("lot").number) == []


def test_a_reference_value_is_read_as_typed_or_refused(tmp_path, models):
    lab = Lab(tmp_path, models("quantitative"))
    verdict_id = lab.add("lot.csv", export(mixtures(1, seed=4).y))
    for typed in ("12,5", " 12.5 ", "0,125", "−3", "1,234", "12 %", "nan", "1.234,5"):
        lab.post(f"/verdicts/{verdict_id}/findings", who="supervisor", result="value", value=typed)
    assert [finding.value for finding in official_results_of(lab.ledger, lab.sample("lot").number)] == [
        12.5,
        12.5,
        0.125,
        -3,
    ]


def test_a_lims_reads_alerts_acknowledges_and_reports_results(lab):
    verdict_id = lab.add("tray.csv", tray({"A": "wheat", "B": "bone"}))
    [alert] = lab.client.get("/api/v1/alerts").json["alerts"]
    path = f"/api/v1/alerts/{alert['id']}/acknowledgement"
    for body in ("[]", "{", "[" * 5000, '{"who": ["a"]}', '{"name": "LIMS"}', "{}"):
        response = lab.client.post(path, data=body, content_type="application/json")
        assert (response.status_code, list(response.json)) == (400, ["error"])
    assert lab.client.post(path, json={"who": "LIMS"}).json["acknowledged_by"] == "LIMS"
    assert lab.client.post(path, json={"who": "LIMS"}).status_code == 409
    assert lab.client.get("/api/v1/alerts").json == {"alerts": []}
    found = {"who": "LIMS", "sample_id": "B", "result": "banned", "label": " BONE"}
    assert lab.client.post(f"/api/v1/verdicts/{verdict_id}/findings", json=found).status_code == 201
    verdict = lab.client.get(f"/api/v1/verdicts/{verdict_id}").json
    assert verdict["ledger"]["official"] == {"B": {"result": "banned", "label": "bone", "value": None}}
    assert lab.client.get("/api/v1/verdicts?outcomes=detected").status_code == 400
    assert lab.client.get("/api/v1/status").json["healthy"] is True


def test_metrics_count_verdicts_and_keep_names_inside_their_quotes(lab):
    lab.add("lot.csv", BONE)
    lab.report("recipient", 'a "b"\\\n', "It refuses.")
    lines = lab.client.get("/metrics").text.splitlines()
    assert {
        "specwatch_open_alerts 1",
        'specwatch_verdicts_total{outcome="detected"} 1',
        'specwatch_verdicts_total{outcome="repeat"} 0',
        r'specwatch_part_healthy{kind="recipient",name="a \"b\"\\\n"} 0',
    } <= set(lines)


@pytest.mark.parametrize("kind", ["screening", "identification", "quantitative"])
def test_a_model_shows_its_classes_lineage_and_report(tmp_path, models, kind):
    lab = Lab(tmp_path, models(kind))
    parent = load_model(lab.model)
    lineage = (Ancestor(name=parent.name, sha256=parent.sha256, created_at=parent.created_at),)
    path = tmp_path / "new.model"
    child = save_model(path, parent.model_copy(update={"lineage": lineage}), report="<h1>Report</h1>")
    keep_model(lab.ledger, "exports", path.name, path, path.read_bytes())
    facts = model_facts(lab.ledger, child.sha256)
    assert (facts.kind, tuple(facts.classes), facts.validation) == (kind, child.classes, child.validation)
    assert re.search(rf"new.model \w+ in use.*{kind}.model \w+ earlier", lab.read("/models"))
    assert f"Updated from {kind}.model" in lab.read(f"/models/{child.sha256}")
    report = lab.client.get(f"/models/{child.sha256}/report")
    assert (report.text, report.headers["Content-Security-Policy"][:8]) == ("<h1>Report</h1>", "sandbox;")
    assert lab.client.get("/models/unknown/report").status_code == 404


def test_a_sample_after_a_failed_control_is_badged(lab):
    lab.add("before.csv", wheat_map())
    assert "caution" not in lab.read("/history")
    lab.add("after.csv", wheat_map(), caution="the control sample failed")
    assert lab.read("/history").count("caution") == 1
