"""The ledger's database: opening it, transactions, and appending to the chain."""

import hashlib
import json
import re
import sqlite3
import tempfile
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

from specwatch.ledger.chain import FIRST_HASH, INDEX_TABLES, index_rows, record_hash
from specwatch_drivers.errors import SpecwatchError

FORMAT = 2
FILE_NAME = "ledger.sqlite3"
LOCK_NAME = "daemon.lock"
HOME_NOTE = "file"
_RESTORE = "Stop the daemon, move the ledger's folder aside, and put the latest backup in its place."


class LedgerError(SpecwatchError):
    """The ledger cannot be opened, read or written."""


def timestamp(moment: datetime | None = None) -> str:
    """UTC in a fixed width, so that texts sort as times do."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")


def local_time(at: str) -> str:
    return datetime.fromisoformat(at).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


class Ledger:
    """One object serves all threads: each gets a connection of its own, and readers never hold up the writer."""

    def __init__(self, state: Path, *, create: bool = False, only_reading: bool = False) -> None:
        """`create` is for the daemon. With `only_reading`, an older format is migrated in a passing copy."""
        self.state = state
        self.path = state / FILE_NAME
        # Set for good by the first query that meets a damaged page, whatever its caller makes of the error.
        self.damage: str | None = None
        self._local = threading.local()
        # SQLite's own lock is polled with sleeps, which would delay verdicts.
        self._writer = threading.RLock()
        existed = self.path.is_file()
        if not create and not existed:
            raise LedgerError(f"There is no ledger in {state}. `specwatch run` makes one when it first starts.")
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise LedgerError(f"{self.path} is from a newer specwatch (format {version}). Upgrade specwatch.")
        if version == 0:
            if not create or self.value("SELECT count(*) FROM sqlite_schema"):
                raise LedgerError(f"{self.path} is no specwatch ledger.")
            # An empty one is left by a crash at the first start, but that comes before any model is kept.
            if existed and any(state.glob("models/*")):
                raise LedgerError(f"The ledger {self.path} has been emptied. {_RESTORE}")
            with self.writing():
                self.create_missing_tables()
                self.set_note(HOME_NOTE, self.home)
        elif version < FORMAT:
            from specwatch.ledger.migration import migrate

            if only_reading:
                self._move_to_passing_copy()
            migrate(self, is_alone=create or only_reading)

    @property
    def home(self) -> str:
        """What a copy of the file does not share with it."""
        return str(self.path.stat().st_ino)

    def rows(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._explained():
            return self._connection().execute(query, values).fetchall()

    def stream(self, query: str, values: Sequence[Any] = ()) -> Iterator[Any]:
        with self._explained():
            yield from self._connection().execute(query, values)

    def value(self, query: str, values: Sequence[Any] = ()) -> Any:
        rows = self.rows(query, values)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[None]:
        """One transaction; an inner one joins it. What is not `durable` may be undone by a power cut."""
        with self._writer, self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                connection.commit()
            finally:
                connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All that is read inside shows one moment."""
        self.rows("BEGIN")
        try:
            yield
        finally:
            self._connection().rollback()

    def change(self, statement: str, values: Sequence[Any] = ()) -> int:
        with self.writing():
            return self._connection().execute(statement, values).rowcount

    @contextmanager
    def signed_by(self, account: str) -> Iterator[None]:
        """The records that this thread appends inside carry the account of someone who is signed in."""
        self._local.signature = {"account": account}
        try:
            yield
        finally:
            del self._local.signature

    def append(self, kind: str, body: Mapping[str, Any], *, skipping: int = 0) -> int:
        body = {**body, **getattr(self._local, "signature", {})}
        with self.writing():
            last, previous = self.head()
            seq, at = last + 1 + skipping, timestamp()
            text = json.dumps(body, separators=(",", ":"), allow_nan=False)
            record = (seq, at, kind, text, record_hash(previous, seq, at, kind, text))
            for table, rows in {"records": [record], **index_rows(seq, at, kind, body)}.items():
                self._connection().executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
            return seq

    def head(self) -> tuple[int, str]:
        """The number and hash of the latest record."""
        rows = self.rows("SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1")
        return rows[0] if rows else (0, FIRST_HASH)

    def document(self, sha256: str) -> bytes:
        packed = self.value("SELECT data FROM documents WHERE sha256 = ?", (sha256,))
        try:
            data = zlib.decompress(packed)
        except (zlib.error, TypeError):
            data = b""
        if hashlib.sha256(data).hexdigest() != sha256:
            raise LedgerError(f"The stored document {sha256[:12]} is missing or altered.")
        return data

    def note(self, key: str) -> str | None:
        value: str | None = self.value("SELECT value FROM notes WHERE key = ?", (key,))
        return value

    def set_note(self, key: str, value: str) -> None:
        self.change("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, value))

    def copy_to(self, path: Path) -> None:
        self.rows("VACUUM INTO ?", (str(path),))

    def is_intact(self) -> bool:
        """Reads the whole file."""
        with suppress(LedgerError):
            return bool(self.value("PRAGMA quick_check(1)") == "ok")
        return False

    def free_cache(self) -> None:
        self.rows("PRAGMA shrink_memory")

    def close(self) -> None:
        """Close the calling thread's connection."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    def create_missing_tables(self) -> None:
        """Within a transaction. The ledger is then of the present format."""
        schema = files("specwatch.ledger").joinpath("schema.sql").read_text(encoding="utf-8")
        for statement in re.sub(r"CREATE (TABLE|INDEX)", r"\g<0> IF NOT EXISTS", schema).split(";\n"):
            self.rows(statement)
        for table, action in product(("records", "documents", *INDEX_TABLES), ("update", "delete")):
            self.rows(
                f"CREATE TRIGGER IF NOT EXISTS {table}_no_{action} BEFORE {action} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'the ledger only appends'); END"
            )
        self.rows(f"PRAGMA user_version = {FORMAT}")

    def _move_to_passing_copy(self) -> None:
        """So a backup still serves the release that made it, and that release's daemon can go on."""
        self._passing = tempfile.TemporaryDirectory(prefix="specwatch-", ignore_cleanup_errors=True)
        self.copy_to(copy := Path(self._passing.name, FILE_NAME))
        self.close()
        self.path = copy

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=10, isolation_level=None)
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA journal_size_limit = 16000000")
            # In kB, for each thread. The system's own cache does the rest.
            connection.execute("PRAGMA cache_size = -500")
            connection.create_function("casefold", 1, str.casefold, deterministic=True)
            self._local.connection = connection
        opened: sqlite3.Connection = self._local.connection
        return opened

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.damage = f"The ledger {self.path} is damaged: {error}. {_RESTORE}"
                raise LedgerError(self.damage) from error
            raise LedgerError(f"The ledger {self.path} cannot be used: {error}.") from error
