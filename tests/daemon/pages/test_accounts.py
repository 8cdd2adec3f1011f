"""Who may do what, under which name, and for how long."""

import json
import re
import time

import pytest
from typer.testing import CliRunner

from specwatch.cli import app as command
from specwatch.ledger.accounts import add_account, all_accounts, is_password, remove_account, set_password, set_role
from specwatch.ledger.alerts import alert_of_verdict
from specwatch.ledger.models import current_models
from specwatch.ledger.store import Ledger
from specwatch.ledger.verification import verify
from specwatch.web import sessions
from specwatch_drivers.errors import SpecwatchError
from tests.daemon.pages.lab import HOSTILE, contaminated_map, words
from tests.daemon.pages.office import PASSWORD, TOKEN, quick_hash

NEW = "another long password"
# Written out here, so that opening anything more to anyone fails a test.
FOR_ALL = {"GET /static/<path:filename>", "GET /verdict.css", "GET /healthz", "GET /sign-in", "POST /sign-in"}
RECORDING = {
    "POST /verdicts/<verdict_id>/acknowledgement",
    "POST /verdicts/<verdict_id>/findings",
    "POST /api/v1/alerts/<alert_id>/acknowledgement",
    "POST /api/v1/verdicts/<verdict_id>/findings",
}
READING = re.compile(
    r"GET /(|alerts.*|history.*|samples.*|verdicts/.*|trends|results|results/batch.csv|metrics|api/.*"
    r"|models|models/<sha256>(/report|/validations/.*)?)"
)
OWN = {"POST /sign-out", "GET /password", "POST /password"}


def every_request(office):
    """Each method of each rule in the URL map, with an address that names what exists."""
    verdict_id, sha256 = office.add("lot.csv", contaminated_map()), current_models(office.ledger)["exports"].sha256
    known = {"verdict_id": verdict_id, "sha256": sha256, "alert_id": alert_of_verdict(office.ledger, verdict_id).id}
    known |= {"form": "html", "filename": "site.css", "number": "1", "task": "train", "job_id": "0"}
    return {
        f"{method} {rule.rule}": (
            method,
            re.sub(r"<(?:[^>]*:)?(\w+)>", lambda part: known.get(part[1], "1"), rule.rule),
        )
        for rule in office.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }


def is_refused(response):
    return response.status_code in (401, 403) or (response.location or "").startswith("/sign-in")


@pytest.mark.parametrize("who", ["stranger", "token", "old password", "no accounts", "analyst", "removed manager"])
def test_each_request_of_a_manager_is_refused_to_everyone_else(office, who):
    office.open(token=TOKEN if who != "no accounts" else None)
    office.app.add_url_rule("/added-later", "later", lambda: "done", methods=["GET", "POST"])
    office.app.add_url_rule("/models/added-later", "models.later", lambda: "done", methods=["POST"])
    requests, manager = every_request(office), office.visitor("the manager")
    visitor = office.visitor({"analyst": "the analyst", "removed manager": "the manager"}.get(who))
    form = {
        "name": "new",
        "role": "manager",
        "password": NEW,
        "again": NEW,
        "reason": "mine",
        "version": manager.version(),
    }
    query = {"name": "exports", "folder": "exports", "path": str(office.data)}
    reading = set(filter(READING.fullmatch, requests)) | RECORDING
    allowed = FOR_ALL | {"analyst": reading | OWN, "no accounts": reading}.get(who, set())
    if who == "token":
        visitor.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
        allowed |= {one for one in reading if "/api/" in one or "/metrics" in one}
    if who == "old password":
        visitor.client.environ_base["HTTP_AUTHORIZATION"] = "Basic dGhlIG1hbmFnZXI6YSBww6Rzc3dvcmQgb2YgbXkgb3du"
    if who == "removed manager":
        add_account(office.ledger, "successor", "manager", quick_hash(), "root")
    if who in ("no accounts", "removed manager"):
        for name in ("the analyst", "the manager"):
            remove_account(office.ledger, name, "root")

    def ask(visitor, method, path):
        return visitor.get(path, **query) if method == "GET" else visitor.post(path, query, **form)

    assert {is_refused(ask(visitor, *requests[name])) for name in RECORDING & allowed} <= {False}
    before = office.everything()
    refused = {
        name
        for name, request in requests.items()
        if name not in OWN | (RECORDING & allowed) and is_refused(ask(visitor, *request))
    }
    assert refused == requests.keys() - allowed - OWN
    assert is_refused(visitor.get("/password")) == (who != "analyst")
    assert len(requests.keys() - reading - FOR_ALL - OWN) >= 25
    assert office.everything() == before
    if who == "analyst":
        assert not [name for name in sorted(refused) if is_refused(ask(manager, *requests[name]))]


def test_the_account_signs_whatever_name_is_typed_and_keeps_its_history(office):
    add_account(office.ledger, HOSTILE, "analyst", quick_hash(), "root")
    verdict_id, analyst = office.add("lot.csv", contaminated_map()), office.visitor(HOSTILE)
    assert 'name="who"' not in analyst.get(f"/verdicts/{verdict_id}").text
    analyst.do(f"/verdicts/{verdict_id}/acknowledgement", who="the manager")
    analyst.client.post(f"/api/v1/verdicts/{verdict_id}/findings", json={"who": "the manager", "result": "clean"})
    office.manager.do("/accounts/removal", {"name": HOSTILE})

    signed = "SELECT who, account FROM {} JOIN signatures USING (seq)"
    assert [office.ledger.rows(signed.format(one)) for one in ("acknowledgements", "findings")] == [
        [(HOSTILE,) * 2]
    ] * 2
    assert f"Acknowledged by {HOSTILE}" in office.manager.read(f"/verdicts/{verdict_id}")
    assert f"Removed an account: {HOSTILE}" in office.manager.read("/accounts/actions")
    assert "<img" not in office.manager.get("/accounts/actions").text
    assert is_refused(analyst.get("/"))
    assert not verify(office.ledger, lambda *_: None, files=False).faults


def test_a_program_cannot_pass_for_an_account(office):
    office.open(token=TOKEN)
    verdict_id, analyst = office.add("lot.csv", contaminated_map()), office.visitor("the analyst")
    analyst.do(f"/verdicts/{verdict_id}/acknowledgement")
    found, bearer = {"who": "the analyst", "result": "clean"}, {"Authorization": f"Bearer {TOKEN}"}
    office.visitor().client.post(f"/api/v1/verdicts/{verdict_id}/findings", json=found, headers=bearer)
    page = analyst.read(f"/verdicts/{verdict_id}")
    assert re.search("Acknowledged by the analyst at.*Recorded by the analyst name as typed", page)


def test_a_form_without_its_token_does_nothing(office):
    before = office.everything()
    assert "earlier sign-in" in office.manager.refusal("/accounts/removal", {"name": "the analyst"}, csrf_token="")
    assert "cookies" in office.visitor().refusal("/sign-in", name="the manager", password=PASSWORD)
    assert office.everything() == before


@pytest.mark.parametrize("end", ["signing out", "own password", "manager", "command line", "idleness", "a long day"])
def test_a_session_ends_and_a_copy_of_its_cookie_with_it(office, end):
    now = [time.time()]
    office.site.sessions._clock = lambda: now[0]
    analyst, copy = office.visitor("the analyst"), office.visitor()
    cookie = analyst.client.get_cookie("specwatch-8350")
    assert (cookie.http_only, cookie.same_site, cookie.expires) == (True, "Lax", None)
    copy.client.set_cookie(cookie.key, cookie.value)
    assert copy.get("/").status_code == 200
    if end == "signing out":
        analyst.do("/sign-out")
    elif end == "own password":
        assert "present password is wrong" in analyst.refusal("/password", present=NEW, password=NEW, again=NEW)
        analyst.do("/password", present=PASSWORD, password=NEW, again=NEW)
        assert analyst.get("/").status_code == 200
    elif end == "manager":
        office.manager.do("/accounts/one", {"name": "the analyst"}, password=NEW, again=NEW)
    elif end == "command line":
        set_password(office.ledger, "the analyst", quick_hash(NEW), "root")
    elif end == "idleness":
        now[0] += sessions.IDLE_SECONDS + 1
    else:
        for _ in range(sessions.LONGEST_SECONDS // 1800):
            now[0] += 1800
            assert copy.get("/").status_code == 200
        now[0] += 1
    assert is_refused(copy.get("/"))


def test_a_new_role_holds_at_once(office):
    analyst = office.visitor("the analyst")
    office.manager.do("/accounts/role", {"name": "the analyst"}, role="manager")
    assert analyst.get("/settings").status_code == 200
    set_role(office.ledger, "the manager", "analyst", "root")
    assert office.manager.get("/settings").status_code == 403
    assert "another manager" in analyst.refusal("/accounts/removal", {"name": "The Analyst"})
    with pytest.raises(SpecwatchError, match="only manager"):
        remove_account(office.ledger, "the analyst", "root")


def test_wrong_passwords_slow_that_name_alone_whether_or_not_it_exists(office, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(sessions.time, "monotonic", lambda: now[0])
    answers = {}
    for name in ("the analyst", "nobody"):
        tries = [(name, "wrong")] * sessions.FREE_TRIES + [(f" {name.upper()}", PASSWORD)]
        answers[name] = [words(office.visitor().sign_in(*one).text) for one in tries]
    assert answers["nobody"] == answers["the analyst"]
    assert "Wait 5 s" in answers["nobody"][-1]
    office.visitor("the manager")
    now[0] += 5
    office.visitor().sign_in("the analyst", "wrong")
    assert "Wait 10 s" in office.visitor().sign_in("the analyst").text
    now[0] += 10
    office.visitor("the analyst")


@pytest.mark.parametrize("wanted", ["//other.example", "/\\other.example", "/\t/other.example", "http://other.example"])
def test_signing_in_leads_only_to_this_site(office, wanted):
    assert office.visitor().sign_in("the analyst", next=wanted).location == "/"
    assert office.visitor().sign_in("the analyst", next="/history?sample=a").location == "/history?sample=a"


def test_passwords_are_checked_and_never_shown_or_recorded(office):
    new = {"name": "New  Colleague", "role": "analyst", "password": NEW, "again": NEW}
    for change, cause in [({"again": "x"}, "differ"), ({"name": "THE manager"}, "already"), ({"role": "root"}, "Role")]:
        response = office.manager.post("/accounts", **new | change)
        assert cause in words(response.text)
        assert NEW not in response.text
    office.manager.do("/accounts", **new)
    assert office.visitor().sign_in("new colleague", NEW).status_code == 303
    assert NEW not in "".join(office.everything()[1])
    assert "scrypt" not in str(office.ledger.rows("SELECT body FROM records"))


def test_the_commands_add_list_and_remove(tmp_path):
    (config := tmp_path / "specwatch.toml").write_text("[web]\n")

    def user(*arguments, typed=None):
        return CliRunner().invoke(command, ["user", *arguments, "--config", str(config)], input=typed)

    assert user("list", "--json").stdout == "[]\n"
    assert "12 to 200" in str(user("add", "boss", typed="short\n").exception)
    assert "UTF-8" in str(user("add", "boss", typed=PASSWORD.encode("cp1252")).exception)
    assert user("add", "boss", "--role", "manager", typed=f"\ufeff{PASSWORD}\r\n").exit_code == 0
    assert is_password(all_accounts(Ledger(tmp_path / "state"))[0].password_hash, PASSWORD.replace("ä", "a\u0308"))
    assert user("password", "BOSS", typed=NEW).exit_code == 0
    assert is_password(all_accounts(Ledger(tmp_path / "state"))[0].password_hash, NEW)
    assert json.loads(user("list", "--json").stdout) == [{"name": "boss", "role": "manager"}]
    assert "No account is left" in user("remove", "boss").stdout
