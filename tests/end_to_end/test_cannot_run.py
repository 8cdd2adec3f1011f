"""The real daemon, when it cannot do its job and nobody reads its log."""

import os
import shutil
import subprocess

import pytest

from tests.end_to_end.lab import BANNED
from tests.end_to_end.receivers import HttpReceiver, SmtpReceiver
from tests.end_to_end.running import COMMAND, RunningDaemon
from tests.systems import linux_only


def failed_start(daemon, **options):
    result = subprocess.run(
        [*COMMAND, "run", "--config", daemon.config], capture_output=True, text=True, timeout=60, **options
    )
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr


def fill_the_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize(
    "fault",
    [
        "overwritten",
        "cut short",
        "emptied",
        pytest.param("full disk", marks=linux_only("a limit on the size of files")),
    ],
)
def test_a_ledger_that_cannot_be_opened_is_told_once(tmp_path, feed_model_path, fault):
    with HttpReceiver() as webhook:
        with RunningDaemon(tmp_path, feed_model_path, [webhook]) as daemon:
            path = daemon.state / "ledger.sqlite3"
        daemon.ledger.close()
        shutil.copy(path, tmp_path / "backup")
        if fault == "overwritten":
            path.write_bytes(b"x" * 9000)
        elif fault != "full disk":
            os.truncate(path, 9000 if fault == "cut short" else 0)
        for _ in range(2):
            failed_start(daemon, preexec_fn=fill_the_disk if fault == "full disk" else None)
        [message] = webhook.messages
        assert "it cannot run" in message.title
        assert ("disk" if fault == "full disk" else "the latest backup") in message.body


def test_a_dead_address_stays_one_trouble_across_restarts_and_shows_no_secret(tmp_path, feed_model_path):
    with SmtpReceiver() as mail, HttpReceiver() as webhook:
        mail.unknown, webhook.status_for = {"typo@example.org"}, lambda message: 302
        recipients = [
            {"name": "lab", "url": f"{mail.url},typo@example.org"},
            {"name": "LIMS", "url": f"{webhook.url}/hunter2?token=hunter2"},
            {"name": "login", "url": f"{mail.url}&user=me&pass=hunter2"},
        ]
        with RunningDaemon(tmp_path, feed_model_path, recipients, alerts={"grace_seconds": 0.1}) as daemon:
            daemon.drop("a.sp", BANNED)
            daemon.wait_for(lambda: len(mail.titled("Trouble")) == 3)
            daemon.stop()
            refused = mail.refused
            daemon.start()
            daemon.wait_for(lambda: mail.refused > refused + 3)
            status = daemon.command("status").stdout
    assert (len(mail.titled("DETECTED")), len(mail.titled("Trouble"))) == (1, 3)
    assert "lab (supervisor@example.org): no trouble" in status
    assert "  lab: " not in status
    assert status.count("FAILING") == 3
    stored = b"".join(path.read_bytes() for path in daemon.state.glob("ledger*")).decode("latin-1")
    assert "hunter2" not in daemon.log + status + stored + str(mail.messages)
