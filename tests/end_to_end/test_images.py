"""An image is several files. Whatever happens to one of them happens to the export."""

import os

import pytest

from specwatch_drivers.writers.envi import envi_files
from specwatch_models.simulation.images import simulate_image
from specwatch_models.simulation.ingredients import BONE_MEAL
from tests.end_to_end.running import RunningDaemon, read_verdict
from tests.images import capture, squares


def image(banned=0, seed=0):
    return simulate_image("cereal", {BONE_MEAL: banned}, layout=squares(15, 3, 1), seed=seed)


def is_(outcome):
    return lambda verdict: verdict["outcome"] == outcome


def verdict_files(daemon):
    return sorted(path.relative_to(daemon.folder).as_posix() for path in daemon.folder.rglob("*.verdict.json"))


@pytest.mark.parametrize("events", [True, False], ids=["events", "scans"])
def test_the_verdict_follows_every_file_of_the_image(tmp_path, feed_model_path, events):
    clean, banned = envi_files(image(), "lot"), envi_files(image(6), "lot")
    with RunningDaemon(tmp_path, feed_model_path, folder={"events": events}) as daemon:
        data, header = daemon.folder / "lot.raw", daemon.folder / "lot.hdr"
        data.write_bytes(clean["lot.raw"])
        assert ".hdr file is missing" in daemon.verdict(data, is_("unreadable"))["summary"]
        header.write_bytes(clean["lot.hdr"])
        daemon.verdict(header, is_("not_detected"))
        daemon.wait_for(lambda: verdict_files(daemon) == ["lot.hdr.verdict.json"])

        data.write_bytes(banned["lot.raw"])
        daemon.verdict(header, is_("detected"))
        data.rename(tmp_path / "away")
        assert "is missing" in daemon.verdict(header, is_("unreadable"))["summary"]
        data.write_bytes(clean["lot.raw"][:100_000])
        daemon.verdict(header, lambda verdict: "ends early" in verdict["summary"])
        data.write_bytes(clean["lot.raw"])
        daemon.verdict(header, is_("not_detected"))
        assert daemon.command("verify").returncode == 0

        daemon.stop()
        before = data.stat()
        data.write_bytes(banned["lot.raw"])
        os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert "altered" in "".join((result := daemon.command("verify")).stdout + result.stderr)
        daemon.start().verdict(header, is_("detected"))
        header.unlink()
        daemon.verdict(data, is_("unreadable"))


def test_a_capture_gives_one_verdict_in_whatever_order_its_files_come(tmp_path, feed_model_path):
    first, second = capture(image(), "a"), capture(image(6), "b")
    with RunningDaemon(tmp_path, feed_model_path, folder={"stall_seconds": 5}) as daemon:
        for name, data in [*first.items(), *reversed(second.items())]:
            (daemon.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (daemon.folder / name).write_bytes(data)
        cleared = daemon.verdict("a/capture/a.hdr")
        assert (cleared["outcome"], daemon.verdict("b/capture/b.hdr")["outcome"]) == ("not_detected", "detected")
        daemon.wait_for(lambda: daemon.log.count("a camera's note") == 8, "the notes to be skipped")

        (daemon.folder / "a").rename(daemon.folder / "done")
        daemon.stop()
        daemon.start().verdict(daemon.drop("later/lot.hdr", b"ENVI\nsamples = x\n"))
        assert read_verdict(daemon.folder / "done/capture/a.hdr")["id"] == cleared["id"]
        assert len(verdict_files(daemon)) == 3

        (daemon.folder / "done/capture/DARKREF_a.hdr").unlink()
        daemon.verdict("done/capture/a.hdr", is_("inconclusive"))
