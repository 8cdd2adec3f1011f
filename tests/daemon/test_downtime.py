"""A daemon that cannot run says so, once."""

import errno
import shutil

import pytest

from specwatch.alerts.downtime import AlreadyRunning, announcing_downtime
from specwatch.config.loading import parse_configuration
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import wait_for


@pytest.fixture
def first():
    with HttpReceiver() as receiver:
        yield receiver


def configuration(home, *recipients):
    (home / "state").mkdir()
    table = {
        "folder": [{"path": "exports", "model": "feed.model"}],
        "recipient": [{"name": str(number), **keys} for number, keys in enumerate(recipients)],
    }
    return parse_configuration(table, home, "The test")


def crash(config, error=None):
    error = error or OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(type(error)), announcing_downtime(config):
        raise error


def test_each_address_is_told_once_of_each_trouble_and_of_its_end(tmp_path, first):
    with HttpReceiver() as late, HttpReceiver() as lims:
        recipients = {"url": "nonsense"}, {"url": first.url}, {"url": late.url}, {"url": lims.url, "health": False}
        config = configuration(tmp_path, *recipients)
        late.stop()
        crash(config)
        late.start()
        crash(config)
        crash(config)
        with announcing_downtime(config, steady_seconds=0):
            wait_for(lambda: first.titled("In order again") and late.titled("In order again"))
        crash(config, KeyError("hunter2"))
    for receiver in first, late:
        assert [message.title.split()[1] for message in receiver.messages] == ["Trouble", "In", "Trouble"]
    assert "No space left on device" in first.messages[0].body
    assert "hunter2" not in first.messages[2].body
    assert lims.messages == []


def test_a_disk_that_takes_no_file_causes_no_flood(tmp_path, first, monkeypatch):
    config = configuration(tmp_path, {"url": first.url})
    shutil.rmtree(config.state)
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    crash(config)
    crash(config)
    assert len(first.messages) == 1


def test_a_second_daemon_and_a_good_run_tell_nobody(tmp_path, first):
    config = configuration(tmp_path, {"url": first.url})
    crash(config, AlreadyRunning())
    with announcing_downtime(config):
        pass
    assert first.messages == []
