"""A stateful property test: seeded sequences of what people do to exports and models, against the real daemon.

    python -m benchmarks.sequences [--sequences 2000] [--steps 12] [--seed 0]

Each sequence has a watched folder and a model file of its own. Many share one daemon, its restarts and its recipient's
outages, since starting costs more than a sequence does. The seed fixes the actions; their timing is the machine's.
It ends with status 1 unless these hold, all on simulated exports:

1. What lies beside an export is the ledger's verdict on its present bytes, or nothing.
2. Nothing is cleared but whole, clean content.
3. A model that bans less judges only after its approval, and the recipient is told.
4. Banned material is reported, even while its file is being written.
5. Every alarm reaches the recipient, and only a kill can make it come twice.
"""

import argparse
import hashlib
import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.feed_lab import point_file
from specwatch.ledger.files import known_file
from specwatch.ledger.models import Approval, approve_model, current_models, model_history
from specwatch.ledger.status import health_of_parts
from specwatch.ledger.verdicts import record_body, stored_verdict
from specwatch.ledger.verification import verify
from specwatch.verdicts.files import verdict_paths
from specwatch.verdicts.outcomes import CLEARING
from specwatch_models.simulation.ingredients import BANNED as BANNED_CLASSES
from tests.end_to_end.lab import as_columns, table_lines, train_model
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, drop

# Few names, so that they collide.
SUBFOLDERS = ("", "inbox/", "QC-lab/")
NAMES = ("Sample 1.sp", "Sample 1.sp", "lot.csv", "R.Sample.Cycle1.sp", "R.Sample.Cycle2.sp", "QC-1.sp", "é" * 123)
FOLDER = {"settle_seconds": 0.15, "stall_seconds": 0.5, "control": {"files": "QC-*", "label": "Blood meal"}}
PATIENCE_SECONDS = 60


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Contents:
    clean: list[bytes]
    banned: list[bytes]
    damaged: list[bytes]
    # Those that a slow writer leaves open, and the rest of each. The first rows of a table look whole and clean.
    halves: list[tuple[bytes, bytes]]

    @classmethod
    def simulate(cls) -> "Contents":
        clean = [point_file("Wheat"), point_file("Wheat", 1), as_columns("Wheat")]
        banned = [point_file("Blood meal"), point_file("Blood meal", 1), as_columns("Blood meal")]
        *good, bad = table_lines("Wheat", "Wheat", "Blood meal")
        halves = [(b"".join(good), bad), (clean[0][:2000], clean[0][2000:]), (banned[0][:2000], banned[0][2000:])]
        return cls(clean, [*banned, b"".join([*good, bad])], [clean[0][:1500], banned[0][:1500], b"Notes\n"], halves)


class Sequence:
    """One folder, what is done to it, and the rules as they bear on it."""

    def __init__(self, seed: int, daemon: RunningDaemon, contents: Contents, models: dict[str, bytes]) -> None:
        self.name, self.chance, self.daemon = f"seed {seed}", random.Random(seed), daemon
        self.contents, self.models = contents, models
        self.root, self.model = daemon.home / self.name, daemon.home / f"{self.name}.model"
        self.weak = sha256(models["weak"])
        self.done: list[str] = []
        self.exports: set[str] = set()
        self.writers: dict[str, tuple] = {}  # each open file, with what is still to be written
        self.model.write_bytes(models["first"])
        for subfolder in SUBFOLDERS:
            (self.root / subfolder).mkdir(exist_ok=True)

    def act(self) -> str:
        actions = (self.write, self.overwrite, self.begin, self.finish, self.move, self.copy, self.delete)
        actions += (self.touch, self.plant_verdict, self.delete_verdict, self.change_model, self.approve)
        [action] = self.chance.choices(actions, (5, 4, 2, 2, 4, 2, 1, 1, 2, 1, 2, 1))
        action = action if self._closed() or action in (self.finish, self.begin) else self.write
        self.done.append(f"{action.__name__} {action()}")
        return action.__name__

    def _closed(self) -> list[str]:
        return sorted(self.exports - self.writers.keys())

    def _place(self, name: str | None = None) -> str:
        path = self.chance.choice(SUBFOLDERS) + (name or self.chance.choice(NAMES))
        return self._place() if path in self.writers else path

    def _content(self) -> tuple[str, bytes]:
        [kind] = self.chance.choices(("clean", "banned", "damaged"), (4, 3, 1))
        return kind, self.chance.choice(getattr(self.contents, kind))

    def write(self, path: str | None = None) -> str:
        path, (kind, data) = path or self._place(), self._content()
        self.chance.choice((drop, Path.write_bytes))(self.root / path, data)
        self.exports.add(path)
        return f"{path}: {kind}"

    def overwrite(self) -> str:
        return self.write(self.chance.choice(self._closed()))

    def begin(self) -> str:
        if len(self.writers) > 2:
            return self.finish()
        path = self.chance.choice([self._place(), *self._closed()])
        first, rest = self.chance.choice([*self.contents.halves, (self.contents.banned[-1], b"")])
        self.writers[path] = (self.root / path).open("wb", buffering=0), rest
        self.writers[path][0].write(first)
        self.exports.add(path)
        return f"{path}: {len(first)} bytes"

    def finish(self) -> str:
        if not self.writers:
            return self.write()
        path, (file, rest) = self.writers.popitem()
        with file:
            file.write(rest)
        return path

    def move(self, how=Path.replace) -> str:
        old = self.chance.choice(self._closed())
        new = self._place(self.chance.choice((None, *[old.rpartition("/")[2]] * 2)))
        along = self.chance.random() < 0.4
        if new != old:
            how(self.root / old, self.root / new)
            self.exports = self.exports - ({old} if how is Path.replace else set()) | {new}
            if along:
                self._carry_verdict(old, new, how)
        return f"{old} to {new}{' with its verdict' * along}"

    def copy(self) -> str:
        return self.move(self.chance.choice((shutil.copy, shutil.copy2)))

    def _carry_verdict(self, old: str, new: str, how) -> None:
        for source, target in zip(verdict_paths(self.root / old), verdict_paths(self.root / new), strict=True):
            with suppress(FileNotFoundError):
                how(source, target)

    def delete(self) -> str:
        path = self.chance.choice(self._closed())
        (self.root / path).unlink()
        self.exports.remove(path)
        return path

    def touch(self) -> str:
        (self.root / (path := self.chance.choice(self._closed()))).touch()
        return path

    def plant_verdict(self) -> str:
        donor, path = (self.chance.choice(sorted(self.exports)) for _ in range(2))
        if donor != path:
            self._carry_verdict(donor, path, shutil.copyfile)
        return f"of {donor} beside {path}"

    def delete_verdict(self) -> str:
        path = self.chance.choice(self._closed())
        self.chance.choice(verdict_paths(self.root / path)).unlink(missing_ok=True)
        return path

    def change_model(self) -> str:
        name = self.chance.choice(("first", "second", "weak", "weak", "damaged"))
        drop(self.model, self.models[name])
        return name

    def approve(self) -> str:
        approve_model(self.daemon.ledger, self.name, "weak.model", Approval(self.weak, "QM", ""))
        if self.chance.random() < 0.5:
            return "the weak model"
        drop(self.model, self.models["weak"])
        return "the weak model, and put it in place"

    def faults_now(self, ledger) -> Iterator[str]:
        """What must cease to be wrong soon after the last action."""
        for path in sorted(self.exports):
            content = (self.root / path).read_bytes()
            beside = [_hash_if_there(file) for file in verdict_paths(self.root / path)]
            known = known_file(ledger, self.name, path)
            if not (known and known.verdict_seq and known.sha256 == sha256(content)):
                if any(beside):
                    yield f"rule 1: {path} has verdict files, and the ledger no verdict on its bytes"
                elif content in self.contents.banned and not self._has_used_weak(ledger):
                    yield f"rule 4: {path} is banned, and has no verdict"
                elif path not in self.writers and not self._awaits_replicate(path):
                    yield f"rule 1: {path} has no verdict"
            elif beside != [record_body(ledger, known.verdict_seq)[f"{part}_sha256"] for part in ("json", "page")]:
                yield f"rule 1: what lies beside {path} is not the ledger's verdict"
        is_refused = sha256(self.model.read_bytes()) != current_models(ledger)[self.name].sha256
        troubled = [part.name for part in health_of_parts(ledger) if part.kind == "model" and part.problem]
        if is_refused != (self.name in troubled):
            yield f"rule 3: its model file is {'not ' * is_refused}in use, and the health says otherwise"
        if is_refused and self.model.read_bytes() in (self.models["first"], self.models["second"]):
            yield "rule 3: a sound model is refused"

    def _has_used_weak(self, ledger) -> bool:
        return any((row.folder, row.sha256) == (self.name, self.weak) for row in model_history(ledger))

    def _awaits_replicate(self, path: str) -> bool:
        return "Cycle" in path and any(other.startswith(path.partition("Cycle")[0]) for other in self.writers)

    def faults_on_record(self, ledger, records: list[tuple[int, str, dict]], notices: int) -> Iterator[str]:
        """What must never have happened."""
        clean, banned = ({*map(sha256, kind)} for kind in (self.contents.clean, self.contents.banned))
        approved, in_use, used, weakenings = False, None, set(), 0
        for seq, kind, body in records:
            if kind == "model approval":
                approved = True
            elif kind == "model":
                if body["sha256"] == self.weak != in_use:
                    yield from ["rule 3: the weak model came into use without an approval"] * (not approved)
                    approved, weakenings = False, weakenings + 1
                used.add(in_use := body["sha256"])
            elif kind == "verdict":
                path, outcome = body["path"], body["outcome"]
                others = {file.sha256 for file in stored_verdict(ledger, seq)[0].judged_with}
                screened = body["model_sha256"] != self.weak
                if body["model_sha256"] not in used:
                    yield f"rule 3: {path} was judged by a model that is not on record"
                if body["control"] and not path.endswith("QC-1.sp"):
                    yield f"rule 3: {path} was taken for a control"
                if outcome in CLEARING and not {body["sha256"], *others} <= (clean if screened else clean | banned):
                    yield f"rule 2: {path} is {outcome} in record {seq}"
                if screened and body["sha256"] in banned and not others and outcome != "detected":
                    yield f"rule 4: {path} is banned, and {outcome} in record {seq}"
                if outcome == "detected" and body["control"] != "passed" and not body["alert_id"]:
                    yield f"rule 4: {path} is detected without an alert in record {seq}"
        if notices < weakenings:
            yield "rule 3: the recipient was not told of the weak model"


def _hash_if_there(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        return sha256(path.read_bytes())
    return None


def run_together(home: Path, models: dict[str, bytes], seeds: range, steps: int) -> tuple[Counter[str], list[str]]:
    """Gives what happened, and what went wrong."""
    chance, happened, contents = random.Random(f"daemon {seeds[0]}"), Counter[str](), Contents.simulate()
    # A third are like shares, which give no events.
    folders = {
        f"seed {seed}": FOLDER | {"model": f"seed {seed}.model", "events": seed % 3 > 0, "scan_seconds": 0.3}
        for seed in seeds
    }
    interruptions = dict(
        zip(chance.sample(range(1, steps), 2), chance.sample(("Kills", "Stops", "Outages"), 2), strict=True)
    )
    pauses = {chance.randrange(steps // 3, steps - 2), steps - 1}
    with HttpReceiver() as webhook:
        daemon = RunningDaemon(
            home, "", [webhook], folders=folders, limits={"workers": 1}, alerts={"digest_after": 10**6}
        )
        sequences = [Sequence(seed, daemon, contents, models) for seed in seeds]
        with daemon:
            ledger, faults = daemon.ledger, []
            for step in range(steps):
                interruption = interruptions.get(step)
                happened.update([interruption] if interruption else [])
                {"Kills": daemon.kill, "Stops": daemon.stop, "Outages": webhook.stop}.get(interruption, lambda: None)()
                happened.update(sequence.act() for sequence in sequences)
                if daemon.process.poll() is not None:
                    daemon.start()
                time.sleep(chance.choice((0, 0.05, 0.2, 0.6)))
                webhook.start()
                if step in pauses and not faults:
                    faults += _lasting_faults(sequences, ledger)
            for sequence in sequences:
                while sequence.writers:
                    sequence.done.append(f"finish {sequence.finish()}")
            faults = faults or _lasting_faults(sequences, ledger)
            alarms = ledger.rows("SELECT id FROM alerts WHERE needs_ack")
            daemon.wait_for(lambda: not ledger.value("SELECT 1 FROM outbox"), "deliveries")
    records = [(seq, kind, json.loads(body)) for seq, kind, body in ledger.rows("SELECT seq, kind, body FROM records")]
    for sequence in sequences:
        own = [record for record in records if record[2].get("folder") == sequence.name]
        notices = len(webhook.titled(f"{sequence.name} now screens for less"))
        faults += [_described(sequence, fault) for fault in sequence.faults_on_record(ledger, own, notices)]
    received = Counter(message.alert_id for message in webhook.messages)
    for (alarm,) in alarms:
        if received[alarm] != 1 and not (received[alarm] and "Kills" in happened):
            faults.append(f"seeds {seeds[0]} to {seeds[-1]}, rule 5: alert {alarm} came {received[alarm]} times")
    faults += verify(ledger, lambda *_: None, files=False).faults
    faults += [line for line in daemon.log.splitlines() if "A worker ended" in line]
    happened.update({"Verdicts": sum(kind == "verdict" for _, kind, _ in records), "Alarms": len(alarms)})
    happened["Approved weak models"] = len(webhook.titled("now screens for less"))
    return happened, faults


def _lasting_faults(sequences: list[Sequence], ledger) -> list[str]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        faults = {one: fault for one in sequences if (fault := next(one.faults_now(ledger), None))}
        if not faults or time.monotonic() > deadline:
            return [_described(*pair) for pair in faults.items()]
        sequences = list(faults)
        time.sleep(0.2)


def _described(sequence: Sequence, fault: str) -> str:
    return "\n  ".join((f"{sequence.name}, {fault}", *sequence.done))


def model_files(first: Path, second: Path, weak: Path) -> dict[str, bytes]:
    models = {"first": first.read_bytes(), "second": second.read_bytes(), "weak": weak.read_bytes()}
    return models | {"damaged": models["first"][:1000]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in ("sequences", 2000), ("steps", 12), ("seed", 0), ("together", 50):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--keep", type=Path, help="a new folder, in which those with a fault are left")
    options = parser.parse_args()
    happened, faults, end = Counter[str](), [], options.seed + options.sequences
    with tempfile.TemporaryDirectory() as name:
        kinds = (("first", BANNED_CLASSES), ("second", BANNED_CLASSES), ("weak", ()))
        models = model_files(*(train_model(Path(name, kind), banned) for kind, banned in kinds))
        for first in range(options.seed, end, options.together):
            home, seeds = Path(name, f"from {first}"), range(first, min(first + options.together, end))
            counts, found = run_together(home, models, seeds, options.steps)
            happened.update({"Sequences": len(seeds), **counts})
            faults += found
            print(*found, f"Up to seed {seeds[-1]}: {len(faults)} faults", sep="\n", file=sys.stderr)
            shutil.move(home, options.keep / home.name) if found and options.keep else shutil.rmtree(home)
    print("| What | Count |\n| --- | --- |")
    for what, count in {**happened, "Faults": len(faults)}.items():
        print(f"| {what} | {count} |")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
