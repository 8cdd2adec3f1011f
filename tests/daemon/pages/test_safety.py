"""Who may use the page, and what a request or a name cannot do."""

import re

import pytest
from pydantic import ValidationError

from specwatch.config.web import WebSettings
from specwatch.ledger.alerts import count_open_alerts
from specwatch.ledger.samples import search_samples
from specwatch.ledger.search import Search
from specwatch.web.guard import MAX_FAILURES
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.store import load_model
from tests.daemon.pages.lab import HOSTILE, contaminated_map, tray
from tests.systems import linux_only

PASSWORD, TOKEN = "pässword of the page", "token-for-the-lims"


def every_address(lab, verdict_id):
    app, known = lab.client.application, {"verdict_id": verdict_id, "form": "html", "filename": "site.css"}
    known |= {"number": str(search_samples(lab.ledger, Search())[0].number)}
    known |= {"sha256": load_model(lab.model).sha256, "alert_id": lab.ledger.value("SELECT id FROM alerts")}
    return [
        re.sub(r"<(?:[^>]*:)?(\w+)>", lambda part: known.get(part[1], "1"), rule.rule)
        for rule in app.url_map.iter_rules()
    ]


@pytest.mark.parametrize("typed", [8351, "8351", ":8351", " 127.0.0.1:8351", "http://LocalHost:8351/", "[::1]:8351"])
def test_loopback_is_open_until_it_has_accounts(typed):
    assert WebSettings(listen=typed).access().is_open
    assert re.fullmatch(r"http://(127.0.0.1|localhost|\[::1]):8351/", WebSettings(listen=typed).access().url)


@pytest.mark.parametrize("typed", ["", "localhost", "127.0.0.1", "a b:80", "1:99999", True])
def test_an_address_without_a_port_is_refused(typed):
    with pytest.raises(ValidationError, match="give a port"):
        WebSettings(listen=typed)


@pytest.mark.parametrize(
    "keys",
    [
        *({"listen": "0.0.0.0:1"}, {"listen": "[::]:1"}, {"listen": "lab-pc:1"}, {"hosts": "proxy.example"}),
        *({"token": TOKEN}, {"password": PASSWORD}, {"password": ""}, {"password_secret": "missing"}, {}),
    ],
)
def test_a_page_that_others_could_reach_or_that_had_a_password_is_closed(lab, keys, monkeypatch):
    if not keys:
        monkeypatch.setenv("SPECWATCH_PASSWORD", PASSWORD)
    lab.access = WebSettings(**keys).access()
    lab.open()
    assert lab.client.get("/", auth=("supervisor", PASSWORD)).location == "/sign-in"
    assert lab.client.get("/api/v1/verdicts", auth=("supervisor", PASSWORD)).status_code == 401
    assert "specwatch user add" in lab.read("/sign-in")
    assert "<form" not in lab.post("/sign-in", name="first", password=PASSWORD).text


def test_the_token_is_long_and_guessing_it_is_stopped_for_the_guesser_alone(lab):
    def status(token, **environ):
        return lab.client.get(
            "/metrics", headers={"Authorization": f"Bearer {token}"}, environ_base=environ
        ).status_code

    with pytest.raises(SpecwatchError, match="at least 12"):
        WebSettings(token="short").access()
    lab.access = WebSettings(token=TOKEN).access()
    lab.open()
    assert TOKEN not in repr(lab.access)
    assert {status(f"guess-{number}") for number in range(MAX_FAILURES)} == {401}
    assert (status(TOKEN), status(TOKEN, REMOTE_ADDR="127.0.0.2")) == (429, 200)


def test_only_known_host_names_are_answered(lab):
    lab.open(hosts=["page.example"])
    good = ["localhost:80", "127.0.0.1:8350", "[::1]:8350", "PAGE.example"]
    bad = ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "localhost@other.example"]
    assert [lab.client.get("/", headers={"Host": host}).status_code for host in good + bad] == [200] * 4 + [421] * 4


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "http://localhost", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_site_cannot_acknowledge(lab, headers):
    verdict_id = lab.add("lot.csv", contaminated_map())
    alert_id = lab.ledger.value("SELECT id FROM alerts")
    form = lab.client.post(f"/verdicts/{verdict_id}/acknowledgement", data={"who": "a"}, headers=headers)
    api = f"/api/v1/alerts/{alert_id}/acknowledgement"
    text = lab.client.post(api, data='{"who": "a"}', content_type="text/plain", headers=headers)
    assert (form.status_code, text.status_code, count_open_alerts(lab.ledger)) == (403, 403, 1)


def test_another_site_may_link_but_not_embed(lab):
    def status(use):
        return lab.client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}).status_code

    assert [status(use) for use in ("document", "iframe", "script")] == [200, 403, 403]


@linux_only("names that Windows forbids")
def test_a_get_changes_nothing_and_names_stay_text(lab):
    lab.add(f"{HOSTILE}.csv", contaminated_map(), control={"files": "*", "name": HOSTILE, "outcome": "not_detected"})
    verdict_id = lab.add(f"tray {HOSTILE}.csv", tray({HOSTILE: "bone", "B": "wheat"}))
    lab.record(verdict_id, "identity", sample_id=HOSTILE, label=HOSTILE, comment=HOSTILE)
    lab.report("folder", HOSTILE, HOSTILE)
    before = list(lab.ledger._connection().iterdump())
    for address in every_address(lab, verdict_id):
        response = lab.client.get(address, query_string={"who": "a", "result": "clean", "sample": HOSTILE})
        assert response.status_code != 500, address
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        if response.mimetype == "text/html":
            assert not re.search(r'<img|"\'|(src|href)="(http|//)', response.text), address
    assert list(lab.ledger._connection().iterdump()) == before
