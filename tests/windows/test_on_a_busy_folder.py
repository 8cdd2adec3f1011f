"""The daemon beside an instrument's program, which handles files as Windows programs do."""

import hashlib
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import pywintypes
import win32file
import winerror

from specwatch.judging.export import take_export
from specwatch.ledger.status import read_status, write_liveness
from specwatch.ledger.verification import verify
from specwatch.verdicts.files import verdict_paths
from specwatch_drivers.filesystem import long_path, read_blocks, windows
from specwatch_drivers.limits import BLOCK_BYTES
from specwatch_drivers.mapping import file_bytes
from tests.end_to_end.lab import BANNED, BANNED_MAP, CLEAN, CLEAN_MAP, as_columns, catch_up, history, outcome_is
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, read_verdict

FOLDERS = {"exports": {}, "share": {"events": False, "scan_seconds": 0.2}}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, feed_model_path):
    home = tmp_path_factory.mktemp("busy")
    with HttpReceiver() as receiver, RunningDaemon(home, feed_model_path, [receiver], folders=FOLDERS) as running:
        yield running


@pytest.fixture
def reader():
    """Starts a thread that takes a file again and again, and gives the list of what it has read."""
    done, reads = threading.Event(), []

    def read_often(path):
        while not done.wait(0.005):
            with suppress(FileNotFoundError, BlockingIOError):
                reads.append(take_export(path).data)

    with ThreadPoolExecutor() as pool:
        started = []
        yield lambda path: started.append(pool.submit(read_often, path)) or reads
        done.set()
    assert not started[0].exception()


def opened_exclusively(path, tries=200):
    for _ in range(tries):
        try:
            return closing(
                win32file.CreateFile(str(path), win32file.GENERIC_WRITE, 0, None, win32file.OPEN_ALWAYS, 0, 0)
            )
        except pywintypes.error as error:
            assert error.winerror == winerror.ERROR_SHARING_VIOLATION
            time.sleep(0.01)
    raise AssertionError(f"{path} stays locked")


def test_a_writer_that_reopens_its_file_exclusively_a_thousand_times_loses_nothing(daemon, reader):
    path, step = daemon.folder / "reopened.fsm", len(BANNED_MAP) // 1000
    # The daemon alone reads it only now and then.
    reads = reader(path)
    for number in range(1000):
        with opened_exclusively(path) as file:
            win32file.SetFilePointer(file, 0, win32file.FILE_END)
            win32file.WriteFile(file, BANNED_MAP[number * step : (number + 1) * step if number < 999 else None])
        time.sleep(0.001)
    assert path.read_bytes() == BANNED_MAP
    assert reads and all(map(BANNED_MAP.startswith, reads[:]))
    whole = hashlib.sha256(BANNED_MAP).hexdigest()
    assert daemon.verdict(path, lambda verdict: verdict["file"]["sha256"] == whole)["outcome"] == "detected"
    assert "not_detected" not in history(daemon, path.name)


def test_renames_and_deletions_never_fail(daemon):
    for number in range(100):
        path = daemon.folder / f"passing {number}.fsm"
        path.write_bytes(CLEAN_MAP)
        for turn in range(4):
            time.sleep(number % 5 * 0.004)
            path = path.rename(daemon.folder / f"passing {number} {turn}.fsm")
        path.unlink()
    catch_up(daemon)
    assert not list(daemon.folder.glob("passing*.fsm"))


def test_a_file_can_be_written_renamed_and_deleted_in_the_very_moment_of_reading(tmp_path, monkeypatch):
    path, read = tmp_path / "S1.sp", windows._read
    path.write_bytes(b"before")

    def read_while_handled(*arguments):
        with path.open("r+b") as file:
            file.write(b"during")
        path.rename(tmp_path / "S2.sp").unlink()
        return read(*arguments)

    monkeypatch.setattr(windows, "_read", read_while_handled)
    assert take_export(path).data == b"during"
    assert not list(tmp_path.iterdir())


def test_a_large_file_is_free_between_blocks_and_while_its_content_is_in_use(tmp_path):
    path, data = tmp_path / "image.raw", os.urandom(BLOCK_BYTES + 1) * 17
    path.write_bytes(data)
    for _ in read_blocks(path):
        with opened_exclusively(path, tries=1):
            pass
    content = file_bytes(path)
    path.write_bytes(b"")
    assert content[:] == data


def test_a_file_that_stays_locked_is_waited_for(daemon):
    path = daemon.folder / "locked.sp"
    with opened_exclusively(path) as file:
        win32file.WriteFile(file, BANNED)
        time.sleep(2)
    daemon.verdict(path)
    assert history(daemon, path.name) == ["detected"]


@pytest.mark.parametrize("data", [CLEAN_MAP, as_columns("Wheat")], ids=["map", "text"])
def test_a_slow_writer_that_holds_its_file_open_is_waited_for(daemon, data):
    path = daemon.folder / f"slow {len(data)}{'.fsm' if data is CLEAN_MAP else '.csv'}"
    with path.open("wb", buffering=0) as file:
        file.write(data[: len(data) * 9 // 10])
        time.sleep(2.5)
        file.write(data[len(data) * 9 // 10 :])
    daemon.verdict(path)
    assert history(daemon, path.name) == ["not_detected"]


@pytest.mark.parametrize("held", [0, 1], ids=["json", "page"])
def test_a_verdict_file_that_is_held_open_never_goes_on_clearing(daemon, held):
    path = daemon.drop(f"held {held}.sp", CLEAN)
    daemon.verdict(path, outcome_is("not_detected"))
    kept, other = verdict_paths(path)[held], verdict_paths(path)[1 - held]
    clearing = other.read_bytes()
    with kept.open("rb"):
        path.write_bytes(BANNED)
        daemon.wait_for(lambda: "detected" in history(daemon, path.name) and other.exists(), "the other file")
        daemon.wait_for(lambda: file_bytes(other) != clearing and not file_bytes(kept), "the old verdict to go")
    daemon.wait_for(lambda: kept.exists() and kept.stat().st_size, "the held file")
    assert read_verdict(path)["outcome"] == "detected"


def test_a_rewrite_that_keeps_size_and_date_is_found_without_events(daemon):
    path = daemon.drop(daemon.home / "share" / "same.sp", CLEAN)
    daemon.verdict(path, outcome_is("not_detected"))
    before = path.stat()
    path.write_bytes(BANNED)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    daemon.verdict(path, outcome_is("detected"))


def test_a_name_that_returns_in_other_letters_is_a_new_export(daemon):
    old = daemon.drop("case/case2.sp", CLEAN)
    daemon.verdict(old, outcome_is("not_detected"))
    old.unlink()
    daemon.verdict(daemon.drop("case/CASE2.sp", BANNED), outcome_is("detected"))
    catch_up(daemon)
    assert not [fault for fault in verify(daemon.ledger, lambda *_: None).faults if "case2" in fault.lower()]
    assert history(daemon, "case/case2.sp") == ["not_detected"]


def test_a_subfolder_renamed_to_other_letters_keeps_its_verdicts(daemon):
    daemon.verdict(daemon.drop("line/S1.sp", BANNED))
    (daemon.folder / "line").rename(daemon.folder / "away").rename(daemon.folder / "LINE")
    daemon.wait_for(lambda: daemon.ledger.value("SELECT 1 FROM files WHERE path = ?", (b"LINE/S1.sp",)), "the move")
    assert history(daemon, "LINE/S1.sp") == []


def test_a_verdict_is_written_where_its_path_is_longer_than_260_characters(daemon):
    path = daemon.drop("x" * (250 - len(str(daemon.folder))) + ".sp", CLEAN)
    daemon.verdict(long_path(path), outcome_is("not_detected"))


def test_status_can_be_read_while_it_is_replaced(daemon):
    ledger, done = daemon.ledger, threading.Event()

    def replace_often():
        while not done.is_set():
            write_liveness(ledger.state, {})

    writer = threading.Thread(target=replace_often)
    writer.start()
    try:
        assert all(read_status(ledger).running for _ in range(300))
    finally:
        done.set()
        writer.join()
