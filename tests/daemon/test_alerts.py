"""Delivery, with real servers on loopback."""

import subprocess
import threading
import time
from datetime import datetime, timedelta

import pytest

from specwatch.alerts.channel import Channel
from specwatch.alerts.health import Health
from specwatch.alerts.heartbeat import Heartbeat, send_summary_if_due
from specwatch.alerts.router import AlertRouter
from specwatch.config.alerting import AlertSettings, Recipient
from specwatch.ledger.alerts import acknowledge, deliveries_of, open_alerts, undelivered
from specwatch.ledger.store import Ledger, LedgerError
from specwatch_drivers.errors import SpecwatchError
from tests.daemon.recorded import record
from tests.end_to_end.receivers import HttpReceiver, SmtpReceiver
from tests.end_to_end.running import COMMAND, wait_for


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path, create=True)


@pytest.fixture
def first():
    with HttpReceiver() as receiver:
        yield receiver


@pytest.fixture
def second():
    with HttpReceiver() as receiver:
        yield receiver


@pytest.fixture
def open_router(ledger):
    """Each call is like a restart of the daemon."""
    routers = []

    def close():
        for worker in routers.pop().workers() if routers else ():
            worker.stop()
            worker.join()

    def start(recipients, **settings):
        close()
        router = AlertRouter(ledger)
        router.health = Health(ledger, router)
        keys = {name: {"url": one} if isinstance(one, str) else one for name, one in recipients.items()}
        channels = [Channel(Recipient(name=name, **one)) for name, one in keys.items()]
        router.configure(
            channels, AlertSettings(**settings), lambda name, why: router.health.report("recipient", name, why)
        )
        router.hand_over_orphans()
        routers.append(router)
        return router

    yield start
    close()


def all_delivered(ledger):
    wait_for(lambda: not undelivered(ledger), "empty outboxes")


def test_a_dead_recipient_delays_nobody_and_is_served_after_a_restart(ledger, open_router, first, second):
    recipients = {"dead": f"{first.url}?optional=yes", "alive": second.url}
    first.status_for = lambda message: 500
    router = open_router(recipients, grace_seconds=0.1)
    alert = record(ledger, "a.fsm", router=router)
    wait_for(lambda: second.titled("DETECTED") and second.titled("Trouble with recipient dead"))
    assert undelivered(ledger)["dead"] == 1
    router = open_router(recipients)
    first.status_for = lambda message: 200
    wait_for(lambda: second.titled("In order again: recipient dead"))
    all_delivered(ledger)
    assert [message.alert_id for message in first.messages] == [alert.id]
    assert [delivery.recipient for delivery in deliveries_of(ledger, alert.id)] == ["alive", "dead"]


def test_a_recipient_that_hangs_delays_nobody(ledger, open_router, first, second):
    released = threading.Event()
    first.status_for = lambda message: released.wait() and 200
    router = open_router({"hanging": f"{first.url}?rto=600", "alive": second.url})
    for number in range(3):
        record(ledger, f"{number}.fsm", router=router)
    wait_for(lambda: len(second.messages) == 3)
    released.set()
    wait_for(lambda: len(first.messages) == 3)


def test_one_refused_message_does_not_block_the_others(ledger, open_router, first):
    first.status_for = lambda message: 400 if "poison" in message.title else 200
    router = open_router({"only": first.url})
    for name, outcome in ("poison.fsm", "detected"), ("b.fsm", "detected"), ("c.fsm", "repeat"):
        record(ledger, name, outcome, router=router)
    wait_for(lambda: len(first.messages) == 2)
    wait_for(lambda: undelivered(ledger) == {"only": 1})


def test_a_mail_server_that_refuses_attachments_still_gets_the_alert(ledger, open_router):
    with SmtpReceiver() as mail:
        mail.refuses_attachments = True
        alert = record(ledger, "a.fsm", router=open_router({"mail": mail.url}))
        all_delivered(ledger)
    assert [message.alert_id for message in mail.messages] == [alert.id]


def test_a_name_stays_text_in_html_mail(ledger, open_router):
    with SmtpReceiver() as mail:
        record(ledger, "<img src=x>.fsm", router=open_router({"mail": f"{mail.url}&format=html"}))
        all_delivered(ledger)
    assert "&lt;img" in mail.messages[0].body
    assert "<img" not in mail.messages[0].body


def test_recipients_choose_outcomes(ledger, open_router, first, second):
    router = open_router(
        {"usual": first.url, "lims": {"url": second.url, "outcomes": ["Not detected"], "health": False}}
    )
    for outcome in ("detected", "out_of_spec", "repeat", "inconclusive", "unreadable", "not_detected", "measured"):
        record(ledger, f"{outcome}.fsm", outcome, router=router)
    router.health.report("folder", "exports", "It is lost.")
    all_delivered(ledger)
    assert (len(first.messages), len(first.titled("Trouble")), first.titled("Not detected")) == (6, 1, [])
    assert second.messages == second.titled("Not detected") != []


def test_reminders_and_escalation_go_on_until_acknowledged(ledger, open_router, first, second):
    recipients = {"supervisor": first.url, "manager": {"url": second.url, "escalation": True}}
    router = open_router(recipients, remind_minutes=1e-6)
    alert = record(ledger, "a.fsm", router=router)
    wait_for(lambda: router.remind() or len(first.titled("Reminder: DETECTED")) >= 2)
    assert second.messages == []
    router = open_router(recipients, remind_minutes=1e-6, escalate_minutes=1e-6)
    wait_for(lambda: router.remind() or second.titled("Reminder"))
    assert [message.alert_id for message in second.titled("Not acknowledged")] == [alert.id]
    row = acknowledge(ledger, alert.id.upper(), " supervisor ", "Batch held.")
    assert (row.acknowledged_by, row.comment, open_alerts(ledger)) == ("supervisor", "Batch held.", [])
    router.remind()
    assert undelivered(ledger) == {}
    with pytest.raises(SpecwatchError, match="was acknowledged by supervisor"):
        acknowledge(ledger, alert.id, "someone else")


def test_a_flood_becomes_a_digest_that_a_detection_does_not_wait_for(ledger, open_router, first):
    router = open_router({"only": first.url}, digest_after=3, digest_minutes=600)
    with ledger.writing():
        for number in range(30):
            record(ledger, f"{number}.fsm", "unreadable", router=router)
    record(ledger, "grave.fsm", router=router)
    wait_for(lambda: first.messages)
    assert "DETECTED" in first.messages[0].title
    open_router({"only": first.url}, digest_after=3, digest_minutes=0.001)
    all_delivered(ledger)
    [digest] = first.messages[1:]
    assert "30 notices: 30 unreadable" in digest.title
    assert len(digest.body.splitlines()) == 30


def test_an_alarm_outlives_its_recipient_and_waits_for_the_first_one(ledger, open_router, first, second):
    alerts = [record(ledger, "nobody.fsm", router=open_router({}))]
    first.stop()
    alerts.append(record(ledger, "removed.fsm", router=open_router({"removed": first.url})))
    open_router({"new": second.url})
    all_delivered(ledger)
    assert sorted(message.alert_id for message in second.messages) == sorted(alert.id for alert in alerts)


def test_the_summary_comes_once_a_day(ledger, open_router, first):
    router, settings = open_router({"only": first.url}), AlertSettings(daily_summary="7:00")
    start = datetime.now().astimezone().replace(hour=12) - timedelta(days=1)
    send_summary_if_due(ledger, router, router.health, settings, start)
    record(ledger, "a.fsm", "not_detected")
    for hours in (5, 17, 21, 22, 30):
        send_summary_if_due(ledger, router, router.health, settings, start + timedelta(hours=hours))
    all_delivered(ledger)
    [summary] = first.messages
    assert "not_detected: 1" in summary.body
    assert ledger.value("SELECT hash FROM records WHERE seq = 1") in summary.body


def test_a_clock_that_was_ahead_silences_no_summary(ledger, open_router, first):
    router, settings = open_router({"only": first.url}), AlertSettings(daily_summary="7:00")
    start = datetime.now().astimezone().replace(hour=12)
    for number, days in enumerate((0, 400, 0, 0, 1)):
        record(ledger, f"{number}.fsm", "not_detected")
        send_summary_if_due(ledger, router, router.health, settings, start + timedelta(days=days))
    all_delivered(ledger)
    # Each verdict after the first is counted once.
    assert [message.body.splitlines()[0].rpartition(": ")[2] for message in first.messages] == ["1", "1", "2"]
    assert "the clock was ahead" in first.messages[1].body


def test_a_clock_that_was_ahead_silences_no_reminder(ledger, open_router, first, second, monkeypatch):
    recipients = {"supervisor": first.url, "manager": {"url": second.url, "escalation": True}}
    router, later = open_router(recipients, remind_minutes=1e-4, escalate_minutes=1e-4), time.time() + 1e7
    with monkeypatch.context() as clock:
        clock.setattr(time, "time", lambda: later)
        record(ledger, "a.fsm", router=router)
    wait_for(lambda: router.remind() or (first.titled("Reminder") and second.titled("Not acknowledged")), seconds=20)


def mail_to(mail, addresses):
    return mail.url.replace("supervisor@example.org", addresses)


def told(mail, title="DETECTED"):
    return sorted(address for message in mail.titled(title) for address in message.to)


@pytest.mark.parametrize("joint", [",", ";", "&cc=", "&bcc="])
def test_a_dead_address_does_not_flood_the_other(ledger, open_router, joint):
    with SmtpReceiver() as mail:
        mail.unknown = {"b@example.org"}
        recipients = {"lab": mail_to(mail, f"a@example.org{joint}b@example.org")}
        alert = record(ledger, "a.fsm", router=open_router(recipients))
        wait_for(lambda: mail.refused and mail.messages)
        open_router(recipients, grace_seconds=1e-3)
        wait_for(lambda: mail.refused >= 3)
        assert told(mail) == ["a@example.org"]
        [trouble] = wait_for(lambda: mail.titled("Trouble with recipient lab (b@example.org)"))
        assert "refuses the address: 550 No such mailbox" in trouble.body
        mail.unknown = set()
        open_router(recipients)
        all_delivered(ledger)
    assert told(mail) == ["a@example.org", "b@example.org"]
    assert [one.recipient for one in deliveries_of(ledger, alert.id)] == ["lab (a@example.org)", "lab (b@example.org)"]


@pytest.mark.parametrize("mended", ["a@example.org,c@example.org", "a@example.org", "c@example.org"])
def test_what_waits_for_a_mistyped_address_follows_its_correction(ledger, open_router, mended):
    with SmtpReceiver() as mail:
        mail.unknown = {"b@example.org"}
        router = open_router({"lab": mail_to(mail, "a@example.org,b@example.org")})
        record(ledger, "a.fsm", router=router)
        record(ledger, "b.fsm", "repeat", router=router)
        wait_for(lambda: list(undelivered(ledger)) == ["lab (b@example.org)"], seconds=20)
        open_router({"lab": mail_to(mail, mended)})
        all_delivered(ledger)
    assert told(mail) == told(mail, "Measure again") == sorted({"a@example.org", *mended.split(",")})


def test_an_escalation_follows_a_renamed_recipient(ledger, open_router, first, second):
    second.stop()
    manager = {"url": second.url, "escalation": True}
    router = open_router({"supervisor": first.url, "manager": manager}, escalate_minutes=1e-6)
    record(ledger, "a.fsm", router=router)
    wait_for(lambda: router.remind() or list(undelivered(ledger)) == ["manager"])
    open_router({"supervisor": first.url})
    all_delivered(ledger)
    assert len(first.messages) == 1
    router = open_router({"supervisor": first.url, "manager": manager}, escalate_minutes=1e-6)
    alert = record(ledger, "b.fsm", router=router)
    wait_for(lambda: router.remind() or list(undelivered(ledger)) == ["manager"])
    open_router({"supervisor": first.url, "head of lab": manager})
    second.start()
    all_delivered(ledger)
    assert [message.alert_id for message in second.titled("Not acknowledged")] == [alert.id]


@pytest.mark.parametrize("restart", [False, True])
def test_a_mended_recipient_leaves_its_trouble_though_nothing_waits(ledger, open_router, first, restart):
    router = open_router({"only": first.url}, remind_minutes=1e-6, grace_seconds=1e-3)
    alert = record(ledger, "a.fsm", router=router)
    all_delivered(ledger)
    first.status_for = lambda message: 500
    wait_for(lambda: router.remind() or router.health.troubles())
    acknowledge(ledger, alert.id, "supervisor")
    refused = first.refused
    if restart:
        router = open_router({"only": first.url})
    wait_for(lambda: first.refused > refused, "another try", seconds=20)
    assert router.health.troubles()
    first.status_for = lambda message: 200
    wait_for(lambda: not router.health.troubles())
    assert [message.title for message in first.messages[1:]] == ["[specwatch] Test alert"]


def test_a_damaged_page_is_told_once_though_verdicts_can_be_recorded(ledger, open_router, first):
    start = (ledger.value("SELECT rootpage FROM sqlite_schema WHERE name = 'notes'") - 1) * 4096

    def restart_with(page):
        ledger.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        with ledger.path.open("r+b") as file:
            file.seek(start)
            before = file.read(4096)
            file.seek(start)
            file.write(page)
        ledger.close()
        ledger.damage = None
        return open_router({"only": first.url}).health, before

    health, sound = restart_with(b"x" * 4096)
    with pytest.raises(LedgerError, match="is damaged"):
        ledger.set_note("daily summary", "")
    for page in b"x" * 4096, sound:
        health.record()
        all_delivered(ledger)
        assert health.troubles()
        health, _ = restart_with(page)
    health.record()
    all_delivered(ledger)
    assert [message.title.split()[1] for message in first.messages] == ["Trouble", "In"]


@pytest.mark.parametrize("kind", ["folder", "subfolders", "alert", "recipient", "ledger", "worker"])
def test_the_heartbeat_falls_silent_while_files_could_be_missed(open_router, first, kind):
    health, working = open_router({}).health, [True]
    heartbeat = Heartbeat(f"http://127.0.0.1:{first.port}/alive", 1, health, lambda: working[0])
    heartbeat.turn()
    health.report(kind, "exports", "It is lost.")
    heartbeat.turn()
    health.report(kind, "exports", None)
    working[0] = False
    heartbeat.turn()
    assert first.pings == ["/alive"]


def test_the_test_alert_names_who_took_it_and_shows_no_secret(first, second):
    second.status_for = lambda message: 401
    urls = first.url, f"{second.url}?token=hunter2secret", "nonsense://hunter2secret"
    result = subprocess.run(
        [*COMMAND, "test-alert", *(f"--notify={url}" for url in urls)], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert [line.split(".")[0] for line in result.stdout.splitlines()] == [
        "recipient 1: delivered",
        "recipient 2: FAILED",
        "recipient 3: FAILED",
    ]
    assert "hunter2" not in result.stdout + result.stderr
    assert first.titled("Test alert")
