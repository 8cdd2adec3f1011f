"""Drops simulated exports while the daemon is killed, its folder is taken away and its recipients stop.

    python -m benchmarks.faults [--files 2000] [--kills 100] [--seed 0]

It ends with status 1 unless every file has exactly one current, valid verdict, every detection has reached every
recipient under one id, and `verify` passes.
"""

import argparse
import hashlib
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.feed_lab import feed_map, point_file, train_feed_model
from specwatch.ledger.alerts import undelivered
from specwatch.ledger.files import count_unwritten
from specwatch.ledger.search import Search
from specwatch.ledger.verdicts import all_verdicts
from specwatch.verdicts.verdict import Verdict
from tests.end_to_end.receivers import HttpReceiver, SmtpReceiver
from tests.end_to_end.running import RunningDaemon, drop


class Share:
    """The instrument goes on exporting into it while the daemon cannot see it."""

    def __init__(self, path: Path) -> None:
        self.path = self.place = path
        self.lock = threading.Lock()

    def take_away(self, *, leave_mount_point: bool) -> None:
        with self.lock:
            self.place = self.path.rename(self.path.with_name("away"))
            if leave_mount_point:
                self.path.mkdir()

    def bring_back(self) -> None:
        with self.lock:
            if self.place != self.path:
                for stray in self.path.glob("*"):
                    stray.unlink(missing_ok=True)
                # Windows does not rename a folder over an empty one.
                if sys.platform == "win32" and self.place != self.path and self.path.exists():
                    self.path.rmdir()
                self.place = self.place.replace(self.path)

    def export(self, name: str, data: bytes, chance: random.Random) -> None:
        with self.lock:
            if chance.random() < 0.5:
                drop(self.place / name, data)
                return
            (self.place / name).parent.mkdir(exist_ok=True)
            with (self.place / name).open("wb", buffering=0) as file:
                cut = chance.randrange(len(data))
                file.write(data[:cut])
                time.sleep(chance.random() * 0.02)
                file.write(data[cut:])


def planned_exports(count: int, chance: random.Random) -> dict[str, tuple[bytes, bool]]:
    """By name: the content, and whether it holds banned material."""
    exports = {}
    for number in range(count):
        banned = number % 8 == 0
        folder = chance.choice(("", "", "line 1/", "line 2/"))
        if chance.random() < 0.3:
            exports[f"{folder}S{number}.fsm"] = feed_map(number % 10, 40 * banned), banned
        else:
            exports[f"{folder}S{number}.sp"] = point_file("Blood meal" if banned else "Wheat"), banned
    return exports


def run(home: Path, model: Path, files: int, kills: int, seed: int) -> tuple[dict[str, object], list[str]]:
    """Gives what happened, and what went wrong."""
    chance = random.Random(seed)
    exports = planned_exports(files, chance)
    names, happened = list(exports), Counter[str]()
    patient = {"settle_seconds": 0.5, "stall_seconds": 20, "scan_seconds": 2}
    with HttpReceiver() as webhook, SmtpReceiver() as mail:
        receivers = [webhook, mail]
        with RunningDaemon(home, model, receivers, folder=patient, alerts={"grace_seconds": 1}) as daemon:
            share = Share(daemon.folder)

            def export(part: list[str], own: random.Random) -> None:
                for name in part:
                    share.export(name, exports[name][0], own)
                    time.sleep(own.random() * 0.02)

            for life in range(kills):
                part = names[life * files // kills : (life + 1) * files // kills]
                instrument = threading.Thread(target=export, args=(part, random.Random(chance.random())))
                instrument.start()
                for receiver in receivers:
                    if receiver.running and (life == 0 or chance.random() < 0.15):
                        receiver.stop()
                        happened["Recipients stopped"] += 1
                    elif chance.random() < 0.4:
                        receiver.start()
                time.sleep(chance.random() * 0.4)
                if share.place != share.path:
                    share.bring_back()
                elif life == 0 or chance.random() < 0.15:
                    share.take_away(leave_mount_point=chance.random() < 0.5)
                    happened["Folder taken away"] += 1
                time.sleep(chance.random() * 0.2)
                daemon.kill()
                instrument.join()
                # Most kills should come in the middle of work, and some in the middle of starting.
                daemon.start(wait=chance.random() < 0.85)
            share.bring_back()
            for receiver in receivers:
                receiver.start()
            ledger = daemon.ledger

            def is_done() -> bool:
                judged = ledger.value("SELECT count(*) FROM files WHERE verdict_seq IS NOT NULL")
                waiting = ledger.value("SELECT count(*) FROM outbox WHERE urgent") + count_unwritten(ledger)
                return (
                    judged >= files
                    and not waiting
                    and all(Path(f"{share.path / n}.verdict.json").exists() for n in names)
                )

            daemon.wait_for(is_done, f"the backlog, with {undelivered(ledger)} undelivered", seconds=200, pause=0.2)
            daemon.wait_for(lambda: "is running" in daemon.command("status").stdout)
        faults = check_verdicts(daemon, exports)
        detections = {name for name, (_, banned) in exports.items() if banned}
        for kind, receiver in zip(("webhook", "e-mail"), receivers, strict=True):
            found, duplicates = check_alerts(receiver.titled("] DETECTED"), detections)
            faults += [f"{kind}: {fault}" for fault in found]
            happened[f"Duplicates by {kind}, under the same id"] = duplicates
    verified = daemon.command("verify")
    faults += [f"verify: {verified.stdout}{verified.stderr}"] if verified.returncode else []
    return {"Files": files, "Detections": len(detections), "Kills": kills, **happened, "Faults": len(faults)}, faults


def check_verdicts(daemon: RunningDaemon, exports: dict[str, tuple[bytes, bool]]) -> list[str]:
    current = defaultdict(list)
    for row in all_verdicts(daemon.ledger, Search(current_only=True)):
        current[row.path].append(row.id)
    faults = [f"{path} was never exported, but has a verdict" for path in set(current) - set(exports)]
    for name, (data, banned) in exports.items():
        verdict = Verdict.model_validate_json(Path(f"{daemon.folder / name}.verdict.json").read_bytes())
        if current[name] != [verdict.id]:
            faults.append(f"{name} has {verdict.id} beside it, and {current[name]} in the ledger")
        if verdict.file.sha256 != hashlib.sha256(data).hexdigest() or (verdict.outcome == "detected") != banned:
            faults.append(f"{name} has a wrong verdict: {verdict.summary}")
    return faults


def check_alerts(messages: list, detections: set[str]) -> tuple[list[str], int]:
    ids = defaultdict(list)
    for message in messages:
        ids[re.search(r"^File: (.+)$", message.body, re.MULTILINE)[1]].append(message.alert_id)
    faults = [f"no alert for {name}" for name in detections - set(ids)]
    faults += [f"a false alert for {name}" for name in set(ids) - detections]
    faults += [f"{name} came under several ids" for name, seen in ids.items() if len(set(seen)) > 1]
    return faults, len(messages) - len(ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("files", 2000), ("kills", 100), ("seed", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        model = train_feed_model(Path(name, "feed.model"), most_samples=3, points=20)
        happened, faults = run(Path(name), model, options.files, options.kills, options.seed)
    print("| What | Count |\n| --- | --- |")
    for what, count in happened.items():
        print(f"| {what} | {count} |")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
